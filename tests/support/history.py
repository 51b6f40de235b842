"""Checks what clients saw during faults against the sessions as they ended up. It knows nothing of the back end.

    history = History()
    await history.open(call, sessions)
    await asyncio.gather(history.write(call, sessions, stop), history.read(call, sessions, stop), faults())
    assert await history.violations(call) == []

`call(request, ReplyClass, timeout)` sends one request once, to any replica.
"""

import asyncio
import itertools
import json
import random
import time
from collections import Counter, defaultdict
from dataclasses import dataclass

from lorelog.errors import UnavailableError
from lorelog.v1 import events_pb2 as pb
from lorelog.v1 import session_pb2 as rpc


@dataclass
class Append:
    session: str
    ids: list[str]
    began: float
    ended: float | None = None
    """When it was acknowledged. None if its outcome is unknown."""
    seq: int = 0


@dataclass
class Read:
    session: str
    began: float
    head: int
    seen: list[tuple[int, str]]
    """The `seq` and id of some events."""


async def persist(call, request, reply, timeout=5.0):
    """Retries until there is an answer."""
    while True:
        try:
            return await call(request, reply, timeout)
        except UnavailableError:
            await asyncio.sleep(0.05)


async def all_events(call, session):
    events, more = [], True
    while more:
        request = rpc.ReadEventsRequest(session_id=session, after=events[-1].seq if events else 0)
        page = await persist(call, request, rpc.ReadEventsResponse, 30)
        events += page.events
        more = page.more
    return events


def message(event_id):
    return pb.Event(id=event_id, json=json.dumps({"role": "user", "content": event_id}).encode(), message=pb.Message())


class History:
    def __init__(self, seed=0):
        self.appends, self.reads = [], []
        self._random, self._numbers = random.Random(seed), itertools.count()

    @property
    def acknowledged(self):
        return sum(append.ended is not None for append in self.appends)

    async def open(self, call, sessions):
        for session in sessions:
            await persist(call, rpc.OpenSessionRequest(session_id=session), rpc.OpenSessionResponse)

    async def append(self, call, session, *, events=1, attempts=1, timeout=5.0):
        """Records one call, which is retried with the same ids. Returns whether it was acknowledged."""
        number = next(self._numbers)
        append = Append(session, [f"{number}.{part}" for part in range(events)], time.monotonic())
        self.appends.append(append)
        request = rpc.AppendRequest(session_id=session, events=map(message, append.ids))
        for _ in range(attempts):
            try:
                append.seq = (await call(request, rpc.AppendResponse, timeout)).seq
            except UnavailableError:
                await asyncio.sleep(0.05)
            else:
                append.ended = time.monotonic()
                return True
        return False

    async def look(self, call, session, *, timeout=5.0):
        """Records one read. It sends no `known_head`, so that the service alone must keep it fresh."""
        began = time.monotonic()
        request = rpc.ReadEventsRequest(session_id=session, newest_first=True, limit=5)
        try:
            page = await call(request, rpc.ReadEventsResponse, timeout)
        except UnavailableError:
            return False
        self.reads.append(Read(session, began, page.head, [(event.seq, event.id) for event in page.events]))
        return True

    async def write(self, call, sessions, stop, *, pause=0.01):
        """Some calls are given up after one try, as by a client that dies."""
        while not stop.is_set():
            events, attempts = self._random.choice([1, 1, 3]), self._random.choice([1, 1000, 1000])
            await self.append(call, self._random.choice(sessions), events=events, attempts=attempts)
            await asyncio.sleep(pause)

    async def read(self, call, sessions, stop, *, pause=0.02):
        while not stop.is_set():
            await self.look(call, self._random.choice(sessions))
            await asyncio.sleep(pause)

    async def violations(self, call):
        sessions = {each.session for each in [*self.appends, *self.reads]}
        return self.check({session: await all_events(call, session) for session in sessions})

    def check(self, logs):
        """What is wrong, given each session's events."""
        appends, reads = defaultdict(list), defaultdict(list)
        for append in self.appends:
            appends[append.session].append(append)
        for read in self.reads:
            reads[read.session].append(read)
        return [
            f"{session}: {violation}"
            for session, events in logs.items()
            for violation in _check(events, appends[session], reads[session])
        ]


def _check(events, appends, reads):
    if [event.seq for event in events] != [*range(1, len(events) + 1)]:
        yield "seq is not dense"
    if any(earlier.time_us > later.time_us for earlier, later in itertools.pairwise(events)):
        yield "time went backwards"
    messages = [event for event in events if event.HasField("message")]
    where = {event.id: event.seq for event in messages}
    yield from (f"{name} is doubled" for name, count in Counter(e.id for e in messages).items() if count > 1)
    yield from (f"{event.id} was changed" for event in messages if event.json != message(event.id).json)
    yield from (f"{name} was never sent" for name in where.keys() - {name for a in appends for name in a.ids})

    for append in appends:
        places = [where.get(name) for name in append.ids]
        if append.ended is not None and places[-1] != append.seq:
            yield f"{append.ids[-1]} was acknowledged at {append.seq} and is " + (
                f"at {places[-1]}" if places[-1] else "lost"
            )
        if any(places) and (None in places or places != [*range(places[0], places[0] + len(places))]):
            yield f"the call {append.ids} was torn: {places}"

    # Whatever began after an acknowledgement must come after it, or see it.
    acknowledged = [append for append in appends if append.ended is not None]
    moments = [(append.ended, "ended", append) for append in acknowledged]
    moments += [(append.began, "began", append) for append in acknowledged]
    moments += [(read.began, "read", read) for read in reads]
    highest = 0
    for _, what, call in sorted(moments, key=lambda moment: moment[:2]):
        if what == "ended":
            highest = max(highest, call.seq)
        elif what == "began" and call.seq <= highest:
            yield f"{call.ids[-1]} was reordered: it is at {call.seq}, and began after {highest} was acknowledged"
        elif what == "read" and call.head < highest:
            yield f"a stale read gave the head {call.head} after {highest} was acknowledged"

    final = {(event.seq, event.id) for event in events}
    yield from (
        f"a read showed {seen}, which did not last" for read in reads for seen in read.seen if seen not in final
    )
