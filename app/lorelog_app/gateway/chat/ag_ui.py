"""AG-UI. Its streams have no cursor, so each starts with snapshots that put the client where the replay begins."""

from collections.abc import AsyncGenerator, Iterable, Iterator
from contextlib import aclosing
from itertools import takewhile
from typing import Any, Literal

import msgspec
from starlette.responses import Response

from lorelog.errors import InvalidInputError, LorelogError
from lorelog.formats.view import as_text, mapping
from lorelog_app.gateway import wire
from lorelog_app.gateway.api.control import Approve
from lorelog_app.gateway.chat import asking, reply
from lorelog_app.gateway.chat import turns as t
from lorelog_app.gateway.chat.reply import Reply
from lorelog_app.gateway.streaming import EventStream, data
from lorelog_app.gateway.visit import Visit, shaped

Json = dict[str, Any]
_ANSWER_SCHEMA = {"type": "object", "properties": {"approved": {"type": "boolean"}}, "required": ["approved"]}


class _Source(msgspec.Struct, rename="camel"):
    type: Literal["data", "url"]
    value: str
    mime_type: str = ""


class _Part(msgspec.Struct):
    type: Literal["text", "image", "document"]
    text: str = ""
    source: _Source | None = None

    def stored(self) -> Json:
        if self.type == "text":
            return asking.text_part(self.text)
        if (source := self.source) is None:
            raise InvalidInputError(f"the {self.type} has no source")
        url = source.value if source.type == "url" else f"data:{source.mime_type};base64,{source.value}"
        return asking.file_part("image/" if self.type == "image" else source.mime_type, url)


class _Message(msgspec.Struct):
    id: str
    role: str
    content: Any = None

    def request(self) -> asking.Request:
        if isinstance(self.content, str):
            return asking.Request(self.id, [asking.text_part(self.content)])
        return asking.Request(self.id, [part.stored() for part in shaped(self.content, list[_Part])])


class _Resume(msgspec.Struct, rename="camel"):
    interrupt_id: str
    status: Literal["resolved", "cancelled"]
    payload: Any = None

    @property
    def approved(self) -> bool:
        """Only a plain yes is one."""
        return self.status == "resolved" and (self.payload is True or mapping(self.payload).get("approved") is True)


class _Input(msgspec.Struct, rename="camel"):
    thread_id: str
    run_id: str
    messages: list[_Message] = []
    resume: list[_Resume] | None = None


async def run(visit: Visit) -> Response:
    """With nothing new in it, a request attaches to the reply in progress, or else only gets the snapshots."""
    options, given, settings = visit.query(asking.Options), await visit.body(_Input), visit.gateway.settings
    requests = [each.request() for each in takewhile(lambda each: each.role == "user", reversed(given.messages))][::-1]
    log = await asking.open_chat(visit, given.thread_id, options)
    for answer in given.resume or ():
        await Approve(key=answer.interrupt_id, approved=answer.approved).append(visit, log.info.id)
    seq, is_new = await asking.store(visit, log, requests) if requests else (0, False)
    found: Reply | None
    if is_new:
        found = await Reply.to_request(log, options.agent, seq)
    elif given.resume:
        found = await Reply.after_approval(log, options.agent, (answer.interrupt_id for answer in given.resume))
    else:
        found = await Reply.in_progress(log, options.agent, visit.gateway.host.clock(), settings.reply_timeout)

    writer = Writer(given.thread_id, given.run_id)

    async def snapshots(through: int) -> list[Json]:
        turns = await reply.history(log, options.agent, through, settings.chat_history)
        return writer.snapshots((part for parts in turns.values() for part in parts), await log.state(through))

    async def chunks() -> AsyncGenerator[bytes, None]:
        yield _encoded([writer.started()])
        if found is None:
            yield _encoded([*await snapshots(log.info.head), *writer.write([t.Ended("finished")])])
            return
        yield _encoded(await snapshots(found.shown_through or found.turn))
        revised = False
        async with aclosing(found.parts(settings.reply_timeout)) as batches:
            async for parts in batches:
                events = [*writer.write(parts)]
                revised = revised or t.Revised() in parts
                if revised and parts and isinstance(parts[-1], t.Ended):
                    events[-1:-1] = await snapshots(found.read_through)
                yield _encoded(events)

    def failure(error: LorelogError) -> bytes:
        return _encoded([{"type": "RUN_ERROR", "message": str(error), "code": error.reason}])

    return EventStream(visit.gateway, chunks(), failure)


def _encoded(events: Iterable[Json]) -> bytes:
    return b"".join(data(wire.encode(event)) for event in events)


class Writer:
    def __init__(self, thread_id: str, run_id: str) -> None:
        self._names = {"threadId": thread_id, "runId": run_id}
        self._texts: list[str] = []
        self._slots: set[str] = set()
        self._working = ""
        self._asked: t.Asked | None = None

    def started(self) -> Json:
        return {"type": "RUN_STARTED", **self._names}

    def snapshots(self, parts: Iterable[t.Part], state: Json) -> list[Json]:
        self._slots = {*state}
        return [
            {"type": "MESSAGES_SNAPSHOT", "messages": _messages(parts)},
            {"type": "STATE_SNAPSHOT", "snapshot": state},
        ]

    def write(self, parts: Iterable[t.Part]) -> Iterator[Json]:
        for part in parts:
            yield from self._events(part)

    def _events(self, part: t.Part) -> Iterator[Json]:
        match part:
            case t.Working(run_id) if run_id != self._working:
                self._working = run_id
                yield {"type": "CUSTOM", "name": "lorelog.run", "value": {"id": run_id}}
            case t.Text(id, text) if text:
                if id not in self._texts:
                    self._texts.append(id)
                    yield {"type": "TEXT_MESSAGE_START", "messageId": id, "role": "assistant"}
                yield {"type": "TEXT_MESSAGE_CONTENT", "messageId": id, "delta": text}
            case t.TextEnd(id) if id in self._texts:
                self._texts.remove(id)
                yield {"type": "TEXT_MESSAGE_END", "messageId": id}
            case t.Thought(id, text):
                named = {"messageId": f"{id}-reasoning"}
                yield {"type": "REASONING_START", **named}
                yield {"type": "REASONING_MESSAGE_START", **named, "role": "reasoning"}
                yield {"type": "REASONING_MESSAGE_CONTENT", **named, "delta": text}
                yield {"type": "REASONING_MESSAGE_END", **named}
                yield {"type": "REASONING_END", **named}
            case t.Called(parent, id, name, arguments):
                yield {"type": "TOOL_CALL_START", "toolCallId": id, "toolCallName": name, "parentMessageId": parent}
                yield {"type": "TOOL_CALL_ARGS", "toolCallId": id, "delta": as_text(arguments)}
                yield {"type": "TOOL_CALL_END", "toolCallId": id}
            case t.Returned(id, text):
                yield {"type": "TOOL_CALL_RESULT", "messageId": f"{id}-result", "toolCallId": id, "content": text}
            case t.Asked():
                self._asked = part
            case t.Slot(name, value, deleted) if not deleted or name in self._slots:
                path = "/" + name.replace("~", "~0").replace("/", "~1")
                self._slots = self._slots - {name} if deleted else self._slots | {name}
                change = {"op": "remove", "path": path} if deleted else {"op": "add", "path": path, "value": value}
                yield {"type": "STATE_DELTA", "delta": [change]}
            case t.Ended():
                while self._texts:
                    yield {"type": "TEXT_MESSAGE_END", "messageId": self._texts.pop()}
                yield self._ending(part)

    def _ending(self, ended: t.Ended) -> Json:
        if ended.outcome == "failed":
            return {"type": "RUN_ERROR", "message": ended.why}
        outcome: Json = {"type": "cancelled" if ended.outcome == "cancelled" else "success"}
        if ended.outcome == "asking" and (asked := self._asked):
            interrupt = {"id": asked.key, "reason": "tool_call", "toolCallId": asked.call_id}
            outcome = {"type": "interrupt", "interrupts": [{**interrupt, "responseSchema": _ANSWER_SCHEMA}]}
        return {"type": "RUN_FINISHED", **self._names, "outcome": outcome}


def _messages(parts: Iterable[t.Part]) -> list[Json]:
    messages: dict[str, Json] = {}
    for part in parts:
        match part:
            case t.Said(id, text):
                messages[id] = {"role": "user", "content": text}
            case t.Thought(id, text):
                messages[f"{id}-reasoning"] = {"role": "reasoning", "content": text}
            case t.Text(id, text):
                messages[id] = {"role": "assistant", "content": text}
            case t.Called(parent, id, name, arguments):
                call = {"id": id, "type": "function", "function": {"name": name, "arguments": as_text(arguments)}}
                messages.setdefault(parent, {"role": "assistant"}).setdefault("toolCalls", []).append(call)
            case t.Returned(id, text):
                messages[f"{id}-result"] = {"role": "tool", "toolCallId": id, "content": text}
    return [{"id": id, **message} for id, message in messages.items()]
