"""The UI message stream of Vercel's AI SDK, which `useChat` reads."""

from collections.abc import AsyncGenerator, Iterable, Iterator
from contextlib import aclosing
from itertools import takewhile
from typing import Any

import msgspec
from starlette.responses import Response

from lorelog.errors import InvalidInputError, LorelogError, NotFoundError
from lorelog.formats.view import parsed_arguments
from lorelog_app.gateway import wire
from lorelog_app.gateway.api.control import Approve
from lorelog_app.gateway.chat import asking, reply
from lorelog_app.gateway.chat import turns as t
from lorelog_app.gateway.chat.reply import Reply
from lorelog_app.gateway.log import Log
from lorelog_app.gateway.streaming import EventStream, data
from lorelog_app.gateway.visit import Visit

Chunk = dict[str, Any]
_DONE = data(b"[DONE]")


class _Approval(msgspec.Struct):
    id: str
    approved: bool = False


class _Part(msgspec.Struct, rename="camel"):
    type: str
    text: str = ""
    media_type: str = ""
    url: str = ""
    filename: str | None = None
    state: str = ""
    approval: _Approval | None = None


class _Message(msgspec.Struct):
    id: str
    role: str
    parts: list[_Part]

    def request(self) -> asking.Request:
        parts = [
            asking.text_part(each.text)
            if each.type == "text"
            else asking.file_part(each.media_type, each.url, each.filename)
            for each in self.parts
            if each.type in ("text", "file")
        ]
        return asking.Request(self.id, parts)


class _Chat(msgspec.Struct):
    id: str
    messages: list[_Message]


async def send(visit: Visit) -> Response:
    options, chat = visit.query(asking.Options), await visit.body(_Chat)
    requests = [each.request() for each in takewhile(lambda each: each.role == "user", reversed(chat.messages))][::-1]
    last_parts = chat.messages[-1].parts if chat.messages else []
    answers = [part.approval for part in last_parts if part.approval and part.state == "approval-responded"]
    if not requests and not answers:
        raise InvalidInputError("the last message must be the user's, or answer an approval request")
    log = await asking.open_chat(visit, chat.id, options)
    if requests:
        seq, _ = await asking.store(visit, log, requests)
        return _stream(visit, await Reply.to_request(log, options.agent, seq))
    for answer in answers:
        await Approve(key=answer.id, approved=answer.approved).append(visit, chat.id)
    return _stream(visit, await Reply.after_approval(log, options.agent, (answer.id for answer in answers)))


async def resume(visit: Visit) -> Response:
    agent, gateway = visit.query(asking.Options).agent, visit.gateway
    log = await _if_begun(visit)
    found = log and await Reply.in_progress(log, agent, gateway.host.clock(), gateway.settings.reply_timeout)
    return _stream(visit, found) if found else Response(status_code=204)


async def history(visit: Visit) -> object:
    """The messages with which a page starts `useChat`."""
    agent, log = visit.query(asking.Options).agent, await _if_begun(visit)
    turns = await reply.history(log, agent, log.info.head, visit.gateway.settings.chat_history) if log else {}
    return {"messages": [message for turn, parts in turns.items() for message in _messages(turn, parts)]}


async def _if_begun(visit: Visit) -> Log | None:
    """A page asks about a new chat before its first message has created the session."""
    try:
        return await Log.open(visit)
    except NotFoundError:
        return None


def _stream(visit: Visit, found: Reply) -> Response:
    async def chunks() -> AsyncGenerator[bytes, None]:
        writer = Writer()
        async with aclosing(found.parts(visit.gateway.settings.reply_timeout)) as batches:
            async for parts in batches:
                yield b"".join(data(wire.encode(chunk)) for chunk in writer.write(found.turn, parts))
        yield _DONE

    def failure(error: LorelogError) -> bytes:
        return data(wire.encode({"type": "error", "errorText": str(error)})) + _DONE

    return EventStream(visit.gateway, chunks(), failure, {"x-vercel-ai-ui-message-stream": "v1"})


class Writer:
    """It opens the message, a step and each text part when they are first needed, wherever the reading began."""

    def __init__(self) -> None:
        self._started = self._in_step = self._step_is_over = False
        self._run_id = ""
        self._texts: list[str] = []
        self._denied: set[str] = set()

    def write(self, turn: int, parts: list[t.Part]) -> Iterator[Chunk]:
        granted = {part.key for part in parts if isinstance(part, t.Answered) and part.approved}
        for part in parts:
            if not self._started and isinstance(part, (*t.OUTPUT, t.Returned, t.Asked, t.Answered, t.Ended)):
                self._started = True
                yield {"type": "start", "messageId": f"reply-{turn}", **self._metadata()}
            if isinstance(part, t.OUTPUT):
                yield from self._step()
            if not (isinstance(part, t.Asked) and part.key in granted):
                yield from self._chunks(part)

    def _metadata(self) -> Chunk:
        return {"messageMetadata": {"runId": self._run_id}} if self._run_id else {}

    def _step(self) -> Iterator[Chunk]:
        if self._step_is_over:
            yield from self._end_step()
        if not self._in_step:
            self._in_step = True
            yield {"type": "start-step"}

    def _end_step(self) -> Iterator[Chunk]:
        while self._texts:
            yield {"type": "text-end", "id": self._texts.pop()}
        if self._in_step:
            yield {"type": "finish-step"}
        self._in_step = self._step_is_over = False

    def _chunks(self, part: t.Part) -> Iterator[Chunk]:
        match part:
            case t.Working(run_id) if run_id != self._run_id:
                self._run_id = run_id
                yield {"type": "data-run", "data": {"id": run_id}, "transient": True}
                if self._started:
                    yield {"type": "message-metadata", **self._metadata()}
            case t.Text(id, text):
                if id not in self._texts:
                    self._texts.append(id)
                    yield {"type": "text-start", "id": id}
                yield {"type": "text-delta", "id": id, "delta": text}
            case t.TextEnd(id) if id in self._texts:
                self._texts.remove(id)
                yield {"type": "text-end", "id": id}
            case t.Thought(id, text):
                yield {"type": "reasoning-start", "id": id}
                yield {"type": "reasoning-delta", "id": id, "delta": text}
                yield {"type": "reasoning-end", "id": id}
            case t.Called(_, id, name, arguments):
                # The agent runs its own tools, so the page must not.
                call = {"toolCallId": id, "toolName": name, "input": arguments, "providerExecuted": True}
                yield {"type": "tool-input-available", **call}
            case t.Returned(id, text, is_error) if id not in self._denied:
                self._step_is_over = True
                yield {"type": "tool-output-error" if is_error else "tool-output-available", "toolCallId": id} | (
                    _outcome(text, is_error)
                )
            case t.Asked(id, key):
                yield {"type": "tool-approval-request", "toolCallId": id, "approvalId": key}
            case t.Answered(id, _, approved=False):
                self._denied.add(id)
                self._step_is_over = True
                yield {"type": "tool-output-denied", "toolCallId": id}
            case t.Slot(name, value, deleted):
                slot = {"name": name, "value": value, "deleted": deleted}
                yield {"type": "data-state", "data": slot, "transient": True}
            case t.Ended(outcome, why):
                yield from self._end_step()
                if outcome == "failed":
                    yield {"type": "error", "errorText": why}
                elif outcome == "cancelled":
                    yield {"type": "abort"}
                else:
                    yield {"type": "finish", "finishReason": "tool-calls" if outcome == "asking" else "stop"}


def _outcome(text: str, is_error: bool) -> Chunk:
    """A tool's result is stored as text. One that was an object or a list goes back to being one."""
    if is_error:
        return {"errorText": text}
    return {"output": parsed_arguments(text) if text.startswith(("{", "[")) else text}


def _messages(turn: int, parts: Iterable[t.Part]) -> Iterator[Chunk]:
    shown: list[Chunk] = []
    calls: dict[str, Chunk] = {}
    for part in parts:
        match part:
            case t.Said(id, text):
                yield {"id": id, "role": "user", "parts": [{"type": "text", "text": text}]}
            case t.Text(_, text) | t.Thought(_, text):
                shown.append(
                    {"type": "text" if isinstance(part, t.Text) else "reasoning", "text": text, "state": "done"}
                )
            case t.Called(_, id, name, arguments):
                calls[id] = {"type": f"tool-{name}", "toolCallId": id, "state": "input-available", "input": arguments}
                shown.append(calls[id])
                calls[id]["providerExecuted"] = True
            case t.Asked(id, key):
                calls[id] |= {"state": "approval-requested", "approval": {"id": key}}
            case t.Answered(id, key, approved):
                state = "approval-responded" if approved else "output-denied"
                calls[id] |= {"state": state, "approval": {"id": key, "approved": approved}}
            case t.Returned(id, text, is_error) if calls[id]["state"] != "output-denied":
                if calls[id]["state"] == "approval-requested":
                    del calls[id]["approval"]
                calls[id] |= {"state": "output-error" if is_error else "output-available", **_outcome(text, is_error)}
    if shown:
        yield {"id": f"reply-{turn}", "role": "assistant", "parts": shown}
