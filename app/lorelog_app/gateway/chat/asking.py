"""Storing what a chat interface sends. It sends its whole copy of the conversation, of which only the end is news."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lorelog import formats
from lorelog.arguments import optional_text, text
from lorelog.errors import ConflictError, InvalidInputError, LimitError
from lorelog.v1 import session_pb2 as rpc
from lorelog_app.gateway.api.control import Send
from lorelog_app.gateway.chat.turns import message_id
from lorelog_app.gateway.log import Log
from lorelog_app.gateway.visit import Fields, Visit
from lorelog_app.gateway.wire import view_of

_MOST_UNANSWERED = 50


class Options(Fields):
    agent: str = "main"
    """Whose runs answer."""
    user: str | None = None
    """Whose session it is, if this request creates it and the token names nobody."""


@dataclass(frozen=True)
class Request:
    id: str
    parts: list[dict[str, Any]]
    """In the shape of OpenAI's Chat Completions."""

    def message(self) -> dict[str, Any]:
        if not any(part.get("text") or part["type"] != "text" for part in self.parts):
            raise InvalidInputError("the user's message is empty")
        plain = len(self.parts) == 1 and self.parts[0].get("text")
        return {"role": "user", "content": plain or self.parts}


def text_part(words: str) -> dict[str, Any]:
    return {"type": "text", "text": words}


def file_part(media_type: str, url: str, name: str | None = None) -> dict[str, Any]:
    if media_type.startswith("image/"):
        return {"type": "image_url", "image_url": {"url": url}}
    if not url.startswith("data:"):
        raise InvalidInputError("a file that is not an image must come with the message, not as a link")
    return {"type": "file", "file": {"filename": name or "file", "file_data": url}}


async def open_chat(visit: Visit, session_id: str, options: Options) -> Log:
    request = rpc.OpenSessionRequest(
        session_id=text(session_id, "the chat's id"), user=optional_text(options.user, "user")
    )
    return Log.of(visit, (await visit.client.rpc.call(request, rpc.OpenSessionResponse)).session)


async def store(visit: Visit, log: Log, requests: Sequence[Request]) -> tuple[int, bool]:
    """Appends those that the session lacks. Gives the last one's `seq`, and whether it was new."""
    if len(requests) > _MOST_UNANSWERED:
        raise LimitError(f"a chat may end in at most {_MOST_UNANSWERED} messages of the user's")
    known = {message_id(event): event for event in await log.latest(2 * _MOST_UNANSWERED, log.info.head, ["message"])}
    seq = 0
    for request in requests:
        if (event := known.get(request.id)) is None:
            command = Send(id=request.id, message=request.message(), incarnation=log.info.incarnation)
            seq = await command.append(visit, log.info.id)
        elif view_of(event).text == formats.read({"role": "user", "content": request.parts}).text:
            seq = event.seq
        else:
            raise ConflictError(f"the message {request.id!r} is stored with other text: send an edit as a new message")
    return seq, seq > log.info.head
