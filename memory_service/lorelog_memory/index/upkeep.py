"""The indexer's work in the background: the outbox, missing vectors, and comparing the index with the record."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from functools import partial

from lorelog.errors import UnavailableError
from lorelog_common.logs import get_logger
from lorelog_common.tasks import in_background
from lorelog_memory.embedding.guarded import GuardedEmbedder
from lorelog_memory.index.base import Mark, MemoryIndex
from lorelog_memory.index.indexer import Indexer
from lorelog_memory.record.base import MemoryRecord

log = get_logger(__name__)

_PAGE = 1000
_TICK = 1.0
_LONGEST_PAUSE = 15.0


class Upkeep:
    def __init__(self, record: MemoryRecord, index: MemoryIndex, embedder: GuardedEmbedder, indexer: Indexer) -> None:
        self._record, self._index, self._embedder, self._indexer = record, index, embedder, indexer

    def running(self, check_every: float) -> AbstractAsyncContextManager[None]:
        return in_background(
            partial(_repeat, self._index.maintain, _TICK, _TICK),
            partial(_repeat, self.apply_outbox, _TICK, _TICK),
            partial(_repeat, self.add_vectors, _TICK, _LONGEST_PAUSE),
            partial(_repeat, self.compare, check_every, _LONGEST_PAUSE),
        )

    async def apply_outbox(self) -> None:
        """Finishes what a writer left undone, because it was killed or the index was down."""
        while heads := await self._record.unindexed(_PAGE):
            caught_up = 0
            for head in heads:
                if await self._indexer.catch_up(head.scope, None):
                    await self._record.mark_indexed(head.scope, head.position)
                    caught_up += 1
            if caught_up < _PAGE:
                return

    async def add_vectors(self) -> None:
        if self._embedder.down:
            await self._embedder.check()
        while self._indexer.lacking_vectors:
            await self._indexer.embed_more(next(iter(self._indexer.lacking_vectors)))

    async def compare(self) -> None:
        """Mends each scope whose mark is not the record's head, and drops those that the record does not have."""
        marks, after = await self._index.marks(), ""
        while heads := await self._record.heads(_PAGE, after):
            for head in heads:
                mark = marks.pop(head.scope.id, Mark())
                if not head.epoch:
                    if mark.epoch:
                        await self._indexer.erase(head.scope)
                elif (mark.epoch, mark.position) != (head.epoch, head.position):
                    if await self._indexer.catch_up(head.scope, None):
                        await self._indexer.restate(head.scope)
                elif mark.embedded < mark.position:
                    self._indexer.lacking_vectors[head.scope] = None
            after = heads[-1].scope.id
        for stranger in marks:
            await self._index.drop(stranger)


async def _repeat(job: Callable[[], Awaitable[None]], every: float, longest_pause: float) -> None:
    pause, failing = min(every, _TICK), False
    while True:
        await asyncio.sleep(pause)
        try:
            await job()
        except UnavailableError as error:
            if not failing:
                log.info("the index's upkeep waits", job=job.__name__, reason=str(error))
            pause, failing = min(2 * pause if failing else _TICK, longest_pause), True
        else:
            pause, failing = every, False
