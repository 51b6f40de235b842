"""A session."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Iterable
from contextlib import aclosing, asynccontextmanager
from typing import TYPE_CHECKING, Any

from lorelog import entries, exactjson, ids, times
from lorelog.aio.context import ContextCalls
from lorelog.aio.rpc import Listing
from lorelog.aio.run import Run
from lorelog.aio.watching import follow
from lorelog.aio.writer import Handle, Turn
from lorelog.arguments import flag, text, texts, whole
from lorelog.entering import needs_with
from lorelog.errors import InvalidInputError, UnavailableError
from lorelog.events import Event, SessionInfo
from lorelog.v1 import events_pb2 as pb
from lorelog.v1 import session_pb2 as rpc

if TYPE_CHECKING:
    from lorelog.aio.client import Client

COMPACTION_TIMEOUT = 300.0
_OUTSIDER = Turn()
"""Steering, cancels and approvals are a participant's word to the agent, so no run carries them."""


class Session(ContextCalls):
    def __init__(self, client: "Client", info: rpc.SessionInfo, *, created: bool = False) -> None:
        user, agent = info.created.user or None, info.created.agent or None
        self._handle = Handle(client, client.rpc, info.id, info.incarnation, user, agent, info.head)
        self._turn = Turn()
        self._turns = [self._turn]
        self.id, self.user, self.agent = info.id, user, agent
        self.incarnation = info.incarnation
        self.created = created
        """Whether the call that gave this object created the session."""

    def __repr__(self) -> str:
        return f"<Session {self.id!r}>"

    async def info(self) -> SessionInfo:
        request = rpc.GetSessionRequest(**self._reading())
        info = (await self._handle.rpc.call(request, rpc.GetSessionResponse)).session
        self._handle.saw(info.head)
        return SessionInfo.of(info)

    async def head(self) -> int:
        """The `seq` of the last event."""
        return (await self.info()).head

    async def messages(self, *, last: int | None = None, at: int | None = None) -> list[Any]:
        """The messages as they were appended, without what was rolled back: the `last` so many, as of `at` a `seq`."""
        if last is not None and not whole(last, "last"):
            return []
        request = rpc.ReadMessagesRequest(**self._reading(), at=_point(at), last=min(last or 0, (1 << 32) - 1))
        client = self._handle.rpc

        async def read() -> list[Any]:
            messages: list[Any] = []
            try:
                async with (
                    asyncio.timeout(client.timeout) as deadline,
                    aclosing(client.stream(request, rpc.ReadMessagesResponse)) as pages,
                ):
                    async for page in pages:
                        messages += exactjson.loads(page.json)
                        deadline.reschedule(asyncio.get_running_loop().time() + client.timeout)
            except TimeoutError:
                raise UnavailableError("the messages did not come in time") from None
            return messages

        return await client.retrying(read)

    def events(
        self,
        after: int = 0,
        *,
        through: int | None = None,
        kinds: str | Iterable[str] = (),
        limit: int | None = None,
        newest_first: bool = False,
        visible_only: bool = False,
    ) -> Listing[Event]:
        """The audit trail. What was rolled back is in it, unless `visible_only`."""
        return self.select(
            rpc.ReadEventsRequest(
                after=whole(after, "after"),
                through=_point(through),
                kinds=texts(kinds, "kinds"),
                newest_first=newest_first,
                visible_only=visible_only,
            ),
            limit,
        )

    def select(self, query: rpc.ReadEventsRequest, limit: int | None = None) -> Listing[Event]:
        """The events that a request of the protocol selects, for look-ups that `events` does not offer."""

        async def pages() -> AsyncIterator[list[Event]]:
            request = rpc.ReadEventsRequest(**self._reading())
            request.MergeFrom(query)
            left = whole(1 << 62 if limit is None else limit, "limit")
            while left:
                request.limit = min(left, 10_000)
                page = await self._handle.rpc.call(request, rpc.ReadEventsResponse)
                self._handle.saw(page.head)
                yield [Event(event) for event in page.events]
                left -= len(page.events)
                if not page.more:
                    return
                if not request.newest_first:
                    request.after, request.through = page.events[-1].seq, request.through or page.head
                elif page.events[-1].seq > 1:
                    request.through = page.events[-1].seq - 1
                else:
                    return

        return Listing(pages)

    async def state(self, *, at: int | None = None) -> dict[str, Any]:
        """Every slot's value: now, or as of `at` a `seq`."""
        request, state = rpc.GetStateRequest(**self._reading(), at=_point(at)), {}
        while True:
            page = await self._handle.rpc.call(request, rpc.GetStateResponse)
            state.update({slot.state.name: exactjson.loads(slot.json) for slot in page.slots})
            if not page.next_page_token:
                return state
            request.page_token, request.at = page.next_page_token, page.at

    def watch(self, after: int = 0) -> AsyncGenerator[Event, None]:
        """Replays events and then follows them, reconnecting by itself, until the session is sealed."""
        return follow(self._handle, whole(after, "after"))

    async def fork(self, at: int | None = None, *, name: str | None = None) -> "Session":
        """A new session that shares this one's events up to `at`. Its id is `<root>~<name>`."""
        name = ids.random_id() if name is None else text(name, "a fork's name")
        request = rpc.ForkSessionRequest(**self._handle.names(), at=_point(at), name=name, request_id=ids.event_id())
        response = await self._handle.rpc.call(request, rpc.ForkSessionResponse)
        return Session(self._handle.client, response.session, created=True)

    @needs_with("session.run()", "run")
    @asynccontextmanager
    async def run(
        self,
        agent: str = "main",
        *,
        takeover: bool = False,
        lease: times.Duration = 10,
        timeout: times.Duration = 60,
    ) -> AsyncIterator[Run]:
        """Takes the agent's turn. Until it ends, writes through this object carry the run too.

        If the agent has a live run, this waits until that ends or its `lease` lapses, and raises `ConflictError`
        after `timeout`. With `takeover` it does not wait, and the other run's writes are refused from then on.
        """
        run = Run(self, self._handle, Turn(ids.random_id(), text(agent, "agent")))
        async with run.held(takeover, times.seconds(lease, "lease"), times.seconds(timeout, "timeout")) as turn:
            self._turns.append(turn)
            self._turn = turn
            try:
                yield run
            finally:
                self._turns.remove(turn)
                self._turn = self._turns[-1]

    async def steer(self, guidance: str, *, id: str | None = None) -> int:
        """Adds guidance to the agent's next context, without costing it its turn."""
        if not isinstance(guidance, str) or not guidance:
            raise InvalidInputError(f"steering must be a string that is not empty, not {guidance!r}")
        event = pb.Event(id=entries.event_id(id), json=exactjson.dumps(guidance), control=pb.Control(steer=pb.Steer()))
        return await self._send([event], turn=_OUTSIDER)

    async def cancel(self, run_id: str) -> int:
        """Stops a run. If that run is over, this changes nothing."""
        return await self._write(turn=_OUTSIDER, control=pb.Control(cancel=pb.Cancel(run_id=text(run_id, "run_id"))))

    async def approve(self, key: str, approved: bool = True) -> int:
        """Answers `run.approval` for the call with this key."""
        approval = pb.Approval(call_key=text(key, "key"), approved=flag(approved, "approved"))
        return await self._write(turn=_OUTSIDER, control=pb.Control(approval=approval))

    async def hand_off(self, wait: bool = False, *, timeout: times.Duration = COMPACTION_TIMEOUT) -> None:
        """Compacts what has been said so far. With `wait`, returns once its memories can be recalled."""
        await self._hand_off(False, wait, timeout)

    async def complete(self, wait: bool = False, *, timeout: times.Duration = COMPACTION_TIMEOUT) -> None:
        """Seals the session and compacts it. With `wait`, returns once its memories can be recalled."""
        await self._hand_off(True, wait, timeout)

    async def _hand_off(self, seal: bool, wait: bool, timeout: times.Duration) -> None:
        handle, seconds = self._handle, times.seconds(timeout, "timeout")
        request = rpc.HandOffSessionRequest(**handle.names(), seal=seal, run_id=self._turn.run_id)
        info = (await handle.rpc.call(request, rpc.HandOffSessionResponse)).session
        handle.saw(info.head)
        if wait and (info.pending_hand_offs or info.failed_hand_offs):
            request.wait = True
            try:
                handle.saw((await handle.rpc.call(request, rpc.HandOffSessionResponse, seconds)).session.head)
            except UnavailableError as error:
                raise UnavailableError(
                    f"{self.id!r} was handed off, but its memories were not ready within {seconds:g} s. They will "
                    f"follow once a compactor and the memory service are running ({error})"
                ) from None

    def _reading(self) -> dict[str, Any]:
        return {**self._handle.names(), "known_head": self._handle.known_head}


def _point(seq: int | None) -> int:
    """The protocol reads 0 as now."""
    return 0 if seq is None else whole(seq, "a seq", least=1)
