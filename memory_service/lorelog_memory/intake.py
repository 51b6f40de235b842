"""Takes the records of `memory.extracted` into the record."""

import asyncio
from collections.abc import Collection

from google.protobuf.message import DecodeError

from lorelog.errors import InvalidInputError, LorelogError, UnavailableError
from lorelog.times import SECOND
from lorelog.v1 import events_pb2, memory_pb2
from lorelog.v1.claims_pb2 import Claim, Mark, MarkedRange, MemoryType
from lorelog.v1.topics_pb2 import DeadLetter, ExtractedRecord, HandOffRecord
from lorelog_common import metrics
from lorelog_common.logs import get_logger
from lorelog_common.topics import Record, TopicName
from lorelog_memory import agents, ledger, observing
from lorelog_memory.memory import TYPES
from lorelog_memory.parts import Parts
from lorelog_memory.record import MemoryRecord, Transaction
from lorelog_memory.rules import evidence, marks
from lorelog_memory.scope import Scope

ATTEMPTS = 3
_LONGEST_WAIT = 60.0
_POLL = 0.1
"""Another replica may be the one to apply a range."""

log = get_logger(__name__)


async def apply(
    record: MemoryRecord, extracted: ExtractedRecord, keep: Collection[MemoryType.ValueType] = TYPES
) -> set[Scope] | None:
    """Applies a record unless its range is done. Gives the scopes that changed, or None if it was forgotten."""
    scope, hand_off = Scope.of_user(extracted.tenant, extracted.user), extracted.hand_off
    blank = marks.blank(scope, extracted.session_id, extracted.incarnation)
    claims = [
        evidence.of_claim(scope, _checked(claim, extracted), blank.origin, position)
        for position, claim in enumerate(extracted.claims, 1)
    ]
    claims = [item for item in claims if item.claim.type in keep]
    done = MarkedRange(range=hand_off.range, outcome=events_pb2.COMPACTION_OUTCOME_DONE, claims=len(claims))

    async def work(tx: Transaction) -> set[Scope] | None:
        mark = await _locked_mark(tx, scope, blank)
        if marks.is_done(mark, hand_off.range):
            return None if mark.erased else set()
        mark = marks.noting(mark, [done], hand_off.retracted)
        earlier = await tx.evidence_from(scope, [mark.origin]) if hand_off.retracted else []
        withdrawn = [
            evidence.erased(item)
            for item in (*earlier, *claims)
            if item.HasField("claim") and marks.is_retracted(mark, item.claim.source.seq)
        ]
        return (await ledger.write(tx, scope, [*claims, *withdrawn], marks=[mark])).scopes

    return await record.write(work)


async def _locked_mark(tx: Transaction, scope: Scope, blank: Mark) -> Mark:
    await tx.lock(scope)
    return next(iter(await tx.marks(scope, [blank.origin])), blank)


def _checked(claim: Claim, extracted: ExtractedRecord) -> Claim:
    """Only the session that wrote an event can be its source."""
    if claim.type not in TYPES:
        raise InvalidInputError(f"a claim from event {claim.source.seq} has no known type")
    if (claim.source.session_id, claim.source.incarnation) == (extracted.session_id, extracted.incarnation):
        return claim
    sourced = Claim()
    sourced.CopyFrom(claim)
    sourced.source.session_id, sourced.source.incarnation = extracted.session_id, extracted.incarnation
    return sourced


def read(record: Record) -> ExtractedRecord | None:
    try:
        extracted = ExtractedRecord.FromString(record.value)
    except DecodeError:
        return None
    named = extracted.tenant and extracted.user and extracted.session_id and extracted.incarnation
    return extracted if named else None


class Intake:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._waiting: dict[str, set[asyncio.Event]] = {}

    async def run(self) -> None:
        await self._parts.topics[TopicName.EXTRACTED].consume("memory", self.handle, concurrency=8)

    async def handle(self, record: Record) -> None:
        """An outage is raised, so that the topic delivers the record again. Any other fault counts against it."""
        if (extracted := read(record)) is None:
            log.error("an extracted record cannot be read", key=record.key)
            await self._publish_dead_letter(record.key, HandOffRecord(), "the record cannot be read")
            return
        for attempt in range(1, ATTEMPTS + 1):
            try:
                with observing.applying(record, extracted):
                    await self._apply(extracted)
                break
            except UnavailableError:
                raise
            except Exception as error:  # whatever it is, the records behind this one must not wait for ever
                # Other errors' messages may quote a claim.
                why = str(error) if isinstance(error, LorelogError) else type(error).__name__
                log.warning("an extracted record failed", incarnation=extracted.incarnation, error=why)
                if attempt == ATTEMPTS:
                    await self._give_up(extracted, why)
        for waiter in self._waiting.get(extracted.incarnation, ()):
            waiter.set()

    async def _apply(self, extracted: ExtractedRecord) -> None:
        parts = self._parts
        keep: Collection[MemoryType.ValueType] = TYPES
        if extracted.claims:
            keep = await agents.kept_types(parts.record, extracted.tenant, extracted.claims[0].source.agent)
        if (changed := await apply(parts.record, extracted, keep)) is not None:
            await parts.changed(changed)
        elif extracted.claims:  # it was on its way while its session was forgotten
            await parts.topics[TopicName.EXTRACTED].erase(lambda other: read(other) == extracted)

    async def _give_up(self, extracted: ExtractedRecord, why: str) -> None:
        scope = Scope.of_user(extracted.tenant, extracted.user)
        failed = MarkedRange(
            range=extracted.hand_off.range,
            outcome=events_pb2.COMPACTION_OUTCOME_FAILED,
            error=why,
            failed_us=self._parts.clock(),
        )

        async def work(tx: Transaction) -> None:
            mark = await _locked_mark(tx, scope, marks.blank(scope, extracted.session_id, extracted.incarnation))
            await ledger.write(tx, scope, marks=[marks.noting(mark, [failed])])

        hand_off = HandOffRecord(
            tenant=extracted.tenant,
            session_id=extracted.session_id,
            incarnation=extracted.incarnation,
            hand_off=extracted.hand_off,
        )
        await self._publish_dead_letter(extracted.incarnation, hand_off, why)
        await self._parts.record.write(work)

    async def _publish_dead_letter(self, key: str, hand_off: HandOffRecord, why: str) -> None:
        letter = DeadLetter(hand_off=hand_off, stage="memory", error=why, failed_us=self._parts.clock())
        await self._parts.topics[TopicName.DEAD_LETTERS].publish([Record(key, letter.SerializeToString())])
        metrics.DEAD_LETTERS.add("memory")

    async def await_range(self, scope: Scope, request: memory_pb2.AwaitRangeRequest) -> memory_pb2.AwaitRangeResponse:
        loop, applied = asyncio.get_running_loop(), asyncio.Event()
        deadline = loop.time() + min(request.wait_us / SECOND, _LONGEST_WAIT)
        waiters = self._waiting.setdefault(request.incarnation, set())
        waiters.add(applied)
        try:
            while not (marked := await self._outcome(scope, request)) and loop.time() < deadline:
                timer = loop.call_later(_POLL, applied.set)
                await applied.wait()
                timer.cancel()
                applied.clear()
        finally:
            waiters.remove(applied)
            if not waiters:
                del self._waiting[request.incarnation]
        if not marked:
            return memory_pb2.AwaitRangeResponse()
        await self._parts.finder.sync(scope)
        return memory_pb2.AwaitRangeResponse(outcome=marked.outcome, claims=marked.claims, error=marked.error)

    async def _outcome(self, scope: Scope, request: memory_pb2.AwaitRangeRequest) -> MarkedRange | None:
        mark = await self._parts.record.mark(scope, evidence.session_origin(scope, request.incarnation))
        marked = marks.outcome(mark, request.range) if mark else None
        failed = marked and marked.outcome == events_pb2.COMPACTION_OUTCOME_FAILED
        return None if marked and failed and marked.failed_us < request.failed_after_us else marked
