"""The writes that a session and a run have in common."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from lorelog import entries, exactjson, times
from lorelog.aio.rpc import Rpc
from lorelog.arguments import flag, text, whole
from lorelog.entries import Entry
from lorelog.errors import InvalidInputError, RunCancelledError
from lorelog.v1 import events_pb2 as pb
from lorelog.v1.session_pb2 import AppendRequest, AppendResponse

if TYPE_CHECKING:
    from lorelog.aio.client import Client


@dataclass(slots=True)
class Handle:
    """One session, as a session object and its runs share it."""

    client: "Client"
    rpc: Rpc
    id: str
    incarnation: str
    user: str | None
    agent: str | None
    known_head: int
    """Sent with reads, so that no replica answers with less than this client has seen."""

    def saw(self, seq: int) -> int:
        if seq > self.known_head:
            self.known_head = seq
        return seq

    def names(self) -> dict[str, Any]:
        """The fields by which a request names the session."""
        return {"session_id": self.id, "incarnation": self.incarnation}


@dataclass(slots=True)
class Turn:
    """On whose behalf writes are made."""

    run_id: str = ""
    agent: str = "main"
    seen: int = 0
    """The head of the latest context built, which `context` sets."""
    answers: int = 0
    """The same, until the reply to it has been followed by another's message."""
    answered: int = 0
    cancelled: bool = False

    def to_events(self, items: Iterable[Any]) -> list[pb.Event]:
        events: list[pb.Event] = []
        for item in items:
            events += entries.to_events(item, self.answers)
            if self.answers and events and events[-1].HasField("message"):
                if events[-1].message.answers:
                    self.answered = self.answers
                elif self.answered == self.answers:
                    self.answers = self.answered = 0
        return events


class Writer:
    _handle: Handle
    _turn: Turn

    async def append(
        self,
        message: Any,
        *,
        id: str | None = None,
        expect: int | None = None,
        said_at: datetime | None = None,
        pin: bool = False,
        fresh_for: times.Duration | None = None,
        resource: str | None = None,
        format: str | None = None,
        author: str | None = None,
        synthetic: bool = False,
    ) -> int:
        """Appends a message, or a provider's reply object, and returns its `seq` once it is durable.

        Sending an `id` again returns the first answer. With `expect`, raises `ConflictError` if anything was written
        after that `seq`. A `synthetic` message is one that a program wrote in a person's role: it gives no memories.
        """
        entry = Entry(
            message,
            id=id,
            said_at=said_at,
            pin=pin,
            fresh_for=fresh_for,
            resource=resource,
            format=format,
            author=author,
            synthetic=synthetic,
        )
        return await self._send(self._turn.to_events([entry]), expect)

    async def extend(self, messages: Iterable[Any], *, id: str | None = None, expect: int | None = None) -> int:
        """Appends several messages (or `Entry` and `Data` items), all or none. Returns the last one's `seq`."""
        if isinstance(messages, Mapping | str | bytes) or not isinstance(messages, Iterable):
            raise InvalidInputError("extend takes a list of messages: use append for one")
        events = self._turn.to_events(messages)
        if id is not None:
            for n, event in enumerate(events):
                event.id = f"{text(id, 'id')}/{n}"
        return await self._send(events, expect)

    async def set(
        self,
        name: str,
        value: Any,
        *,
        fresh_for: times.Duration | None = None,
        resource: str | None = None,
        private: bool | None = None,
        schema: Mapping[str, Any] | None = None,
        max_bytes: int | None = None,
        id: str | None = None,
        expect: int | None = None,
    ) -> int:
        """Sets a state slot. `private`, `schema` and `max_bytes` stay as last given."""
        change = pb.StateChange(
            name=text(name, "a slot's name"),
            freshness=entries.freshness(fresh_for, resource),
            private=None if private is None else flag(private, "private"),
            schema_json=None if schema is None else exactjson.dumps(dict(schema), "schema"),
            max_bytes=None if max_bytes is None else whole(max_bytes, "max_bytes"),
        )
        event = pb.Event(id=entries.event_id(id), json=exactjson.dumps(value, name), state=change)
        return await self._send([event], expect)

    async def unset(self, name: str) -> int:
        """Removes a state slot."""
        return await self._write(state=pb.StateChange(name=text(name, "a slot's name"), deleted=True))

    async def checkpoint(self, name: str) -> int:
        """Names this point, for `rollback`."""
        return await self._write(checkpoint=pb.Checkpoint(name=text(name, "a checkpoint's name")))

    async def rollback(self, to: str | int, *, expect: int | None = None) -> int:
        """Hides the messages and state changes after a checkpoint or a `seq`. Steps and the audit trail stay."""
        if isinstance(to, str):
            return await self._write(expect, rollback=pb.Rollback(checkpoint=text(to, "a checkpoint's name")))
        return await self._write(expect, rollback=pb.Rollback(to_seq=whole(to, "the seq to roll back to")))

    async def _write(self, expect: int | None = None, *, turn: Turn | None = None, **fields: Any) -> int:
        """Appends one event with these fields."""
        return await self._send([pb.Event(id=entries.event_id(None), **fields)], expect, turn=turn)

    async def _send(self, events: Sequence[pb.Event], expect: int | None = None, *, turn: Turn | None = None) -> int:
        handle, turn = self._handle, turn or self._turn
        if not events:
            return handle.known_head
        request = AppendRequest(session_id=handle.id, incarnation=handle.incarnation, events=events, run_id=turn.run_id)
        if expect is not None:
            request.expect = whole(expect, "expect")
        try:
            return handle.saw((await handle.rpc.call(request, AppendResponse)).seq)
        except RunCancelledError:
            turn.cancelled = True
            raise
