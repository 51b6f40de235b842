"""Reading one session's events from the store."""

import heapq
from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from typing import Any

from lorelog.errors import InvalidInputError, NotFoundError
from lorelog.v1.events_pb2 import Created, Event
from lorelog_session import tags
from lorelog_session.kinds import HIDEABLE, NUMBERS, kind_of
from lorelog_session.rules.rollbacks import Hidden
from lorelog_session.status import Status
from lorelog_session.store.cursors import Cursors

Segment = tuple[int, int, int]
"""A session's key, and the events (after, through] that it holds of a history."""

FOREVER = (1 << 63) - 1
_AFTER_ANY_TEXT = chr(0x10FFFF) * 2


def decode(meta: bytes, json: bytes | None) -> Event:
    event = Event.FromString(meta)
    if json:
        event.json = json
    return event


class View:
    """A `History`: a session as it stood at `head`."""

    def __init__(self, db: Cursors, lineage: Sequence[Segment], head: int) -> None:
        self._db, self.lineage, self.head = db, lineage, head
        self.key, self.forked_at, _ = lineage[-1]
        self._hidden: Hidden | None = None

    @property
    def hidden_ranges(self) -> Hidden:
        if self._hidden is None:
            self._hidden = Hidden(reversed([*self.tagged(tags.ROLLBACK)]))
        return self._hidden

    def hidden(self, seq: int) -> bool:
        return seq in self.hidden_ranges

    def is_visible(self, event: Event) -> bool:
        return event.seq not in self.hidden_ranges or kind_of(event) not in HIDEABLE

    def event(self, seq: int) -> Event:
        for key, after, through in self.lineage:
            if after < seq <= min(through, self.head):
                query = "SELECT meta, json FROM events WHERE session = ? AND seq = ?"
                return decode(*self._db.one(query, (key, seq)))
        raise NotFoundError(f"there is no event {seq}: the head is {self.head}")

    def events(
        self,
        *,
        after: int = 0,
        through: int | None = None,
        kinds: Collection[str] = (),
        newest_first: bool = False,
        visible_only: bool = False,
    ) -> Iterator[Event]:
        skip_hidden = visible_only and bool(kinds) and HIDEABLE.issuperset(kinds)
        for meta, json in self.rows("meta, json", after, through, kinds, newest_first, skip_hidden):
            event = decode(meta, json)
            if skip_hidden or not visible_only or self.is_visible(event):
                yield event

    def rows(
        self,
        columns: str,
        after: int,
        through: int | None,
        kinds: Collection[str],
        newest_first: bool,
        skip_hidden: bool,
    ) -> Iterator[Any]:
        if unknown := set(kinds) - NUMBERS.keys():
            raise InvalidInputError(f"{min(unknown)!r} is not a kind of event. They are: {', '.join(NUMBERS)}")
        of_kinds = f"AND kind IN ({', '.join(str(NUMBERS[kind]) for kind in kinds)})" if kinds else ""
        query = f"""SELECT {columns} FROM events WHERE session = ? AND seq > ? AND seq <= ? {of_kinds}
            ORDER BY seq {"DESC" if newest_first else ""}"""
        return chain.from_iterable(
            self._db.each(query, (key, *span))
            for key, low, high in self._segments(after, through, newest_first)
            for span in (self.hidden_ranges.gaps(low, high, newest_first) if skip_hidden else [(low, high)])
        )

    def tagged(
        self, tag: str, *, after: int = 0, through: int | None = None, visible_only: bool = False
    ) -> Iterator[Event]:
        query = "SELECT seq FROM tags WHERE session = ? AND tag = ? AND seq > ? AND seq <= ? ORDER BY seq DESC"
        for key, low, high in self._segments(after, through, True):
            for (seq,) in self._db.each(query, (key, tag, low, high)):
                event = self.event(seq)
                if not visible_only or self.is_visible(event):
                    yield event

    def tagged_seqs(self, tag: str, after: int, through: int, *, prefix: bool, newest_first: bool) -> Iterator[int]:
        """The events with this tag, or with one that starts so."""
        match = "tag >= :tag AND tag < :tag || :end" if prefix else "tag = :tag"
        query = f"""SELECT seq FROM tags WHERE session = :key AND {match} AND seq > :low AND seq <= :high
            ORDER BY seq {"DESC" if newest_first else ""}"""
        for key, low, high in self._segments(after, through, newest_first):
            values = {"key": key, "tag": tag, "end": _AFTER_ANY_TEXT, "low": low, "high": high}
            yield from (seq for (seq,) in self._db.each(query, values))

    def tags(self, prefix: str, *, after: int = 0) -> list[str]:
        found = (self._tags_in(segment, prefix) for segment in self._segments(after, None, False))
        return [*dict.fromkeys(heapq.merge(*found))]

    def _tags_in(self, segment: Segment, prefix: str) -> list[str]:
        # Hops from each tag to the next, instead of reading every event that has one.
        query = """
            WITH RECURSIVE names(tag) AS (
                SELECT min(tag) FROM tags WHERE session = :key AND tag >= :prefix AND tag < :end
                UNION ALL
                SELECT (SELECT min(tag) FROM tags WHERE session = :key AND tag > names.tag AND tag < :end)
                FROM names WHERE tag IS NOT NULL)
            SELECT tag FROM names WHERE EXISTS (
                SELECT 1 FROM tags WHERE session = :key AND tag = names.tag AND seq > :low AND seq <= :high)"""
        key, low, high = segment
        values = {"key": key, "prefix": prefix, "end": prefix + _AFTER_ANY_TEXT, "low": low, "high": high}
        return [tag for (tag,) in self._db.each(query, values)]

    def _segments(self, after: int, through: int | None, newest_first: bool) -> Iterator[Segment]:
        through = self.head if through is None else min(through, self.head)
        for key, low, high in reversed(self.lineage) if newest_first else self.lineage:
            low, high = max(low, after), min(high, through)
            if low < high:
                yield key, low, high


class Log(View):
    """A `Session`: a view that follows the head. Only the `Store` changes it."""

    def __init__(
        self, db: Cursors, lineage: Sequence[Segment], names: tuple[str, str, str, str], status: Status
    ) -> None:
        super().__init__(db, lineage, status.head)
        self.tenant, self.id, self.incarnation, self.user = names
        self.status = status
        self.due_us: int | None = None
        self._lent = False
        """A view shares `_hidden`, and must not see later rollbacks."""

    def advance(self, event: Event, kind: str) -> bool:
        """Follows an event that has been stored. Returns whether the status must be saved."""
        self.head = event.seq
        if kind == "rollback" and self._hidden is not None:
            if self._lent:
                self._hidden, self._lent = self._hidden.copy(), False
            self._hidden.add(event)
        return self.status.apply(event, kind)

    def at(self, seq: int) -> View:
        """The session as it stood at `seq`. 0 means now."""
        if seq > self.head:
            raise InvalidInputError(f"there is no event {seq}: the head is {self.head}")
        view = View(self._db, self.lineage, seq or self.head)
        if view.head == self.head or next(self.tagged(tags.ROLLBACK, after=view.head), None) is None:
            view._hidden, self._lent = self.hidden_ranges, True
        return view

    def with_id(self, event_id: str) -> Event | None:
        for key, _, through in self.lineage:
            query = "SELECT meta, json FROM events WHERE id = ? AND session = ? AND seq <= ?"
            if row := self._db.one(query, (event_id, key, through)):
                return decode(*row)
        return None

    @property
    def first_event(self) -> Event:
        """Its own `created` event."""
        return self.event(self.forked_at + 1)

    @property
    def created(self) -> Created:
        return self.first_event.created
