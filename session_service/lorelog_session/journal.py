"""Where a commit becomes durable."""

import asyncio
from typing import Protocol

from lorelog_session.store.store import Changes, Store


class Journal(Protocol):
    @property
    def origin(self) -> int:
        """Stored with each event that this journal writes."""
        ...

    def prepare(self) -> None:
        """Comes before each use of the store. Raises `UnavailableError` if the store can no longer be relied on."""
        ...

    async def write(self, changes: Changes) -> None:
        """Makes a transaction durable, just before the store commits it. If this raises, the store rolls back.

        `LimitError` means that it is too large, and that none of it was written.
        """
        ...

    def uncommitted(self) -> bool:
        """The store failed to commit what `write` accepted. Returns whether that is durable all the same."""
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

    def __init__(self, store: Store) -> None:
        self._store = store

    def prepare(self) -> None:
        pass

    async def write(self, changes: Changes) -> None:
        pass

    def uncommitted(self) -> bool:
        return False

    async def confirm(self) -> None:
        pass

    async def scrub(self) -> int:
        await asyncio.to_thread(self._store.scrub)
        return 0
