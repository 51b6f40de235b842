"""The interface of the record. It stores and finds; every rule lives in `lorelog_memory.rules`.

Each method raises `UnavailableError` while the store cannot be reached or written.
"""

from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple, Protocol, TypeVar

import msgspec

from lorelog.v1.changes_pb2 import ChangeKind
from lorelog.v1.claims_pb2 import Evidence, Mark, MemoryType
from lorelog_memory.memory import Memory, unpack
from lorelog_memory.scope import Scope

T = TypeVar("T")

HUB = 1000
"""The graph step skips an entity that more memories than this mention: it tells little, and is slow to cross."""
NEIGHBOURS = 32
"""At most so many are read around one seed, the nearest first."""
PAGE_BYTES = 2 << 20
AFTER_ALL = "~"
"""Sorts after every character of an id or path."""


class Change(NamedTuple):
    kind: ChangeKind.ValueType
    memory_id: str
    """Empty with SCOPE_FORGOTTEN, at which point the scope held no memory."""


class Revision(NamedTuple):
    """An entry of the outbox: what one write changed, with no text. Each change has the next position."""

    first: int
    changes: list[Change]

    @staticmethod
    def pack(changes: Sequence[Change]) -> bytes:
        return msgspec.msgpack.encode(changes)

    @classmethod
    def unpack(cls, first: int, data: bytes) -> "Revision":
        return cls(first, [Change(*pair) for pair in msgspec.msgpack.decode(data)])


@dataclass(frozen=True)
class Head:
    """Where a scope stands."""

    scope: Scope
    epoch: str = ""
    """Random. It is empty before the first write and once the user is forgotten, and then starts anew."""
    position: int = 0
    """The number of changes so far. It never goes back."""
    indexed: int = 0
    memories: int = 0
    """Superseded ones too."""

    @classmethod
    def of(cls, row: Sequence[Any]) -> "Head":
        """From the tenant, the scope's ref and name, and the other fields in order."""
        return cls(Scope(*row[:3]), *row[3:])


@dataclass
class Changes:
    head: Head
    position: int
    """Everything up to here is covered."""
    memories: list[Memory]
    """As they are now, superseded ones too."""
    removed: list[str]

    @classmethod
    def of(cls, head: Head, rows: Iterable[Sequence[Any]], limit: int) -> "Changes":
        """From rows of position, id, and the packed memory or None."""
        page = sorted(rows, key=lambda row: row[0])[:limit]
        position = page[-1][0] if len(page) == limit else head.position
        return cls(head, position, [unpack(row[2]) for row in page if row[2]], [row[1] for row in page if not row[2]])


class Shelf(StrEnum):
    """Each has an index of its own, so reading one does not cost more as the others grow."""

    ALL = "said"
    PERMANENT = "permanent"
    STANDING = "standing"
    PROFILE = "profile"


@dataclass(frozen=True)
class Selection:
    shelf: Shelf = Shelf.ALL
    types: Collection[MemoryType.ValueType] = ()
    """Empty means all."""
    history: bool = False
    """Superseded ones too."""
    said_from_us: int = -(2**63)
    said_until_us: int = 2**63 - 1
    """Bounds on when it was last said. The end is left out."""


@dataclass
class Gathered:
    """No memory is in two of the lists. Any may be superseded or expired: see `Memory.visible`."""

    head: Head
    hits: list[Memory]
    neighbours: list[Memory]
    linked: list[Memory]

    @classmethod
    def of(cls, head: Head, hits: Iterable[bytes], neighbours: Iterable[bytes], linked: Iterable[bytes]) -> "Gathered":
        """From packed memories, which may repeat."""
        lists: list[list[Memory]] = []
        seen: set[bytes] = set()
        for packed in (hits, neighbours, linked):
            fresh = [data for data in dict.fromkeys(packed) if data not in seen]
            seen.update(fresh)
            lists.append([unpack(data) for data in fresh])
        return cls(head, *lists)


@dataclass
class Edit:
    """One write to a scope. Each memory that it stores or removes has one change."""

    evidence: list[Evidence] = field(default_factory=list)
    dropped_evidence: list[str] = field(default_factory=list)
    """The id of each that is overwritten or deleted."""
    memories: list[Memory] = field(default_factory=list)
    replaced: list[Memory] = field(default_factory=list)
    """The stored form of each memory that is overwritten or deleted."""
    marks: list[Mark] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    forgotten: bool = False
    """The scope is empty now: drop its name, its epoch and the notes of what was removed."""

    def positions(self, last: int) -> dict[str, int]:
        """The position of each memory's change, given the scope's position before."""
        return {change.memory_id: n for n, change in enumerate(self.changes, last + 1)}

    def removed(self) -> list[str]:
        kept = {memory.id for memory in self.memories}
        return [memory.id for memory in self.replaced if memory.id not in kept]

    def growth(self) -> int:
        return len(self.memories) - len(self.replaced)


class Value(NamedTuple):
    """A value of the store. `path` is ASCII, and begins with its tenant."""

    path: str
    json: bytes
    user: str = ""
    owner: str = ""
    """The id of the user's scope."""
    created_us: int = 0
    updated_us: int = 0
    expires_us: int = 0


class Transaction(Protocol):
    """It sees its own writes. Lock a scope before reading or saving it: a user's first, then agents' in order."""

    async def lock(self, scope: Scope) -> None:
        """Creates the scope if need be."""
        ...

    async def marks(self, scope: Scope, origins: Collection[str]) -> list[Mark]: ...

    async def evidence(self, scope: Scope, prefixes: Collection[str]) -> list[Evidence]:
        """That whose id begins with one of these, none of which begins with another."""
        ...

    async def evidence_from(self, scope: Scope, origins: Collection[str]) -> list[Evidence]: ...

    async def scan_evidence(self, scope: Scope, limit: int, after: str = "") -> list[Evidence]: ...

    async def memories(self, scope: Scope, prefixes: Collection[str]) -> list[Memory]: ...

    async def head(self, scope: Scope) -> Head: ...

    async def save(self, scope: Scope, edit: Edit) -> None:
        """With its first memory, a scope takes its name and an epoch."""
        ...


class MemoryRecord(Protocol):
    async def write(self, work: Callable[[Transaction], Awaitable[T]]) -> T:
        """Runs `work` in a transaction, perhaps more than once, and returns when that is durable."""
        ...

    # Memories

    async def get(self, scope: Scope, ids: Collection[str]) -> list[Memory]:
        """Those that exist, in no order."""
        ...

    async def select(self, scope: Scope, selection: Selection, limit: int, before: str = "") -> list[Memory]:
        """The most recently said first. `before` is the `order` of the last one of the page before."""
        ...

    async def gather(
        self,
        scope: Scope,
        ids: Collection[str],
        *,
        seeds: Collection[str] = (),
        window: int = 0,
        entities: Collection[str] = (),
        links: int = 0,
    ) -> Gathered:
        """One read for recall: the memories `ids`, and what lies around `seeds`, which are the best of those.

        Neighbours were last said in the same session as a seed, within `window` events of it. Linked memories are the
        `links` most recently said ones that mention one of `entities` (names) or an entity of a seed, hubs aside.
        """
        ...

    async def mentioning(self, scope: Scope, entity: str, limit: int) -> list[Memory]:
        """The most recently said memories that mention an entity, even a hub."""
        ...

    async def predecessors(self, scope: Scope, ids: Collection[str], limit: int) -> list[Memory]:
        """The most recently said memories that these superseded."""
        ...

    async def due(
        self, now_us: int, said_before: Mapping[MemoryType.ValueType, int], limit: int
    ) -> list[tuple[Scope, str]]:
        """Memories of any tenant that have expired, or are not pinned and were last said before their type's time."""
        ...

    # Evidence and marks, in the order of their ids

    async def scan_evidence(self, scope: Scope, limit: int, after: str = "") -> list[Evidence]: ...

    async def scan_marks(self, scope: Scope, limit: int, after: str = "") -> list[Mark]: ...

    async def mark(self, scope: Scope, origin: str) -> Mark | None: ...

    async def family(self, tenant: str, family: str) -> list[Mark]:
        """The marks of a session and its forks, whichever users they belong to."""
        ...

    # For an index, which follows each scope by position

    async def changes(self, scope: Scope, after: int, limit: int) -> Changes:
        """Up to `limit` memories whose latest change came after a position, in that order."""
        ...

    async def heads(self, limit: int, after: str = "", tenant: str | None = None) -> list[Head]:
        """In the order of `Scope.id`, which `after` is."""
        ...

    async def unindexed(self, limit: int) -> list[Head]: ...

    async def mark_indexed(self, scope: Scope, position: int) -> None:
        """Never goes back."""
        ...

    # The outbox of the changes topic

    async def unpublished(self, limit: int) -> list[Scope]: ...

    async def revisions(self, scope: Scope, limit: int) -> list[Revision]:
        """The oldest first."""
        ...

    async def drop_revisions(self, scope: Scope, through: int) -> None: ...

    # The store

    async def values(self, paths: Collection[str]) -> list[Value]: ...

    async def scan_values(self, prefix: str, limit: int, after: str = "", owner: str | None = None) -> list[Value]:
        """In the order of their paths. It may stop short of `limit` to bound the bytes: only no value means the end."""
        ...

    async def change_values(self, paths: Collection[str], change: Callable[[list[Value]], Sequence[Value]]) -> None:
        """Atomically gives `change` the values at these paths and stores its answer. Empty JSON deletes."""
        ...

    async def drop_values(self, owner: str, limit: int) -> int:
        """Deletes some of a user's values, and says how many."""
        ...

    async def expire_values(self, now_us: int, limit: int) -> int: ...

    async def scrub(self) -> None:
        """Removes what it can of deleted content from its files."""
        ...

    def ready(self) -> bool: ...
