"""Collects bounded lists of candidates from the index and the record."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from lorelog.v1.claims_pb2 import MemoryType
from lorelog_memory.index.base import Hits
from lorelog_memory.memory import Memory
from lorelog_memory.recall.question import Question
from lorelog_memory.record.base import Head, MemoryRecord, Selection, Shelf
from lorelog_memory.scope import Scope

_SEEDS = 12
_WINDOW = 2
_LINKS = 20
_WITHOUT_INDEX = 100


@dataclass(frozen=True, slots=True)
class Pool:
    """All that ranking is given. A memory with no similarity in `vector` was below the end of that list."""

    question: Question
    memories: Sequence[Memory]
    vector: Mapping[str, float]
    doubtful_vectors: bool
    """The model hardly knows the query's script."""
    now_us: int
    partial: bool

    def speakers(self) -> set[str]:
        """The subjects whose name opens what they said."""
        opening = {(memory.subject, memory.text[: len(memory.subject) + 1]) for memory in self.memories}
        return {
            subject for subject, start in opening if subject and subject.casefold() == start.rstrip(" :'’").casefold()
        }


@dataclass
class Candidates:
    """What has been collected so far, from any number of scopes."""

    memories: dict[str, Memory] = field(default_factory=dict)
    vector: dict[str, float] = field(default_factory=dict)

    def add(self, memories: Iterable[Memory]) -> None:
        self.memories.update((memory.id, memory) for memory in memories)


async def around_hits(record: MemoryRecord, scope: Scope, question: Question, hits: Hits, into: Candidates) -> Head:
    """Adds the hits as the record has them now, what was said around the best, and what shares an entity with those."""
    fused: dict[str, float] = {}
    for found in (hits.keyword, hits.vector, hits.dated):
        for rank, hit in enumerate(found):
            fused[hit] = fused.get(hit, 0.0) + 1 / (rank + 5)
    seeds = heapq.nlargest(_SEEDS, fused, key=fused.__getitem__)
    gathered = await record.gather(scope, fused, seeds=seeds, window=_WINDOW, entities=question.names, links=_LINKS)
    into.add((*gathered.hits, *gathered.neighbours, *gathered.linked))
    if hits.vector:
        into.vector |= hits.dated | hits.vector
    return gathered.head


async def without_index(
    record: MemoryRecord,
    scope: Scope,
    question: Question,
    types: frozenset[int],
    as_of_us: int | None,
    into: Candidates,
) -> None:
    """Adds the profile, what stands, what was said lately or on the dates asked about, and the query's entities."""
    past, until = as_of_us is not None, 2**63 - 1 if as_of_us is None else as_of_us + 1
    kinds = [MemoryType.ValueType(kind) for kind in types]
    selections = [Selection(shelf, kinds, history=past, said_until_us=until) for shelf in Shelf]
    if question.dates:
        selections.append(Selection(Shelf.ALL, kinds, past, question.dates.start, min(question.dates.end, until)))
    for selection in selections:
        into.add(await record.select(scope, selection, _WITHOUT_INDEX))
    into.add((await record.gather(scope, (), entities=question.names, links=_WITHOUT_INDEX)).linked)
