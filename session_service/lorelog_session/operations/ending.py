"""Completing, handing off and erasing sessions, when asked to or when their time has come."""

from lorelog.errors import ConflictError
from lorelog.times import SECOND
from lorelog.v1 import events_pb2 as pb
from lorelog.v1 import session_pb2 as rpc
from lorelog.v1.topics_pb2 import HandOffRecord
from lorelog_common.caller import Caller
from lorelog_session.operations.reading import info
from lorelog_session.rules import access, lifecycle, runs
from lorelog_session.store.log import Log
from lorelog_session.transaction import Transaction

UPKEEP_BATCH = 200


def hand_off(request: rpc.HandOffSessionRequest, caller: Caller, tx: Transaction) -> rpc.SessionInfo:
    log = tx.open(request, caller)
    if log.status.sealed_us is None:
        if request.run_id:
            runs.require_live(log, request.run_id)
        if request.seal:
            tx.extend(log, lifecycle.seal(log, expired=False))
    tx.extend(log, lifecycle.hand_offs(log.status, tx.settings))
    return info(log, tx)


def record_of(log: Log, event: pb.Event) -> HandOffRecord:
    return HandOffRecord(
        tenant=log.tenant,
        session_id=log.id,
        incarnation=log.incarnation,
        hand_off=event.hand_off,
        handed_off_us=event.time_us,
    )


def due(tx: Transaction) -> list[Log]:
    query = "SELECT tenant, id FROM sessions WHERE due_us <= ? ORDER BY due_us LIMIT ?"
    return tx.store.select(query, tx.now_us, UPKEEP_BATCH)


def keep_up(tx: Transaction) -> list[HandOffRecord]:
    """Does what has fallen due for some sessions. Returns the hand-offs to send again."""
    resend = []
    for log in due(tx):
        status, now_us, settings, lease_end = log.status, tx.now_us, tx.settings, tx.lease_end(log)
        if status.restoring:
            tx.store.set_due(log, None)
            continue
        for run_id in lifecycle.abandoned(status, now_us, settings, lease_end):
            tx.extend(log, runs.end(log, run_id, pb.RUN_PHASE_LAPSED))
        expired = status.sealed_us is None and not lifecycle.is_open(status, now_us, settings, lease_end)
        if expired:
            tx.extend(log, lifecycle.seal(log, expired=True))
        if expired or lifecycle.is_idle(status, now_us, settings):
            tx.extend(log, lifecycle.hand_offs(status, settings))
        resend += [record_of(log, log.event(seq)) for seq in lifecycle.to_resend(status, now_us, settings)]
        tx.store.set_due(log, lifecycle.next_look(status, now_us, settings, lease_end))
    return resend


def past_retention(tx: Transaction) -> list[Log]:
    """Sealed sessions that are old enough to delete, that the compactor is done with, and that no fork needs."""
    if tx.settings.retention is None:
        return []
    query = """SELECT tenant, id FROM sessions AS old WHERE sealed_us <= ? AND settled
        AND NOT EXISTS (SELECT 1 FROM sessions WHERE parent = old.key) LIMIT ?"""
    logs = tx.store.select(query, tx.now_us - round(tx.settings.retention * SECOND), UPKEEP_BATCH)
    return [log for log in logs if log.status.settled and not log.status.restoring]


def apply_retention(tx: Transaction) -> int:
    logs = past_retention(tx)
    for log in logs:
        tx.store.erase(log, tx.now_us)
    return len(logs)


def erase(request: rpc.EraseSessionRequest, caller: Caller, tx: Transaction) -> rpc.EraseSessionResponse:
    log = tx.store.find(caller.tenant, request.session_id)
    if log is None or request.incarnation not in ("", log.incarnation):
        return rpc.EraseSessionResponse()
    caller.require_user(log.user)
    family = [log]
    for member in family:
        family += tx.store.forks_of(member)
    if len(family) > 1 and not request.forks:
        raise ConflictError(f"the session {log.id!r} has forks, such as {family[1].id!r}: erase them too, or first")
    response = rpc.EraseSessionResponse(sessions=[info(member, tx) for member in family])
    if not request.dry_run:
        for member in reversed(family):
            tx.store.erase(member, tx.now_us)
    return response


def redact(request: rpc.RedactMemoriesRequest, caller: Caller, tx: Transaction) -> rpc.RedactMemoriesResponse:
    notes = tx.store.notes_quoting(caller.tenant, request.memory_ids)
    count = 0
    for log, seqs in notes.items():
        if access.may_redact(caller, log.id, log.user):
            count += len(seqs)
            tx.add(log, pb.Event(redaction=pb.Redaction(seqs=sorted(seqs))), "redaction")
    return rpc.RedactMemoriesResponse(notes=count)
