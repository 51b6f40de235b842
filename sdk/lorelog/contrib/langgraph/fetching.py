"""Reading as little of a thread's session as will do."""

from bisect import bisect_right
from collections.abc import Callable, Collection
from operator import attrgetter

from lorelog import aio, exactjson
from lorelog.contrib.common import each
from lorelog.contrib.langgraph import layout
from lorelog.contrib.langgraph.contents import Contents, NotReadError
from lorelog.contrib.langgraph.history import History
from lorelog.contrib.langgraph.layout import BEGINNING, Mark
from lorelog.errors import LorelogError
from lorelog.events import Event
from lorelog.v1.events_pb2 import FrameworkData
from lorelog.v1.session_pb2 import ReadEventsRequest

_NEAR = 64
"""Reading so many messages that are not needed costs about as much as another call."""
_MARKS_AT_FIRST = 16


async def last_segment(session: aio.Session) -> History:
    return await catch_up(session, History(await _last_mark(session, 0)))


async def catch_up(session: aio.Session, history: History) -> History:
    async for event in session.events(history.head):
        history.apply(event)
    return history


async def supply(session: aio.Session, history: History, lack: NotReadError) -> History:
    """Reads what a look-up lacked. Gives the history to try it on next, which may be this one."""
    if history.is_whole:
        raise _damaged(session)
    if lack.messages:
        await _read_messages(session, history, lack.messages)
    elif lack.holders:
        await each(lambda holder: _read_holder(session, history, holder), lack.holders)
    elif lack.namespace and not history.start.unkeyed and not await _has_run(session, history, lack.namespace):
        history.whole_namespaces.add(lack.namespace)
    else:
        start = BEGINNING if lack.everything else await _further_back(session, history)
        return await catch_up(session, History(start, history.contents))
    return history


async def _has_run(session: aio.Session, history: History, namespace: str) -> bool:
    return bool(await _with_key(session, layout.key_of(namespace), history.start.seq, 1))


async def _further_back(session: aio.Session, history: History) -> Mark:
    """The history is folded anew from there, so it grows by a factor to keep the whole cost linear."""
    through = history.start.seq - 3 * (history.head - history.start.seq) - 1
    return await _last_mark(session, through) if through > 0 else BEGINNING


async def _last_mark(session: aio.Session, through: int) -> Mark:
    marks = await _with_key(session, layout.MARK, through, 1)
    return Mark.read(marks[0]) if marks else BEGINNING


async def _read_messages(session: aio.Session, history: History, numbers: Collection[int]) -> None:
    spans: list[list[int]] = []
    for number in sorted(numbers):
        if spans and number - spans[-1][1] <= _NEAR:
            spans[-1][1] = number
        else:
            spans.append([number, number])
    place, marks = attrgetter("messages"), [BEGINNING]
    if far := [first for first, _ in spans if first > _NEAR]:
        marks += await _marks_around(session, history.start, place, far[0], far[-1])

    async def read(span: list[int]) -> None:
        mark = marks[bisect_right(marks, span[0], key=place) - 1]
        events = await session.events(mark.seq, kinds="message", limit=span[1] + 1 - mark.messages)
        if mark.messages + len(events) <= span[1]:
            raise _damaged(session)
        for number, event in enumerate(events, mark.messages):
            if number in numbers:  # the others may have been rolled back before the history's start
                history.contents.add_message(number, event.raw.json, event.seq)

    await each(read, spans)


async def _read_holder(session: aio.Session, history: History, holder: int) -> None:
    place = attrgetter("records")
    marks = await _marks_around(session, history.start, place, holder, holder)
    at = bisect_right(marks, holder, key=place)
    segment = History(marks[at - 1], Contents())
    for event in await session.events(segment.head, through=marks[at].seq, kinds="framework"):
        segment.apply(event)
    values = history.contents.values[holder] = segment.contents.values[holder]
    history.contents.size += len(exactjson.dumps(values))


async def _marks_around(
    session: aio.Session, end: Mark, place: Callable[[Mark], int], low: int, high: int
) -> list[Mark]:
    """Consecutive marks from `low` or before to after `high`, sought from whichever end of the thread is nearer."""
    backwards, count = place(end) - low <= high, _MARKS_AT_FIRST
    while True:
        page = await _with_key(session, layout.MARK, end.seq - 1, count, newest_first=backwards)
        marks, is_all = sorted(map(Mark.read, page), key=attrgetter("seq")), len(page) < count
        marks = [BEGINNING] * (is_all or not backwards) + marks + [end] * (is_all or backwards)
        if is_all or (place(marks[0]) <= low and high < place(marks[-1])):
            return marks
        count *= 4


async def _with_key(
    session: aio.Session, key: str, through: int, limit: int, *, newest_first: bool = True
) -> list[Event]:
    sought = FrameworkData(framework=layout.FRAMEWORK, key=key)
    return await session.select(ReadEventsRequest(with_key=sought, through=through, newest_first=newest_first), limit)


def _damaged(session: aio.Session) -> LorelogError:
    return LorelogError(f"a checkpoint of the thread {session.id!r} refers to something that its session lacks")
