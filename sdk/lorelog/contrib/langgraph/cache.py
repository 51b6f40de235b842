"""A saver's open threads.

A graph calls from many threads and loops, so all of this runs on lorelog's own loop, where a lock can order the calls.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TypeVar

from langgraph.checkpoint.serde.base import SerializerProtocol

from lorelog import aio
from lorelog.contrib.common import Log
from lorelog.contrib.langgraph.records import Change
from lorelog.contrib.langgraph.threads import Thread
from lorelog.errors import UnavailableError

T = TypeVar("T")


@dataclass(eq=False, slots=True)
class _Waiting:
    user: str | None
    serde: SerializerProtocol
    change: Change
    stored: bool = False


@dataclass(slots=True)
class _Open:
    thread: Thread
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    waiting: list[_Waiting] = field(default_factory=list)
    counted: int = 0


class Threads:
    """The threads that were used last, up to `cache_bytes` of their JSON."""

    def __init__(self, client: aio.Client, agent: str | None, cache_bytes: int) -> None:
        self._client, self._agent, self._room = client, agent, cache_bytes
        self._open: OrderedDict[str, _Open] = OrderedDict()

    async def use(self, id: str, user: str | None, action: Callable[[Thread], Awaitable[T]]) -> T:
        return await self._holding(id, self._opened(id, user), user, action)

    async def write(self, id: str, user: str | None, serde: SerializerProtocol, change: Change) -> None:
        """Whoever has the turn also stores the changes that wait for it, in the same call."""
        opened, own = self._opened(id, user), _Waiting(user, serde, change)

        async def store(thread: Thread) -> None:
            if own.stored:
                return
            group = [one for one in opened.waiting if not one.stored and one.user == user and one.serde is serde]
            try:
                await thread.write(serde, [one.change for one in group])
            except Exception as error:
                if len(group) == 1 or isinstance(error, UnavailableError):
                    raise
                group = [own]  # the fault may be another's, who will meet it in turn
                await thread.write(serde, [change])
            for one in group:
                one.stored = True

        opened.waiting.append(own)
        try:
            await asyncio.sleep(0)  # lets in the changes that a graph made at the same time
            await self._holding(id, opened, user, store)
        finally:
            opened.waiting.remove(own)

    def _opened(self, id: str, user: str | None) -> _Open:
        if id not in self._open:
            self._open[id] = _Open(Thread(self._log(id, user)))
        self._open.move_to_end(id)
        return self._open[id]

    def _log(self, id: str, user: str | None) -> Log:
        return Log(self._client, id, user=user, agent=self._agent)

    async def _holding(self, id: str, opened: _Open, user: str | None, action: Callable[[Thread], Awaitable[T]]) -> T:
        thread = opened.thread
        async with opened.lock:
            if thread.log.user != user:
                thread.log = self._log(id, user)
            try:
                return await action(thread)
            finally:
                if self._open.get(id) is opened:
                    self._room -= thread.history.size - opened.counted
                    opened.counted = thread.history.size
                while self._room < 0 and len(self._open) > 1:
                    self._room += self._open.popitem(last=False)[1].counted
