"""Sealing, hand-offs, and what falls due with time."""

from collections.abc import Sequence

from lorelog.errors import ConflictError, InvalidInputError, SessionSealedError
from lorelog.times import SECOND
from lorelog.v1 import events_pb2 as pb
from lorelog_session.history import Session
from lorelog_session.kinds import WRITES
from lorelog_session.rules import runs
from lorelog_session.settings import SessionSettings
from lorelog_session.status import Status

_LONGEST_RESEND = 12
"""The back-off of a hand-off grows to this many times `resend_after`."""


def _us(seconds: float) -> int:
    return round(seconds * SECOND)


def is_open(status: Status, now_us: int, settings: SessionSettings, lease_end: runs.LeaseEnd) -> bool:
    """A session takes writes until its deadline, or later while a run is live, within the grace."""
    if status.sealed_us is not None:
        return False
    if status.deadline_us is None or now_us < status.deadline_us:
        return True
    live = any(now_us < lease_end(run_id, run) for run_id, run in status.runs.items())
    return live and within_grace(status, now_us, settings)


def within_grace(status: Status, now_us: int, settings: SessionSettings) -> bool:
    """Whether the outcome of a step is still taken. Its effect was real, even if the session was sealed meanwhile."""
    ended_us = status.sealed_us or status.deadline_us
    return ended_us is None or now_us < ended_us + _us(settings.grace)


def sealed_error(session: Session) -> SessionSealedError:
    return SessionSealedError(f"the session {session.id!r} is complete or past its lifetime: fork it to go on")


def seal(session: Session, *, expired: bool) -> list[pb.Event]:
    endings = [event for run_id in session.status.runs for event in runs.end(session, run_id, pb.RUN_PHASE_SEALED)]
    return [*endings, pb.Event(sealed=pb.Sealed(expired=expired))]


def hand_offs(status: Status, settings: SessionSettings, retracted: Sequence[pb.Range] = ()) -> list[pb.Event]:
    """Covers everything that is not handed off yet, in bounded ranges."""
    if status.written <= status.handed_off:
        return []
    firsts = range(status.handed_off + 1, status.written + 1, settings.hand_off_events)
    ranges = [pb.Range(first=first, last=min(first + settings.hand_off_events - 1, status.written)) for first in firsts]
    events = [pb.Event(hand_off=pb.HandOff(range=each)) for each in ranges]
    events[0].hand_off.retracted.extend(retracted)
    return events


def retraction(session: Session, to_seq: int) -> list[pb.Range]:
    """The events that a rollback takes back from memory. Only the session that wrote an event can retract it."""
    first = max(to_seq, session.forked_at) + 1
    return [pb.Range(first=first, last=session.status.handed_off)] if first <= session.status.handed_off else []


def is_news(session: Session, answer: pb.Compacted) -> bool:
    """Whether the compactor's answer changes anything. It may come many times."""
    if answer.outcome not in (pb.COMPACTION_OUTCOME_DONE, pb.COMPACTION_OUTCOME_FAILED):
        raise InvalidInputError("a `compacted` event needs an outcome")
    if answer.range.last > session.status.handed_off:
        raise ConflictError(f"events up to {answer.range.last} have not been handed off")
    waiting = session.status.unanswered.get(answer.range.first)
    return waiting is not None and not (waiting.failed and answer.outcome == pb.COMPACTION_OUTCOME_FAILED)


def abandoned(status: Status, now_us: int, settings: SessionSettings, lease_end: runs.LeaseEnd) -> list[str]:
    """Runs that nobody has renewed or replaced for long. A lapsed lease alone ends nothing: its agent may be slow."""
    idle_us = _us(settings.idle_after)
    return [run_id for run_id, run in status.runs.items() if lease_end(run_id, run) + idle_us <= now_us]


def is_idle(status: Status, now_us: int, settings: SessionSettings) -> bool:
    return status.written_us + _us(settings.idle_after) <= now_us


def look_by(event: pb.Event, kind: str, settings: SessionSettings) -> int | None:
    """The latest moment at which the keeper must look at a session because of this event."""
    if kind in WRITES or kind == "run":
        return event.time_us + _us(settings.idle_after)
    if kind == "hand_off":
        return event.time_us + _us(settings.resend_after)
    if kind == "created" and event.created.lifetime_us:
        return event.time_us + event.created.lifetime_us
    return None


def next_look(status: Status, now_us: int, settings: SessionSettings, lease_end: runs.LeaseEnd) -> int | None:
    """When the keeper must look again, having just done what was due."""
    idle_us, resend_us = _us(settings.idle_after), _us(settings.resend_after)
    moments = [lease_end(run_id, run) + idle_us for run_id, run in status.runs.items()]
    if status.sealed_us is None and status.deadline_us is not None:
        # During the grace a run may end at any moment, and the session with it.
        moments.append(max(status.deadline_us, now_us + 1))
    if status.written > status.handed_off:
        moments.append(status.written_us + idle_us)
    for waiting in status.unanswered.values():
        if not waiting.failed:
            moments.append(now_us + min(max(now_us - waiting.time_us, resend_us), _LONGEST_RESEND * resend_us))
    return min(moments, default=None)


def to_resend(status: Status, now_us: int, settings: SessionSettings) -> list[int]:
    """The `seq` of each hand-off that has waited long enough to be sent again."""
    due_us = now_us - _us(settings.resend_after)
    return [waiting.seq for waiting in status.unanswered.values() if not waiting.failed and waiting.time_us <= due_us]
