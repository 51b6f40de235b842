"""Keeping a thread's history in step with its session."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from langgraph.checkpoint.serde.base import SerializerProtocol

from lorelog import aio
from lorelog.batching import batches
from lorelog.contrib.common import Item, Log
from lorelog.contrib.langgraph import fetching
from lorelog.contrib.langgraph.contents import NotReadError
from lorelog.contrib.langgraph.history import History
from lorelog.contrib.langgraph.layout import FRAMEWORK
from lorelog.contrib.langgraph.reader import Reader
from lorelog.contrib.langgraph.records import Change, Draft
from lorelog.entries import Data, Entry
from lorelog.errors import ConflictError
from lorelog.events import Event

T = TypeVar("T")

_BYTES_PER_CALL = 4 << 20


class Thread:
    """Every read asks the session for news, and every write expects that there is none, so processes can share it."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self.history, self._incarnation, self._knows_state = History(), "", False

    async def read(self, look: Callable[[History], T]) -> T:
        async def attempt(session: aio.Session) -> tuple[T]:
            if session.incarnation != self._incarnation:
                await self._open(session)
            elif await session.head() != self.history.head:  # which costs less than a read that finds nothing
                await fetching.catch_up(session, self.history)
            return (await self._look(session, look),)

        if found := await self.log.use(attempt):
            return found[0]
        self._reset()
        return look(self.history)

    async def write(self, serde: SerializerProtocol, changes: Sequence[Change]) -> None:
        async def attempt(session: aio.Session) -> None:
            if session.incarnation != self._incarnation:
                await self._open(session)
            if not self._knows_state:
                await self._look(session, lambda history: _require_state(Reader(history, serde)))
                self._knows_state = True
            while True:
                draft = await self._look(session, lambda history: Draft(history, serde, changes))
                try:
                    return await self._append(session, draft)
                except ConflictError:
                    await fetching.catch_up(session, self.history)

        await self.log.write(attempt)

    async def roll_back(self, to_seq: int) -> None:
        """Withdraws the messages after a point, with their memories, unless a checkpoint that stays came after it."""
        if all(saved.follows < to_seq for saved in await self.read(History.newest)):
            with suppress(ConflictError):  # another run has gone on from here
                await self.log.use(lambda session: session.rollback(to_seq, expect=self.history.head))

    async def forget(self) -> None:
        await self.log.forget()
        self._reset()

    def _reset(self, history: History | None = None, incarnation: str = "") -> None:
        self.history, self._incarnation, self._knows_state = history or History(), incarnation, False

    async def _open(self, session: aio.Session) -> None:
        self._reset(await fetching.last_segment(session), session.incarnation)

    async def _look(self, session: aio.Session, look: Callable[[History], T]) -> T:
        while True:
            try:
                return look(self.history)
            except NotReadError as error:
                lack = error.with_traceback(None)
            self.history = await fetching.supply(session, self.history, lack)

    async def _append(self, session: aio.Session, draft: Draft) -> None:
        for batch in batches(draft.events, _BYTES_PER_CALL, lambda event: len(event.json)):
            last = await session.extend([event.item for event in batch], expect=self.history.head)
            for seq, event in enumerate(batch, last - len(batch) + 1):
                event.add_to(self.history, seq)


def _require_state(reader: Reader) -> None:
    """A subgraph's input and a delta channel's snapshot hold the root graph's messages, which their parents do not."""
    if not reader.history.is_whole and (latest := reader.history.find("", None)):
        reader.history.require(reader.sources(latest))


async def copy(source: aio.Session, target: aio.Session) -> None:
    """The copied messages give no memories of their own, as in a fork."""
    head = await target.head()
    if any(map(_is_copied, await target.events(through=head, kinds=("message", "framework"), limit=2))):
        raise ConflictError(f"the thread {target.id!r} exists: delete it before copying to it")
    events = filter(_is_copied, await source.events(kinds=("message", "framework")))
    for batch in batches(events, _BYTES_PER_CALL, lambda event: len(event.raw.json)):
        head = await target.extend(map(_copied, batch), expect=head)


def _copied(event: Event) -> Item:
    if event.kind == "message":
        return Entry(event.data, synthetic=True)
    return Data(FRAMEWORK, event.raw.framework.key, event.data)


def _is_copied(event: Event) -> bool:
    return event.kind == "message" or event.raw.framework.framework == FRAMEWORK
