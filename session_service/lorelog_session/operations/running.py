"""Runs, steps and contexts."""

from lorelog.errors import ConflictError
from lorelog.v1 import context_pb2
from lorelog.v1 import events_pb2 as pb
from lorelog.v1 import session_pb2 as rpc
from lorelog_common.caller import Caller
from lorelog_session import context, tags
from lorelog_session.history import latest
from lorelog_session.operations.appending import require_writable
from lorelog_session.rules import lifecycle, runs, steps
from lorelog_session.transaction import Transaction


def start_run(request: rpc.StartRunRequest, caller: Caller, tx: Transaction) -> rpc.StartRunResponse:
    log = tx.open(request, caller)
    if before := latest(log, tags.run(request.run_id)):
        if before.seq <= log.forked_at:
            raise ConflictError(f"the run id {request.run_id!r} has been used")
        runs.require_live(log, request.run_id)
        return rpc.StartRunResponse(seq=before.seq)
    status = log.status
    if status.sealed_us is not None or (status.deadline_us is not None and status.deadline_us <= tx.now_us):
        raise lifecycle.sealed_error(log)
    tx.extend(log, runs.start(log, request, tx.now_us, tx.lease_end(log)))
    return rpc.StartRunResponse(seq=log.head)


def renew_run(request: rpc.RenewRunRequest, caller: Caller, tx: Transaction) -> tuple[str, int]:
    """Returns the session's incarnation and the run's lease, which is 0 once the run is over."""
    log = tx.open(request, caller)
    if run := log.status.runs.get(request.run_id):
        tx.leases.renew(log.incarnation, request.run_id, tx.now_us)
    return log.incarnation, run.lease_us if run else 0


def run_phase(request: rpc.RenewRunRequest, caller: Caller, tx: Transaction) -> pb.RunPhase.ValueType:
    return runs.phase_of(tx.open(request, caller), request.run_id)


def start_step(request: rpc.StartStepRequest, caller: Caller, tx: Transaction) -> rpc.StartStepResponse:
    log = tx.open(request, caller)
    # Even a retry must be from a live run: the answer is leave to cause the effect.
    author = require_writable(tx, log, request.run_id)
    if request.id and (before := log.with_id(request.id)):
        if before.step.key != request.step.key or before.step.phase != pb.STEP_PHASE_STARTED:
            raise ConflictError(f"the id {request.id!r} was used at seq {before.seq} for other content")
        if steps.last_record(log, request.step.key) == before:
            return rpc.StartStepResponse(started_seq=before.seq)
    if (result := steps.stored_result(log, request.step, tx.now_us)) is not None:
        return rpc.StartStepResponse(result_json=result)
    event = pb.Event(id=request.id, author=author, run_id=request.run_id, step=request.step)
    if request.id and before:
        event.id = ""
    event.step.phase, event.step.started_seq, event.step.error = pb.STEP_PHASE_STARTED, 0, ""
    steps.note_others_open(log, event.step)
    return rpc.StartStepResponse(started_seq=tx.add(log, event, "step"))


def build_context(
    forgotten: context.RecentlyForgotten, request: context_pb2.BuildContextRequest, caller: Caller, tx: Transaction
) -> context_pb2.BuildContextResponse:
    """A session that takes no more writes still gives contexts, as previews."""
    log = tx.open(request, caller, request.known_head)
    if request.run_id and not request.preview:
        require_writable(tx, log, request.run_id)
    screened = forgotten.screen(caller.tenant, request)
    response, events = context.build(log, request, tx.now_us)
    if not request.preview and lifecycle.is_open(log.status, tx.now_us, tx.settings, tx.lease_end(log)):
        for event in events:
            event.run_id = request.run_id
        tx.extend(log, events)
    response.head, response.ticket_expired = log.head, not screened
    return response


def resume(
    forgotten: context.RecentlyForgotten, request: context_pb2.ResumeRequest, caller: Caller, tx: Transaction
) -> context_pb2.ResumeResponse:
    response = context.resume(tx.open(request, caller, request.known_head), request, tx.now_us)
    response.recall_ticket = forgotten.ticket()
    return response
