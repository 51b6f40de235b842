"""Reading one incarnation of a session."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any

from lorelog.aio.rpc import Rpc
from lorelog.aio.session import Session
from lorelog.backoff import pauses
from lorelog.errors import UnavailableError
from lorelog.v1 import session_pb2 as rpc
from lorelog.v1.events_pb2 import Event
from lorelog_app.gateway import wire
from lorelog_app.gateway.visit import Visit

_SEARCH_PAGE, _LARGEST_PAGE = 50, 10_000
_MOST_HISTORY_BYTES = 32 << 20


@dataclass(frozen=True)
class Log:
    calls: Rpc
    info: rpc.SessionInfo
    """As it stood when it was opened."""
    session: Session

    @classmethod
    async def open(cls, visit: Visit, session_id: str | None = None, incarnation: str = "") -> "Log":
        """The session in the path, unless another is named."""
        request = rpc.GetSessionRequest(session_id=session_id or visit.path("session"), incarnation=incarnation)
        return cls.of(visit, (await visit.client.rpc.call(request, rpc.GetSessionResponse)).session)

    @classmethod
    def of(cls, visit: Visit, info: rpc.SessionInfo) -> "Log":
        return cls(visit.client.rpc, info, Session(visit.client, info))

    async def forwards(self, after: int, through: int, **filters: Any) -> AsyncIterator[Event]:
        if after < through:
            async for event in self.session.events(after, through=through, **filters):
                yield event.raw

    async def backwards(self, through: int, kinds: Sequence[str], page: int = _SEARCH_PAGE) -> AsyncIterator[Event]:
        """What no rollback hides, newest first."""
        while through > 0:
            request = rpc.ReadEventsRequest(
                **self._names(), through=through, kinds=kinds, limit=page, newest_first=True, visible_only=True
            )
            found = await self.calls.call(request, rpc.ReadEventsResponse)
            for event in found.events:
                yield event
            through = found.events[-1].seq - 1 if found.more else 0
            page = min(2 * page, _LARGEST_PAGE)

    async def latest(self, count: int, through: int, kinds: Sequence[str]) -> list[Event]:
        """Up to so many of the newest that no rollback hides, oldest first. Their size is bounded too."""
        events, size = [], 0
        async for event in self.backwards(through, kinds, count):
            events.append(event)
            size += event.ByteSize()
            if len(events) == count or size >= _MOST_HISTORY_BYTES:
                break
        return events[::-1]

    async def state(self, at: int) -> dict[str, Any]:
        """The slots that are not private."""
        request, state = rpc.GetStateRequest(**self._names(), at=at), {}
        while True:
            page = await self.calls.call(request, rpc.GetStateResponse)
            state.update(wire.slots(page.slots))
            if not page.next_page_token:
                return state
            request.page_token = page.next_page_token

    async def pages(self, after: int) -> AsyncGenerator[Sequence[Event], None]:
        """Follows it until it is sealed, through any outage. A page is read only when it is asked for."""
        waits = pauses()
        while True:
            request = rpc.WatchRequest(**self._names(), after=after)
            try:
                async with aclosing(self.calls.stream(request, rpc.WatchResponse)) as pages:
                    async for page in pages:
                        after, waits = page.events[-1].seq, pauses()
                        yield page.events
                return
            except UnavailableError as error:
                if "unserved" in error.metadata:
                    raise
            await asyncio.sleep(next(waits))

    def _names(self) -> dict[str, Any]:
        return {"session_id": self.info.id, "incarnation": self.info.incarnation, "known_head": self.info.head}
