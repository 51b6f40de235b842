"""Brings an index up to the record.

The record numbers each scope's changes, and the index keeps a mark of how far it has come. So an index that is new,
behind, restored from a backup or built for another model is mended by one rule: apply what comes after the mark.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple
from weakref import WeakValueDictionary

from lorelog.errors import UnavailableError
from lorelog_common.logs import get_logger
from lorelog_memory.embedding.base import Vector
from lorelog_memory.embedding.guarded import GuardedEmbedder
from lorelog_memory.index.base import Mark, MemoryIndex
from lorelog_memory.index.entries import searchable, to_entries
from lorelog_memory.record.base import Changes, MemoryRecord
from lorelog_memory.scope import Scope

log = get_logger(__name__)

_WORDS_BATCH = 500
_VECTORS_BATCH = 64
_EMBEDDED_AT_ONCE = 1000
"""A longer backlog is indexed by keyword first, which is quick, and gets its vectors in the background."""
_EMBEDDER_PATIENCE = 20.0


class Progress(NamedTuple):
    """Counted in changes to memories."""

    done: int
    total: int


class Indexer:
    def __init__(self, record: MemoryRecord, index: MemoryIndex, embedder: GuardedEmbedder) -> None:
        self._record, self._index, self._embedder = record, index, embedder
        self._locks: WeakValueDictionary[Scope, asyncio.Lock] = WeakValueDictionary()
        self._queued: dict[Scope, asyncio.Task[bool]] = {}
        self._tasks: set[asyncio.Task[bool]] = set()
        self._written: dict[Scope, Mark] = {}
        self.lacking_vectors: dict[Scope, None] = {}
        """Scopes that wait for `embed_more`, in turn."""

    async def catch_up(self, scope: Scope, patience: float | None) -> bool:
        """Whether all that the record held before this call can now be found. The work outlasts the patience."""
        done, _ = await asyncio.wait([self._schedule(scope)], timeout=patience)
        return bool(done) and done.pop().result()

    def embeds_at_once(self, mark: Mark) -> bool:
        """Whether vectors are missing that `catch_up` would add."""
        return 0 < mark.position - mark.embedded <= _EMBEDDED_AT_ONCE and not self._embedder.down

    async def embed_more(self, scope: Scope) -> Mark:
        """Gives one batch its vectors."""
        async with self._lock(scope):
            self.lacking_vectors.pop(scope, None)
            mark = await self._index.mark(scope.id)
            try:
                mark = await self._embed_batch(scope, mark)
            finally:
                if mark.embedded < mark.position:
                    self.lacking_vectors[scope] = None
            return mark

    async def restate(self, scope: Scope) -> None:
        """Writes the scope's mark again, for an index whose list of marks is out of date."""
        async with self._lock(scope):
            if (mark := await self._index.mark(scope.id)).epoch:
                await self._index.apply(scope.id, (), (), mark)

    async def erase(self, scope: Scope) -> None:
        async with self._lock(scope):
            if not (await self._index_words(scope)).epoch:
                self.lacking_vectors.pop(scope, None)
            await self._index.scrub(scope.id)

    async def rebuild(self, scopes: Sequence[Scope]) -> AsyncIterator[Progress]:
        await self._embedder.check()
        sizes = [(await self._record.changes(scope, 0, 1)).head.position for scope in scopes]
        done, total = 0, sum(sizes)
        yield Progress(done, total)
        for scope, size in zip(scopes, sizes, strict=True):
            async with self._lock(scope):
                await self._index.drop(scope.id)
                mark = await self._index_words(scope)
            while mark.embedded < min(size, mark.position):
                yield Progress(done + mark.embedded, total)
                mark = await self.embed_more(scope)
            done += size
            yield Progress(done, total)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _lock(self, scope: Scope) -> asyncio.Lock:
        return self._locks.setdefault(scope, asyncio.Lock())

    def _schedule(self, scope: Scope) -> asyncio.Task[bool]:
        """Callers share a run for as long as it has not begun."""
        if scope not in self._queued:
            self._queued[scope] = task = asyncio.create_task(self._run(scope))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        return self._queued[scope]

    async def _run(self, scope: Scope) -> bool:
        async with self._lock(scope):
            del self._queued[scope]
            try:
                mark = await self._index_words(scope)
            except UnavailableError as error:
                log.debug("indexing waits", reason=str(error))
                return False
            if mark.embedded < mark.position:
                self.lacking_vectors[scope] = None
            # A process may end before its background work begins, as a command does.
            with contextlib.suppress(UnavailableError):
                while self.embeds_at_once(mark):
                    mark = await self._embed_batch(scope, mark)
            return True

    async def _index_words(self, scope: Scope) -> Mark:
        mark = await self._index.mark(scope.id)
        if (written := self._written.pop(scope, None)) and written.epoch == mark.epoch:
            mark = Mark(mark.epoch, min(mark.position, written.position), min(mark.embedded, written.embedded))
        target = None
        while target is None or mark.position < target:
            changes = await self._record.changes(scope, mark.position, _WORDS_BATCH)
            if not changes.head.epoch:
                await self._index.drop(scope.id)
                return Mark()
            if _diverged(mark, changes):
                if mark.epoch:
                    await self._index.drop(scope.id)
                await self._index.create(scope.id, changes.head.epoch)
                started, mark, target = mark.position, Mark(changes.head.epoch), None
                if started:
                    continue
            target = target or changes.head.position
            if changes.position <= mark.position:
                break
            vectors = None
            if changes.head.position - mark.position <= _EMBEDDED_AT_ONCE:
                vectors = await self._embedder.try_embed(_texts(changes), _EMBEDDER_PATIENCE)
            in_step = mark.embedded == mark.position and (vectors is not None or not changes.memories)
            mark = Mark(mark.epoch, changes.position, changes.position if in_step else mark.embedded)
            await self._write(scope, changes, vectors, mark)
        return mark

    async def _embed_batch(self, scope: Scope, mark: Mark) -> Mark:
        if mark.embedded >= mark.position:
            return mark
        changes = await self._record.changes(scope, mark.embedded, _VECTORS_BATCH)
        if _diverged(mark, changes):
            return await self._index_words(scope)
        vectors = await self._embedder.embed(_texts(changes))
        mark = Mark(mark.epoch, max(mark.position, changes.position), changes.position)
        await self._write(scope, changes, vectors, mark)
        return mark

    async def _write(self, scope: Scope, changes: Changes, vectors: Sequence[Vector | None] | None, mark: Mark) -> None:
        entries = await asyncio.to_thread(to_entries, changes.memories, vectors)
        await self._index.apply(scope.id, entries, changes.removed, mark)
        # Another replica may have written a newer state just before this one, so look again from this mark.
        self._written[scope] = mark
        self._schedule(scope)


def _diverged(mark: Mark, changes: Changes) -> bool:
    """The scope was erased and begun again, or the record was restored from a backup."""
    return changes.head.epoch != mark.epoch or changes.head.position < mark.position


def _texts(changes: Changes) -> list[str]:
    return [searchable(memory) for memory in changes.memories]
