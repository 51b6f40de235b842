"""A session's messages, as pages of JSON. Those of a session that is loaded again and again are kept."""

import io
from dataclasses import dataclass, field
from itertools import islice

from lorelog.v1 import session_pb2 as rpc
from lorelog_common.caller import Caller
from lorelog_common.limits import MIB
from lorelog_session.cache import Cache
from lorelog_session.operations.reading import PAGE_BYTES
from lorelog_session.store.log import View
from lorelog_session.transaction import Transaction

_SENT_PAGE_BYTES = MIB // 2
"""Messages that leave the process come in smaller pages, so that a client decodes one while the next is read."""
_KEPT_OF_ONE = 16 * MIB
"""Past this a session's pages are read each time, so that one long session does not push out all the others."""


@dataclass(slots=True)
class _Kept:
    rollback: int
    """The pages hold only until the next one."""
    pages: dict[int, tuple[bytes, int]] = field(default_factory=dict)
    """By the `seq` after which each starts: its array, and the `seq` that it goes through."""
    size: int = 1000


_cache = Cache[_Kept](64 * MIB)


class Load:
    """The messages as they stood when it was made. Each page is read in a transaction of its own."""

    def __init__(self, request: rpc.ReadMessagesRequest, caller: Caller, tx: Transaction) -> None:
        log = tx.open(request, caller, request.known_head)
        self._same = rpc.GetSessionRequest(session_id=log.id, incarnation=log.incarnation)
        self._caller, self._view = caller, log.at(request.at)
        self._after = _start_of_last(self._view, request.last)
        self._room = _SENT_PAGE_BYTES if caller.outside else PAGE_BYTES
        self._tag = f"pages of {self._room}"
        self._kept: _Kept | None = None
        if not request.last and self._view.head == log.head:
            # A first load only leaves a mark, so that an export or a glance keeps nothing.
            kept, rollback = _cache.take(log, self._tag), log.hidden_ranges.latest
            if kept and kept.rollback == rollback:
                self._kept = kept
            kept = self._kept or _Kept(rollback)
            _cache.keep(log, self._tag, kept, kept.size)

    @property
    def done(self) -> bool:
        return self._after >= self._view.head

    def next_page(self, tx: Transaction) -> bytes:
        """A JSON array, or nothing if no message is left."""
        log, view, kept, start = tx.open(self._same, self._caller), self._view, self._kept, self._after
        known, through = kept.pages.get(start, (b"", start)) if kept else (b"", start)
        if through > view.head:  # a later load has added to it
            kept, known, through = None, b"", start
        if through == view.head or len(known) >= self._room:
            self._after = through
            return known
        page, self._after = _extended(known, view, through, self._room)
        if kept and kept.size < _KEPT_OF_ONE:
            kept.pages[start] = page, self._after
            kept.size += len(page) - len(known)
            _cache.keep(log, self._tag, kept, kept.size)
        return page


def _start_of_last(view: View, count: int) -> int:
    """The `seq` after which the last so many messages come."""
    newest_first = view.rows("seq", 0, None, ["message"], True, True)
    return int(next(islice(newest_first, count, None), (0,))[0]) if count else 0


def _extended(page: bytes, view: View, after: int, room: int) -> tuple[bytes, int]:
    """The page with the next messages, and where to go on from: the head once there are no more."""
    array = io.BytesIO()  # a buffer is twice as fast as joining a list
    write, before = array.write, b"," if page else b"["
    room -= write(memoryview(page)[:-1])
    for seq, json in view.rows("seq, json", after, None, ["message"], False, True):
        write(before)
        before = b","
        if (room := room - write(json)) <= 0:
            after = seq
            break
    else:
        after = view.head
    if array.tell():
        write(b"]")
    return array.getvalue(), after
