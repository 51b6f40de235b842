"""The `MemoryIndex` interface."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from lorelog_memory.embedding.base import Vector

FOREVER = 2**53 - 1
"""The end of what is still current. It is the largest integer that every store holds exactly."""

K1, B = 1.2, 0.75
"""The constants of BM25."""


class Span(NamedTuple):
    """In microseconds: the first moment, and the first moment after."""

    start: int
    end: int


class Mark(NamedTuple):
    """How much of a scope's changes an index holds. The default is a scope that it has never seen."""

    epoch: str = ""
    position: int = 0
    """Every change up to here can be found by keyword."""
    embedded: int = 0
    """Every change up to here has its vector too."""


@dataclass(frozen=True, slots=True)
class Entry:
    id: str
    terms: Sequence[str]
    vector: Vector | None
    type: int
    current: Span
    """From when it was first said until it was superseded, or FOREVER."""
    said_at: int
    happened: Span
    """What it tells of, or else the moment when it was said."""


@dataclass(frozen=True, slots=True)
class Search:
    terms: Sequence[str] = ()
    vector: Vector | None = None
    dates: Span | None = None
    types: frozenset[int] = frozenset()
    """Empty for all."""
    as_of: int = FOREVER - 1
    """Only what was current at this moment."""
    limit: int = 100
    """The length of each list."""


@dataclass(frozen=True, slots=True)
class Hits:
    """Each list maps ids to scores, best first."""

    mark: Mark = field(default_factory=Mark)
    keyword: dict[str, float] = field(default_factory=dict)
    """BM25, from the statistics of this scope alone."""
    vector: dict[str, float] = field(default_factory=dict)
    """Cosine similarity."""
    dated: dict[str, float] = field(default_factory=dict)
    """What was said or happened within the dates, by cosine similarity, or with 0 if there is no vector to ask with."""


class MemoryIndex(Protocol):
    """One model's vectors and one analyser's terms. In an outage, calls raise `UnavailableError`."""

    async def create(self, scope: str, epoch: str) -> None:
        """Starts a scope at position 0. If another replica has just done so, what that wrote stays."""
        ...

    async def apply(self, scope: str, entries: Sequence[Entry], removed: Sequence[str], mark: Mark) -> None:
        """Adds or replaces entries and removes others. The mark never lands without them.

        A scope that is missing raises `UnavailableError`, so that no late write brings an erased one back.
        """
        ...

    async def search(self, scope: str, search: Search) -> Hits: ...

    async def mark(self, scope: str) -> Mark: ...

    async def marks(self) -> dict[str, Mark]:
        """Every scope that it holds, without waking any."""
        ...

    async def drop(self, scope: str) -> None: ...

    async def scrub(self, scope: str) -> None:
        """Makes what was removed or dropped leave the files, as far as the store allows."""
        ...

    async def maintain(self) -> None:
        """Checks that the store answers, and lets go of idle scopes."""
        ...

    async def close(self) -> None: ...
