"""What every part of the memory service works with."""

from collections.abc import Iterable
from dataclasses import dataclass

from lorelog_common.clock import Clock
from lorelog_common.limits import Limits
from lorelog_common.topics import Topics
from lorelog_memory.announcer import Announcer
from lorelog_memory.recall.finder import Finder
from lorelog_memory.record import MemoryRecord
from lorelog_memory.scope import Scope


@dataclass(frozen=True)
class Parts:
    record: MemoryRecord
    finder: Finder
    announcer: Announcer
    topics: Topics
    limits: Limits
    clock: Clock

    async def changed(self, scopes: Iterable[Scope]) -> None:
        """Call it after a write. Once it returns, what was written can be recalled."""
        for scope in scopes:
            self.announcer.wake()
            await self.finder.sync(scope)
