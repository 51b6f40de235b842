"""Appending a writer's events."""

from lorelog.errors import ConflictError, InvalidInputError, NotFoundError
from lorelog.v1 import events_pb2 as pb
from lorelog.v1.session_pb2 import AppendRequest, AppendResponse
from lorelog_common.caller import Caller
from lorelog_session import context
from lorelog_session.kinds import kind_of
from lorelog_session.rules import lifecycle, retries, rollbacks, runs, slots, steps
from lorelog_session.store.log import Log
from lorelog_session.transaction import Transaction


def append(request: AppendRequest, caller: Caller, tx: Transaction) -> AppendResponse:
    log, sent, run_id = tx.open(request, caller), list(request.events), request.run_id
    if sent[0].HasField("compacted"):
        return AppendResponse(seq=_answer_hand_off(tx, log, sent))
    if (first_answer := retries.first_answer(log, sent)) is not None:
        return AppendResponse(seq=first_answer)

    if len(sent) == 1 and run_id and steps.ends_own_step(log, sent[0], run_id):
        if not lifecycle.within_grace(log.status, tx.now_us, tx.settings):
            raise lifecycle.sealed_error(log)
        author = log.event(sent[0].step.started_seq).author
    else:
        author = require_writable(tx, log, run_id)
    if request.HasField("expect") and not log.status.written <= request.expect <= log.head:
        raise ConflictError(
            f"expected nothing after seq {request.expect}, but the last write is seq {log.status.written}",
            {"expected": request.expect, "head": log.head},
        )

    cancelled: list[str] = []
    retracted: list[pb.Range] = []
    for original in sent:
        event = pb.Event()
        event.CopyFrom(original)
        event.run_id = run_id
        if author:
            event.author = author
        kind = kind_of(event)
        if kind != "message" or event.message.stream_id:
            _settle(tx, log, event, kind, alone=len(sent) == 1)
            if kind == "rollback":
                retracted += lifecycle.retraction(log, event.rollback.to_seq)
            elif event.control.HasField("cancel"):
                cancelled.append(event.control.cancel.run_id)
        seq = tx.add(log, event, kind)

    # What the events cause comes after them all, so that those of one call stay side by side.
    for cancelled_id in cancelled:
        if cancelled_id in log.status.runs:
            tx.extend(log, runs.end(log, cancelled_id, pb.RUN_PHASE_CANCELLED))
    if retracted:
        tx.extend(log, lifecycle.hand_offs(log.status, tx.settings, retracted))
    return AppendResponse(seq=seq)


def require_writable(tx: Transaction, log: Log, run_id: str) -> str:
    """Refuses a sealed session or a run that is over. Returns the run's agent."""
    if not lifecycle.is_open(log.status, tx.now_us, tx.settings, tx.lease_end(log)):
        raise lifecycle.sealed_error(log)
    if not run_id:
        return ""
    runs.require_live(log, run_id)
    return log.status.runs[run_id].agent


def _settle(tx: Transaction, log: Log, event: pb.Event, kind: str, *, alone: bool) -> None:
    """Judges an event against the session, and fills in what the service knows."""
    match kind:
        case "message" | "delta":
            runs.check_stream(log, event.message.stream_id or event.delta.stream_id, event.run_id)
        case "state":
            slots.settle(log, event, tx.settings.max_slot_bytes)
        case "rollback":
            rollbacks.settle(log, event.rollback)
        case "summary":
            context.check_summary(log, event)
        case "step":
            steps.settle_outcome(log, event)
        case "control" if event.control.HasField("cancel"):
            runs.phase_of(log, event.control.cancel.run_id)
        case "run":
            if not (alone and event.run_id):
                raise InvalidInputError("a run's end is appended alone, and by that run")
            tx.extend(log, runs.cut_short(log, event.run_id))
        case "compacted":
            raise InvalidInputError("a `compacted` event is appended alone")


def _answer_hand_off(tx: Transaction, log: Log, sent: list[pb.Event]) -> int:
    """The range, not the event's id, tells a repeat: a second attempt may differ in its details."""
    if len(sent) > 1:
        raise InvalidInputError("a `compacted` event is appended alone")
    if sent[0].compacted.range.first <= log.forked_at:
        raise NotFoundError("that range is not this session's own")
    if not lifecycle.is_news(log, sent[0].compacted):
        return log.head
    return tx.add(log, pb.Event(compacted=sent[0].compacted), "compacted")
