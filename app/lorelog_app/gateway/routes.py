"""Everything that the gateway serves. docs/live.md describes each entry."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from lorelog_app import console
from lorelog_app.console.sizes import sizes
from lorelog_app.gateway.api import control, live, memory, sessions
from lorelog_app.gateway.chat import ag_ui, ai_sdk
from lorelog_app.gateway.visit import Visit


@dataclass(frozen=True)
class Route:
    """The handler runs once the caller is known. It returns a `Response`, or a value to send as JSON."""

    method: str
    path: str
    handle: Callable[[Visit], Awaitable[object]]
    token_in_query: bool = False
    """Only for what an EventSource opens, since it cannot send a header."""


ROUTES = (
    Route("GET", "/v1/me", sessions.me),
    Route("GET", "/v1/sessions", sessions.listing),
    Route("POST", "/v1/sessions", sessions.open_session),
    Route("GET", "/v1/sessions/{session}", sessions.info),
    Route("GET", "/v1/sessions/{session}/messages", sessions.messages),
    Route("GET", "/v1/sessions/{session}/state", sessions.state),
    Route("GET", "/v1/sessions/{session}/events", sessions.events),
    Route("GET", "/v1/sessions/{session}/snapshot", sessions.snapshot),
    Route("GET", "/v1/sessions/{session}/sizes", sizes),
    Route("GET", "/v1/sessions/{session}/stream", live.stream, token_in_query=True),
    *(Route("POST", f"/v1/sessions/{{session}}/{n}", control.handler(kind)) for n, kind in control.COMMANDS.items()),
    Route("POST", "/v1/ai/chat", ai_sdk.send),
    Route("GET", "/v1/ai/chat/{session}/stream", ai_sdk.resume),
    Route("GET", "/v1/ai/chat/{session}/messages", ai_sdk.history),
    Route("POST", "/v1/ag-ui", ag_ui.run),
    Route("POST", "/v1/recall", memory.recall),
    Route("GET", "/v1/memories", memory.listing),
    Route("GET", "/v1/memories/{memory}", memory.memory),
    Route("GET", "/v1/memories/{memory}/history", memory.history),
    Route("POST", "/v1/memories/{memory}/correct", memory.correct),
    Route("POST", "/v1/memories/{memory}/pin", memory.pin),
    Route("GET", "/v1/entities", memory.entities),
    Route("GET", "/v1/profile", memory.profile),
    Route("POST", "/v1/forget", memory.forget),
)
SOCKETS = {"/v1/sessions/{session}/socket": live.socket}
FILES = {"/v1/client.js": Path(__file__).parent / "static" / "client.js", **console.FILES}
"""Served without a token."""
