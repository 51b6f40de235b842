"""From a range's entries to its record of claims."""

from collections.abc import Sequence

from lorelog.v1.claims_pb2 import Claim
from lorelog.v1.topics_pb2 import ExtractedRecord, HandOffRecord
from lorelog_compactor import checks, tasks
from lorelog_compactor.extractor import Conversation
from lorelog_compactor.transcript import Entry

_FRAME_BYTES = 5
"""The most that a claim's tag and length add to the record."""


def claims_of(
    proposed: Sequence[Claim], conversation: Conversation, entries: Sequence[Entry], first: int
) -> list[Claim]:
    """The extractor's claims that pass the checks, then the episodes and skills of the tasks from `first` on."""
    done = tasks.claims(entries, first, user=conversation.user, agent=conversation.agent)
    return checks.check(proposed, conversation, entries) + done


def record_of(job: HandOffRecord, user: str, claims: Sequence[Claim], max_bytes: int) -> ExtractedRecord:
    """Keeps the claims' order. If they do not all fit, retractions go in first and the least salient are left out."""
    record = ExtractedRecord(
        tenant=job.tenant, user=user, session_id=job.session_id, incarnation=job.incarnation, hand_off=job.hand_off
    )
    room = max_bytes - record.ByteSize()
    chosen = []
    for place, claim in sorted(enumerate(claims), key=lambda item: (not item[1].retracts, -item[1].salience)):
        claim.source.session_id, claim.source.incarnation = job.session_id, job.incarnation
        if (size := claim.ByteSize() + _FRAME_BYTES) <= room:
            room -= size
            chosen.append(place)
    record.claims.extend(claims[place] for place in sorted(chosen))
    return record
