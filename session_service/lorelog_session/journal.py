"""Where a commit becomes durable."""

import sqlite3
from collections.abc import Sequence
from typing import Protocol

from lorelog.v1.events_pb2 import Event
from lorelog_common import sqlite
from lorelog_session.store.log import Log
from lorelog_session.store.store import Changes

Call = Sequence[tuple[Log, Event]]
"""The events of one call, which land together or not at all."""


class Journal(Protocol):
    @property
    def origin(self) -> int:
        """Stored with each event that this journal writes."""
        ...

    async def write(self, changes: Changes, calls: Sequence[Call]) -> None:
        """Makes a transaction durable, just before the store commits it. If this raises, the store rolls back."""
        ...

    async def confirm(self) -> None:
        """Returns once the store is known to hold all that was acknowledged before this call."""
        ...

    async def scrub(self) -> int:
        """Sees to the bytes of what was erased. Returns the microseconds within which they are gone."""
        ...


class SqliteJournal:
    """The store's own synced commit is the journal, so there is little left to do."""

    origin = 0

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    async def write(self, changes: Changes, calls: Sequence[Call]) -> None:
        pass

    async def confirm(self) -> None:
        pass

    async def scrub(self) -> int:
        sqlite.scrub(self._db)
        return 0
