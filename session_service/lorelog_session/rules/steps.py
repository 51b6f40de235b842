"""Steps: the journal of side effects."""

import json

from lorelog import exactjson
from lorelog.errors import ConflictError, InvalidInputError, NotFoundError, StaleContextError, StepInDoubtError
from lorelog.times import SECOND
from lorelog.v1 import events_pb2 as pb
from lorelog_session import tags
from lorelog_session.history import History, latest
from lorelog_session.rules.freshness import staleness


def last_record(history: History, key: str) -> pb.Event | None:
    """A step's latest event: its outcome, or its start if that is in doubt."""
    return latest(history, tags.step(key))


def start_of(history: History, record: pb.Event) -> pb.Event:
    """The start that a record belongs to, which holds the arguments."""
    return history.event(record.step.started_seq) if record.step.started_seq else record


def open_seqs(history: History) -> list[int]:
    """The starts that have not ended. Each step event lists the others, so the latest one tells them all."""
    last = latest(history, tags.STEPS)
    if last is None:
        return []
    return [*last.step.open_seqs, *([last.seq] if last.step.phase == pb.STEP_PHASE_STARTED else [])]


def in_doubt(history: History) -> list[pb.Event]:
    return [history.event(seq) for seq in open_seqs(history)]


def note_others_open(history: History, step: pb.Step) -> None:
    """Fills in `open_seqs` for the session's next event, which ends or repeats any start of its own key."""
    own = last_record(history, step.key)
    step.open_seqs[:] = [seq for seq in open_seqs(history) if own is None or seq != own.seq]


def stored_result(history: History, step: pb.Step, now_us: int) -> bytes | None:
    """The result to return instead of running the step, or None if it should run. Raises if it must not."""
    if record := last_record(history, step.key):
        first = start_of(history, record).step
        if first.name != step.name or _canonical(first.args_json) != _canonical(step.args_json):
            raise ConflictError(
                f"the step {step.key!r} was called before with another name or other arguments: "
                "give each call its own key",
                {"key": step.key},
            )
        if record.step.phase == pb.STEP_PHASE_FINISHED and not staleness(history, record, now_us):
            return record.json
        if record.step.phase == pb.STEP_PHASE_STARTED and not (step.idempotent or first.idempotent):
            raise StepInDoubtError(
                f"the step {step.key!r} started at seq {record.seq} and never ended: "
                "find out whether it took effect, then resolve it",
                {"key": step.key},
            )
    if stale := {key: why for key in step.reads if (why := _why_stale(history, key, step.key, now_us))}:
        reasons = "; ".join(f"{key!r} {why}" for key, why in stale.items())
        raise StaleContextError(
            f"the step {step.key!r} has not run, because {reasons}. Read again first", {"keys": json.dumps([*stale])}
        )
    return None


def _why_stale(history: History, key: str, reader: str, now_us: int) -> str:
    record = last_record(history, key)
    if record is None:
        raise NotFoundError(f"the step {reader!r} reads {key!r}, and no step has that key")
    if record.step.phase != pb.STEP_PHASE_FINISHED:
        return "has no result"
    if not (stale := staleness(history, record, now_us, ignoring=reader)):
        return ""
    if stale.written_by:
        return f"read {record.step.freshness.resource!r}, which the step {stale.written_by!r} has written since"
    return f"is {stale.age_us / SECOND:.1f} s old and held for {record.step.freshness.fresh_for_us / SECOND:g} s"


def _canonical(args_json: bytes) -> str:
    return json.dumps(exactjson.loads(args_json or b"{}"), sort_keys=True)


def ends_own_step(history: History, event: pb.Event, run_id: str) -> bool:
    """Whether this is the awaited outcome of a step that the run started, which it may write even once it is over."""
    record = last_record(history, event.step.key) if event.step.started_seq else None
    return record is not None and record.seq == event.step.started_seq and record.run_id == run_id


def settle_outcome(history: History, event: pb.Event) -> None:
    """Ties an outcome to its start."""
    outcome = event.step
    if outcome.phase not in (pb.STEP_PHASE_FINISHED, pb.STEP_PHASE_FAILED):
        raise InvalidInputError("only a step's outcome can be appended: begin it with StartStep")
    start = last_record(history, outcome.key)
    if start is None:
        raise NotFoundError(f"no step has the key {outcome.key!r}")
    if start.step.phase != pb.STEP_PHASE_STARTED or outcome.started_seq not in (0, start.seq):
        raise ConflictError(f"the step {outcome.key!r} has been ended or started again", {"key": outcome.key})
    phase, error = outcome.phase, outcome.error
    outcome.CopyFrom(start.step)
    outcome.ClearField("args_json")
    outcome.phase, outcome.error, outcome.started_seq = phase, error, start.seq
    note_others_open(history, outcome)
