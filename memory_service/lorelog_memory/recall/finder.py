"""The entry point of recall, and of keeping the index in step with the record."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lorelog.errors import InvalidInputError, UnavailableError
from lorelog_common.clock import Clock
from lorelog_memory import caches
from lorelog_memory.embedding.base import Embedder
from lorelog_memory.embedding.guarded import GuardedEmbedder
from lorelog_memory.index import analysis
from lorelog_memory.index.base import FOREVER, MemoryIndex, Search
from lorelog_memory.index.entries import clamped
from lorelog_memory.index.indexer import Indexer, Progress
from lorelog_memory.index.upkeep import Upkeep
from lorelog_memory.recall import packing
from lorelog_memory.recall.candidates import Candidates, Pool, around_hits, without_index
from lorelog_memory.recall.question import Question, named_in, read
from lorelog_memory.recall.ranking import Hit, Ranking
from lorelog_memory.record.base import MemoryRecord
from lorelog_memory.scope import Scope

_WRITER_PATIENCE = 20.0
_READER_PATIENCE = 5.0
_MODEL_PATIENCE = 10.0
_RANKED_INLINE = 400
_REMEMBERED_SCOPES = 10_000
_SHORTEST_LIST, _LONGEST_LIST = 60, 1000


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    scopes: Sequence[Scope]
    budget: int
    types: frozenset[int] = frozenset()
    as_of_us: int | None = None
    exclude: frozenset[str] = frozenset()
    """Ids of memories that the caller has already."""
    related_only: bool = False
    """Leave out what has no bearing on the text, even if there is room."""


@dataclass(frozen=True, slots=True)
class Found:
    text: str
    hits: list[Hit]
    partial: bool
    """The index or the model could not be used in full."""


class Finder:
    def __init__(self, record: MemoryRecord, index: MemoryIndex, embedder: Embedder, clock: Clock) -> None:
        self._record, self._index, self._clock = record, index, clock
        self._embedder, self._latin_only = GuardedEmbedder(embedder), embedder.latin_only
        self._indexer = Indexer(record, index, self._embedder)
        self._speakers: dict[tuple[Scope, ...], frozenset[str]] = {}
        self.upkeep = Upkeep(record, index, self._embedder, self._indexer)

    async def recall(self, query: Query) -> Found:
        pool = await self.pool(query)
        if len(pool.memories) > _RANKED_INLINE:
            return await asyncio.to_thread(_answer, query, pool)
        return _answer(query, pool)

    async def pool(self, query: Query) -> Pool:
        """The candidates for a query, checked against the record.

        A query is read better once the speakers are known, and only candidates tell who they are. So they are
        remembered, and the first query that names one is searched twice.
        """
        scopes = tuple(query.scopes)
        known = self._speakers.get(scopes, frozenset())
        pool = await self._pool(query, known)
        if not (new := named_in(query.text, pool.speakers() - known)):
            return pool
        if len(self._speakers) >= _REMEMBERED_SCOPES:
            self._speakers.clear()
        self._speakers[scopes] = known = known.union(new)
        return await self._pool(query, known)

    async def _pool(self, query: Query, speakers: frozenset[str]) -> Pool:
        now = self._clock()
        moment = now if query.as_of_us is None else max(0, min(query.as_of_us, now))
        question = read(query.text, moment, speakers)
        (vector,) = await self._embedder.try_embed([question.text], _MODEL_PATIENCE) or (None,)
        limit = min(max(_SHORTEST_LIST, query.budget // 16) + len(query.exclude), _LONGEST_LIST)
        as_of = FOREVER - 1 if query.as_of_us is None else min(clamped(query.as_of_us), FOREVER - 1)
        terms = (*question.terms, *analysis.terms(" ".join(question.speakers)))
        search = Search(terms, vector, question.dates, query.types, as_of, limit)
        found = Candidates()
        whole = await asyncio.gather(*(self._collect(scope, query, question, search, found) for scope in query.scopes))
        memories = [
            memory
            for _, stored in sorted(found.memories.items())
            if (memory := stored.visible(now, query.as_of_us)) and (not query.types or memory.type in query.types)
        ]
        doubtful = self._latin_only and not analysis.mostly_latin(question.text)
        return Pool(question, memories, found.vector, doubtful, moment, vector is None or not all(whole))

    async def sync(self, scope: Scope) -> None:
        """Call it after a write. In an outage or a long rebuild, it returns and leaves the work to the upkeep."""
        await self._indexer.catch_up(scope, _WRITER_PATIENCE)

    async def erase(self, scope: Scope) -> None:
        """Call it after forgetting anything of a scope. It raises `UnavailableError` unless that has left the index."""
        try:
            await self._indexer.erase(scope)
        finally:
            self.clear_caches()

    def clear_caches(self) -> None:
        self._speakers.clear()
        caches.clear()

    def reindex(self, scopes: Sequence[Scope]) -> AsyncIterator[Progress]:
        return self._indexer.rebuild(scopes)

    async def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A row of unit length for each text."""
        vectors = [vector for vector in await self._embedder.embed(texts) if vector is not None]
        if len(vectors) < len(texts):
            raise InvalidInputError("the embedding model refused a text")
        return np.array(vectors, np.float32)

    async def close(self) -> None:
        await self._indexer.close()

    async def _collect(self, scope: Scope, query: Query, question: Question, search: Search, into: Candidates) -> bool:
        """Whether the index held the whole scope. One that is behind gets a short while to catch up."""
        for last_try in (False, True):
            try:
                hits = await self._index.search(scope.id, search)
            except UnavailableError:
                break
            head = await around_hits(self._record, scope, question, hits, into)
            in_step = (hits.mark.epoch, hits.mark.position) == (head.epoch, head.position)
            if not head.epoch or last_try or (in_step and not self._indexer.embeds_at_once(hits.mark)):
                return hits.mark.embedded == hits.mark.position
            if not await self._indexer.catch_up(scope, _READER_PATIENCE):
                break
        await without_index(self._record, scope, question, query.types, query.as_of_us, into)
        return False


def _answer(query: Query, pool: Pool) -> Found:
    ranking = Ranking(pool)
    text, kept = packing.pack(ranking.for_packing(query.exclude, related_only=query.related_only), query.budget)
    return Found(text, ranking.explain(kept), pool.partial)


def flavour(embedder: Embedder) -> str:
    """What an index was built with."""
    return f"{embedder.model_id} analyser {analysis.VERSION}"
