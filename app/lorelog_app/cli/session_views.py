"""How sessions and their events are shown."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from lorelog import formats
from lorelog.events import Event, SessionInfo
from lorelog.formats.view import as_text
from lorelog_app.cli.output import cell, say
from lorelog_app.cli.text import one_line

_BRIEF = 160
_COLORS = {"user": "cyan", "assistant": "green"}


def summary(info: SessionInfo) -> dict[str, object]:
    return {
        "id": info.id,
        "user": info.user,
        "agent": info.agent,
        "status": "sealed" if info.sealed else "running" if info.runs else "open",
        "events": info.head,
        "score": None if info.score is None else f"{info.score:.2f}",
        "created": info.created_at,
        "updated": info.updated_at,
        "fork of": info.parent_id and f"{info.parent_id} at {info.forked_at}",
        "dead letters": info.failed_hand_offs or None,
        "flagged": "; ".join(f"{score.name}: {score.reason}" for score in info.scores if score.flagged),
    }


def as_json(event: Event) -> dict[str, Any]:
    return {name: getattr(event, name) for name in ("seq", "kind", "time", "id", "author", "run_id", "data", "details")}


def brief(value: object, full: bool) -> str:
    return as_text(value) if full else one_line(as_text(value), _BRIEF)


def print_event(event: Event, full: bool) -> None:
    """A heading, then the content, indented so that no text can pass for another event's heading."""
    time, message = event.time, event.raw.message
    if event.kind == "message":
        view = formats.read(event.data, message.format)
        time = datetime.fromisoformat(message.said_at) if message.said_at else time
        remarks = [view.speaker or event.author, "synthetic" * message.synthetic, "partial" * message.partial]
        title, color = " · ".join(filter(None, [view.role, *remarks])), _COLORS.get(view.role)
        body = list(_content(view, full))
    else:
        title, color = f"{event.kind}  {brief(event.details or '', full)}", None
        body = [brief(event.data, full)] if event.raw.json else []
    say(f"{event.seq:>4}  {cell(time)}  {one_line(title)}", color=color, bold=bool(color), dim=not color)
    for line in "\n".join(body).splitlines():
        say(f"      {line}")


def _content(view: formats.View, full: bool) -> Iterator[str]:
    if view.reasoning and full:
        yield f"(reasoning) {view.reasoning}"
    if view.text:
        yield brief(view.text, full or view.role != "system")
    for call in view.calls:
        yield f"→ {call.name} {brief(call.arguments, full)}"
    for result in view.results:
        yield f"← {'(error) ' * result.is_error}{brief(result.text, full)}"
    if other := [kind for kind in view.other if kind != "reasoning"]:
        yield f"({', '.join(other)})"
