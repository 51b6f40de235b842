"""The loop's one step: from a hand-off to its `compacted` event.

The session service resends a hand-off until that event is there. So an attempt that meets an outage is just dropped,
and nothing here has to survive a crash. Nobody resends a dead letter's replay, so in an outage the letter is put back.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass, field

from google.protobuf.message import DecodeError

from lorelog import tracing
from lorelog.errors import CompactionFailedError, LorelogError, NotFoundError, UnavailableError
from lorelog.times import SECOND
from lorelog.transport import Transport
from lorelog.v1 import memory_pb2, session_pb2
from lorelog.v1.events_pb2 import COMPACTION_OUTCOME_DONE, COMPACTION_OUTCOME_FAILED, Compacted, Event
from lorelog.v1.topics_pb2 import DeadLetter, HandOffRecord
from lorelog_common import metrics
from lorelog_common.component import Environment
from lorelog_common.limits import Limits
from lorelog_common.logs import get_logger
from lorelog_common.topics import Record, TopicName
from lorelog_common.topics.base import REPLAY_HEADER
from lorelog_compactor import compaction, evaluators, observing, transcript
from lorelog_compactor.extraction import Extraction, cause
from lorelog_compactor.transcript import Entry

log = get_logger(__name__)

CALL_SECONDS = 30.0
ASK_SECONDS = 2.0
"""For a question to memory that the work can do without."""
APPLY_SECONDS = 60
RESEND_APPLY_SECONDS = 3
"""How long a resent hand-off waits for the record that went out before, rather than extract it again."""
LOOK_BACK = 1000
"""How many events before the range are read, for the evaluators and as context."""

_REMEMBERED = 10_000

_Key = tuple[str, str, int]


@dataclass(slots=True)
class _Queue:
    """One session's hand-offs with their headers, by the first `seq` of each."""

    jobs: dict[int, tuple[HandOffRecord, Mapping[str, str]]] = field(default_factory=dict)
    ended: asyncio.Event = field(default_factory=asyncio.Event)


class Worker:
    def __init__(self, env: Environment, extraction: Extraction) -> None:
        self._env = env
        self._extraction = extraction
        self._max_bytes = env.settings(Limits).max_call_bytes // 2
        self._queues: dict[tuple[str, str], _Queue] = {}
        self._published: OrderedDict[_Key, int] = OrderedDict()
        """Ranges whose record has gone out, each with the time before which a failure in memory is an old one."""

    async def handle(self, record: Record) -> None:
        try:
            job = HandOffRecord.FromString(record.value)
        except DecodeError:
            log.error("skipped a hand-off that cannot be read")
            return
        # A session takes one place, however many ranges it has and however often they are resent.
        session = job.tenant, job.incarnation
        while REPLAY_HEADER in record.headers and session in self._queues:
            await self._queues[session].ended.wait()  # It stays in the topic until it is done, in case of a crash.
        busy = session in self._queues
        jobs = self._queues.setdefault(session, _Queue()).jobs
        jobs.setdefault(job.hand_off.range.first, (job, record.headers))
        if busy:
            return
        try:
            while jobs:
                first = next(iter(jobs))
                await self._attempt(*jobs[first])
                del jobs[first]
        finally:
            self._queues.pop(session).ended.set()

    async def _attempt(self, job: HandOffRecord, headers: Mapping[str, str]) -> None:
        replay = REPLAY_HEADER in headers
        try:
            with observing.attempt(job, headers.get(tracing.PARENT)):
                await self._answer(job, self._env.peers.acting(tenant=job.tenant), replay)
        except NotFoundError:
            self._published.pop(_key(job), None)  # The session is gone.
        except LorelogError as error:
            if replay:
                await self._give_up(job, str(error))
                return
            metrics.COMPACTIONS.add("retry")
            log.warning("compaction will be tried again", session=job.session_id, cause=str(error))

    async def _answer(self, job: HandOffRecord, peers: Transport, replay: bool) -> None:
        session = await _describe(job, peers)
        if not session.pending_hand_offs and not (replay and session.failed_hand_offs):
            return
        answer = Compacted(range=job.hand_off.range, outcome=COMPACTION_OUTCOME_DONE)
        try:
            entries, whole = await _read(job, peers)
            hosts = [session.created.agent, await _first_runner(job, peers) if any(e.in_run for e in entries) else ""]
            entries = transcript.without_agents(entries, hosts)
            answer.scores.CopyFrom(await asyncio.to_thread(evaluators.score, entries, whole=whole))
            if session.created.user and session.created.remember:
                applied = await self._remember(job, peers, session, entries)
                answer.outcome, answer.claims, answer.error = applied.outcome, applied.claims, applied.error
        except Exception as error:
            if isinstance(error, LorelogError) and not isinstance(error, CompactionFailedError):
                raise  # The trouble is with a service, a topic or the model, and says nothing about this range.
            answer.outcome, answer.error = COMPACTION_OUTCOME_FAILED, cause(error)
            await self._give_up(job, answer.error)
        await _append(job, peers, answer)
        observing.answered(job, session.created.agent, answer, self._env.clock())
        self._published.pop(_key(job), None)

    async def _remember(
        self, job: HandOffRecord, peers: Transport, session: session_pb2.SessionInfo, entries: list[Entry]
    ) -> memory_pb2.AwaitRangeResponse:
        user, first = session.created.user, job.hand_off.range.first
        resent, since_us = _key(job) in self._published, self._published.get(_key(job), 0)
        try:
            known = await _await_range(job, peers, user, RESEND_APPLY_SECONDS if resent else 0, since_us)
            if known.outcome == COMPACTION_OUTCOME_DONE or (resent and known.outcome):
                return known
            if known.outcome:  # This is the replay of a dead letter.
                since_us = self._env.clock()
        except UnavailableError:
            if resent:  # One record waits for memory already, and a model's time may cost money.
                raise
            since_us = self._env.clock()

        conversation = transcript.conversation(entries, first, user=user, agent=session.created.agent)
        with tracing.span("extract", "INTERNAL", tracing.of_session(job.session_id)):
            proposed = await self._extraction.claims(conversation)
        claims = await asyncio.to_thread(compaction.claims_of, proposed, conversation, entries, first)
        record = compaction.record_of(job, user, claims, self._max_bytes)
        if left_out := len(claims) - len(record.claims):
            log.warning("claims did not fit in a record (max_call_bytes)", session=job.session_id, left_out=left_out)
        await _describe(job, peers)  # It may have been forgotten meanwhile, and then its text must not go out.
        await self._publish(TopicName.EXTRACTED, job, record.SerializeToString())
        self._published[_key(job)] = since_us
        if len(self._published) > _REMEMBERED:
            self._published.popitem(last=False)

        applied = await _await_range(job, peers, user, APPLY_SECONDS, since_us)
        if not applied.outcome:
            raise UnavailableError("memory has not applied the range yet")
        return applied

    async def _give_up(self, job: HandOffRecord, why: str) -> None:
        letter = DeadLetter(hand_off=job, stage="compactor", error=why, failed_us=self._env.clock())
        await self._publish(TopicName.DEAD_LETTERS, job, letter.SerializeToString())
        metrics.DEAD_LETTERS.add("compactor")
        log.error("a range became a dead letter", session=job.session_id, cause=why)

    async def _publish(self, topic: TopicName, job: HandOffRecord, value: bytes) -> None:
        await self._env.topics[topic].publish([Record(job.incarnation, value, tracing.carrier())])


def _key(job: HandOffRecord) -> _Key:
    return job.tenant, job.incarnation, job.hand_off.range.first


async def _describe(job: HandOffRecord, peers: Transport) -> session_pb2.SessionInfo:
    request = session_pb2.GetSessionRequest(session_id=job.session_id, incarnation=job.incarnation)
    return (await peers.call(request, session_pb2.GetSessionResponse, CALL_SECONDS)).session


async def _read(job: HandOffRecord, peers: Transport) -> tuple[list[Entry], bool]:
    """The range's entries after those of one page before it, and whether that reaches the session's start."""

    async def page(
        after: int, through: int, *, newest_first: bool = False
    ) -> tuple[session_pb2.ReadEventsResponse, list[Entry]]:
        request = session_pb2.ReadEventsRequest(
            session_id=job.session_id,
            incarnation=job.incarnation,
            known_head=span.last,
            after=after,
            through=through,
            limit=LOOK_BACK,
            newest_first=newest_first,
            kinds=transcript.KINDS,
            visible_only=True,
        )
        reply = await peers.call(request, session_pb2.ReadEventsResponse, CALL_SECONDS)
        return reply, await asyncio.to_thread(transcript.read, reply.events)

    span = job.hand_off.range
    after = max(span.first - 1, 0)
    entries: list[Entry] = []
    whole = True
    if after > 1:
        reply, earlier = await page(0, after, newest_first=True)
        entries, whole = earlier[::-1], not reply.more
    while after < span.last:
        reply, more = await page(after, span.last)
        entries += more
        after = reply.events[-1].seq if reply.more and reply.events else span.last
    return entries, whole


async def _first_runner(job: HandOffRecord, peers: Transport) -> str:
    request = session_pb2.ReadEventsRequest(
        session_id=job.session_id, incarnation=job.incarnation, kinds=["run"], limit=1
    )
    events = (await peers.call(request, session_pb2.ReadEventsResponse, CALL_SECONDS)).events
    return events[0].author if events else ""


async def _await_range(
    job: HandOffRecord, peers: Transport, user: str, seconds: int, since_us: int
) -> memory_pb2.AwaitRangeResponse:
    request = memory_pb2.AwaitRangeRequest(
        user=user,
        incarnation=job.incarnation,
        range=job.hand_off.range,
        wait_us=seconds * SECOND,
        failed_after_us=since_us,
    )
    return await peers.call(request, memory_pb2.AwaitRangeResponse, seconds + ASK_SECONDS)


async def _append(job: HandOffRecord, peers: Transport, answer: Compacted) -> None:
    """Safe to repeat: the service knows an answer by its range."""
    request = session_pb2.AppendRequest(
        session_id=job.session_id, incarnation=job.incarnation, events=[Event(compacted=answer)]
    )
    await peers.call(request, session_pb2.AppendResponse, CALL_SECONDS)
