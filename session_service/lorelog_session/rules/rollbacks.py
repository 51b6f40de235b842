"""Rollbacks, and what they hide."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator

from lorelog.errors import InvalidInputError, NotFoundError
from lorelog.v1.events_pb2 import Event, Rollback
from lorelog_session import tags
from lorelog_session.history import Session, latest


class Hidden:
    """The ranges that rollbacks cover. Nothing that is hidden ever comes back."""

    def __init__(self, rollbacks: Iterable[Event]) -> None:
        """Takes the rollback events, oldest first."""
        self._firsts: list[int] = []
        self._lasts: list[int] = []
        for event in rollbacks:
            self.add(event)

    def add(self, rollback: Event) -> None:
        first = rollback.rollback.to_seq + 1
        while self._lasts and self._lasts[-1] >= first - 1:
            first = min(first, self._firsts.pop())
            self._lasts.pop()
        self._firsts.append(first)
        self._lasts.append(rollback.seq)

    def copy(self) -> "Hidden":
        twin = Hidden(())
        twin._firsts, twin._lasts = self._firsts.copy(), self._lasts.copy()
        return twin

    @property
    def latest(self) -> int:
        """The `seq` of the last rollback, or 0."""
        return self._lasts[-1] if self._lasts else 0

    def __contains__(self, seq: int) -> bool:
        at = bisect_right(self._firsts, seq)
        return at > 0 and seq <= self._lasts[at - 1]

    def gaps(self, after: int, through: int, newest_first: bool) -> Iterator[tuple[int, int]]:
        """The parts of (after, through] that are not hidden, in the same form."""
        places = range(bisect_right(self._lasts, after), bisect_right(self._firsts, through) + 1)
        for at in reversed(places) if newest_first else places:
            low = max(after, self._lasts[at - 1]) if at else after
            high = min(through, self._firsts[at] - 1) if at < len(self._firsts) else through
            if low < high:
                yield low, high


def settle(session: Session, rollback: Rollback) -> None:
    """Turns a checkpoint's name into a `seq`."""
    if rollback.checkpoint:
        tag = tags.checkpoint(rollback.checkpoint)
        if not (checkpoint := latest(session, tag, visible_only=True)):
            why = "it was rolled back" if latest(session, tag) else "none has that name"
            raise NotFoundError(f"cannot roll back to the checkpoint {rollback.checkpoint!r}: {why}")
        rollback.to_seq = checkpoint.seq
    elif rollback.to_seq > session.head:
        raise InvalidInputError(f"cannot roll back to seq {rollback.to_seq}: the head is {session.head}")
