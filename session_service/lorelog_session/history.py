"""What rules may know of a session: its events, found by position or by tag.

A tag is a name under which an event is indexed (tags.py gives them), so that "the latest change of this slot" costs
the same however long the session is. A fork's history includes what it shares with its ancestors.
"""

from collections.abc import Collection, Iterator
from typing import Protocol

from lorelog.v1.events_pb2 import Event
from lorelog_session.status import Status


class History(Protocol):
    @property
    def head(self) -> int: ...

    @property
    def forked_at(self) -> int:
        """Events after this one are the session's own. 0 unless it is a fork."""
        ...

    def hidden(self, seq: int) -> bool:
        """Whether a rollback covers this `seq`. Steps, runs and the service's lifecycle events count all the same."""
        ...

    def event(self, seq: int) -> Event: ...

    def events(
        self,
        *,
        after: int = 0,
        through: int | None = None,
        kinds: Collection[str] = (),
        newest_first: bool = False,
        visible_only: bool = False,
    ) -> Iterator[Event]:
        """Reads lazily, so stopping early is cheap. `kinds` are the names of bodies in Event."""
        ...

    def tagged(
        self, tag: str, *, after: int = 0, through: int | None = None, visible_only: bool = False
    ) -> Iterator[Event]:
        """The events with this tag, newest first, lazily."""
        ...

    def tags(self, prefix: str, *, after: int = 0) -> list[str]:
        """The distinct tags with this prefix on events after `after`, sorted. Its cost grows with their number."""
        ...


class Session(History, Protocol):
    """A history as it stands now, which is what writes are judged against."""

    @property
    def id(self) -> str: ...

    @property
    def status(self) -> Status: ...

    def with_id(self, event_id: str) -> Event | None: ...


def latest(history: History, tag: str, *, visible_only: bool = False) -> Event | None:
    return next(history.tagged(tag, visible_only=visible_only), None)
