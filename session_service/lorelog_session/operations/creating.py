"""Starting sessions: new, forked, or copied from another deployment."""

import secrets

from lorelog.errors import ConflictError, InvalidInputError, NotFoundError, PermissionDeniedError
from lorelog.times import SECOND
from lorelog.v1 import events_pb2 as pb
from lorelog.v1 import session_pb2 as rpc
from lorelog_common.caller import Caller, Verb
from lorelog_session.kinds import kind_of
from lorelog_session.operations.reading import info
from lorelog_session.rules import access, slots
from lorelog_session.store.log import Log
from lorelog_session.transaction import Transaction


def open_session(request: rpc.OpenSessionRequest, caller: Caller, tx: Transaction) -> rpc.OpenSessionResponse:
    user = request.user if request.HasField("user") else caller.user
    if log := tx.store.find(caller.tenant, request.session_id):
        if user is not None and user != log.user:
            raise PermissionDeniedError(f"the session {request.session_id!r} does not belong to the user {user!r}")
        return rpc.OpenSessionResponse(session=info(log, tx))
    if access.FORK_MARK in request.session_id:
        raise NotFoundError(f"there is no fork {request.session_id!r}, and only a fork's id may hold a `~`")
    if Verb.WRITE not in caller.verbs:
        caller.require(Verb.WRITE if request.state else Verb.SEND)

    created = pb.Created(
        user=user or "",
        agent=request.agent,
        lifetime_us=request.lifetime_us if request.HasField("lifetime_us") else round(tx.settings.lifetime * SECOND),
        remember=request.remember or not request.HasField("remember"),
    )
    log = _create(tx, caller.tenant, request.session_id, pb.Event(seq=1, time_us=tx.now_us, created=created))
    for slot in request.state:
        event = pb.Event(json=slot.json, state=slot.state)
        slots.settle(log, event, tx.settings.max_slot_bytes)
        tx.add(log, event, "state")
    return rpc.OpenSessionResponse(session=info(log, tx), created=True)


def fork(request: rpc.ForkSessionRequest, caller: Caller, tx: Transaction) -> rpc.ForkSessionResponse:
    parent = tx.open(request, caller)
    fork_id = access.fork_id(parent.id, request.name)
    if log := tx.store.find(caller.tenant, fork_id):
        if not request.request_id or log.first_event.id != request.request_id:
            raise ConflictError(f"the fork {fork_id!r} exists already")
        return rpc.ForkSessionResponse(session=info(log, tx))
    if request.request_id and parent.with_id(request.request_id):
        raise ConflictError(f"the id {request.request_id!r} was used for an event")

    created = parent.created
    created.parent_id, created.parent_incarnation = parent.id, parent.incarnation
    seq, time_us = parent.at(request.at).head + 1, max(tx.now_us, parent.status.time_us)
    log = _create(
        tx, caller.tenant, fork_id, pb.Event(seq=seq, id=request.request_id, time_us=time_us, created=created)
    )
    return rpc.ForkSessionResponse(session=info(log, tx))


def _create(tx: Transaction, tenant: str, session_id: str, event: pb.Event) -> Log:
    return tx.store.create(tenant, session_id, secrets.token_hex(12), event, tx.origin)


def restore(request: rpc.RestoreSessionRequest, caller: Caller, tx: Transaction) -> rpc.RestoreSessionResponse:
    log = tx.store.find(caller.tenant, request.session_id)
    if log and log.incarnation != request.incarnation:
        raise ConflictError(f"another session has the id {request.session_id!r} here")
    for original in request.events:
        event = pb.Event()
        event.CopyFrom(original)
        kind = kind_of(event)
        if log is None:
            _check_first(tx, request, caller, event)
            event.created.restoring_through = request.source_head
            log = tx.store.create(caller.tenant, request.session_id, request.incarnation, event, tx.origin)
        elif event.seq <= log.head:
            if (stored := log.event(event.seq)) != event and "redacted" not in (kind, kind_of(stored)):
                raise ConflictError(f"event {event.seq} of {log.id!r} is here already, with other content")
        elif event.seq != log.head + 1 or kind in ("", "created", "erased"):
            raise ConflictError(f"event {event.seq} cannot follow the head, {log.head}", {"head": log.head})
        else:
            tx.store.add(log, event, kind, tx.origin)
    return rpc.RestoreSessionResponse(head=log.head if log else 0)


def _check_first(tx: Transaction, request: rpc.RestoreSessionRequest, caller: Caller, event: pb.Event) -> None:
    if not event.HasField("created") or not event.seq:
        raise InvalidInputError("a restored session starts with its `created` event")
    if tx.store.by_incarnation(request.incarnation):
        raise ConflictError(f"the session {request.session_id!r} is here already, under another tenant or id")
    caller.require_user(event.created.user)
    if event.seq > 1 or event.created.parent_incarnation:
        parent = tx.store.find(caller.tenant, event.created.parent_id)
        if not parent or parent.incarnation != event.created.parent_incarnation or parent.head < event.seq - 1:
            raise NotFoundError(f"restore {event.created.parent_id!r} before its fork")
        if access.root_of(parent.id) != access.root_of(request.session_id):
            raise InvalidInputError("a fork's id must start with its root's")
