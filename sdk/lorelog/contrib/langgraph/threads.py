"""Keeping threads' histories in step with their sessions. All of this runs on lorelog's own event loop."""

import asyncio
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from langgraph.checkpoint.serde.base import SerializerProtocol

from lorelog import aio, exactjson
from lorelog.batching import batches
from lorelog.contrib.common import Item, Log
from lorelog.contrib.langgraph.history import FORMAT, FRAMEWORK, History, Record
from lorelog.contrib.langgraph.values import Encoder, is_summary
from lorelog.entries import Data, Entry
from lorelog.errors import ConflictError
from lorelog.events import Event

_BYTES_PER_CALL = 4 << 20


class Thread:
    """Every read asks the session for news, and every write expects that there is none, so processes can share it."""

    def __init__(self, log: Log) -> None:
        self.log, self.lock = log, asyncio.Lock()
        self.history = History()
        self.counted = 0
        self._incarnation = ""

    async def read(self) -> History:
        if not await self.log.use(self._catch_up):
            self.history, self._incarnation = History(), ""
        return self.history

    async def write(self, serde: SerializerProtocol, build: Callable[[History, Encoder], Record]) -> None:
        """Appends a record, after the messages in it that are new."""

        async def attempt(session: aio.Session) -> None:
            if session.incarnation != self._incarnation:
                await self._catch_up(session)
            while True:
                encoder = Encoder(serde, self.history.numbers, len(self.history.messages))
                record = build(self.history, encoder)
                try:
                    return await self._append(session, encoder.new, record)
                except ConflictError:
                    await self._catch_up(session)

        await self.log.write(attempt)

    async def _catch_up(self, session: aio.Session) -> bool:
        if session.incarnation != self._incarnation:
            self.history, self._incarnation = History(), session.incarnation
        async for event in session.events(self.history.head):
            self.history.apply(event)
        return True

    async def _append(self, session: aio.Session, messages: list[bytes], record: Record) -> None:
        history, json = self.history, exactjson.dumps(record, "the checkpoint")
        *early, last = [*batches(messages, _BYTES_PER_CALL, len)] or [[]]
        for batch in (*early, last):
            items: list[Item] = [_entry(message, in_subgraph=bool(record.get("namespace"))) for message in batch]
            if batch is last:
                items.append(Data(FRAMEWORK, FORMAT, history.packed(json)))
            seq = await session.extend(items, expect=history.head)
            for at, message in enumerate(batch, seq - len(items) + 1):
                history.add_message(message, at)
        history.add_record(json, seq)


def _entry(json: bytes, *, in_subgraph: bool) -> Entry:
    """What a person says enters at the root graph, so a subgraph's own prompts give no memories."""
    message = exactjson.loads(json)
    as_person = message.get("type") == "human" or message.get("role") == "user"
    return Entry(message, synthetic=as_person and (in_subgraph or is_summary(message)))


class Threads:
    """The threads that were used last, up to `cache_bytes` of their JSON."""

    def __init__(self, client: aio.Client, agent: str | None, cache_bytes: int) -> None:
        self._client, self._agent, self._room = client, agent, cache_bytes
        self._threads: OrderedDict[str, Thread] = OrderedDict()

    @asynccontextmanager
    async def held(self, id: str, user: str | None) -> AsyncIterator[Thread]:
        if id not in self._threads:
            self._threads[id] = Thread(Log(self._client, id, user=user, agent=self._agent))
        self._threads.move_to_end(id)
        thread = self._threads[id]
        async with thread.lock:
            if thread.log.user != user:
                thread.log = Log(self._client, id, user=user, agent=self._agent)
            try:
                yield thread
            finally:
                if self._threads.get(id) is thread:
                    self._room -= thread.history.size - thread.counted
                    thread.counted = thread.history.size
                while self._room < 0 and len(self._threads) > 1:
                    self._room += self._threads.popitem(last=False)[1].counted


async def copy(source: aio.Session, target: aio.Session) -> None:
    """The copied messages give no memories of their own, as in a fork."""
    head = await target.head()
    if any(map(_is_copied, await target.events(through=head, kinds=("message", "framework"), limit=2))):
        raise ConflictError(f"the thread {target.id!r} exists: delete it before copying to it")
    events = filter(_is_copied, await source.events(kinds=("message", "framework")))
    for batch in batches(events, _BYTES_PER_CALL, lambda event: len(event.raw.json)):
        items = [
            Entry(event.data, synthetic=True) if event.kind == "message" else Data(FRAMEWORK, FORMAT, event.data)
            for event in batch
        ]
        head = await target.extend(items, expect=head)


def _is_copied(event: Event) -> bool:
    return event.kind == "message" or event.raw.framework.framework == FRAMEWORK
