"""Reading a session, a bounded page at a time."""

from collections.abc import Iterable, Iterator

from lorelog.errors import LimitError
from lorelog.v1 import session_pb2 as rpc
from lorelog.v1.events_pb2 import Event
from lorelog_common.caller import Caller
from lorelog_common.limits import MIB
from lorelog_session import tags
from lorelog_session.kinds import kind_of
from lorelog_session.rules import access, lifecycle, slots
from lorelog_session.store.log import Log
from lorelog_session.transaction import Transaction

PAGE_EVENTS = 10_000
PAGE_BYTES = 2 * MIB


def info(log: Log, tx: Transaction) -> rpc.SessionInfo:
    first, status = log.first_event, log.status
    failed = sum(waiting.failed for waiting in status.unanswered.values())
    return rpc.SessionInfo(
        id=log.id,
        tenant=log.tenant,
        incarnation=log.incarnation,
        created=first.created,
        created_us=first.time_us,
        updated_us=status.written_us,
        head=log.head,
        sealed=not lifecycle.is_open(status, tx.now_us, tx.settings, tx.lease_end(log)),
        forked_at=log.forked_at,
        pending_hand_offs=len(status.unanswered) - failed,
        failed_hand_offs=failed,
        scores=log.event(status.scored).compacted.scores if status.scored else None,
        runs={run.agent: run_id for run_id, run in status.runs.items()},
    )


def get_session(request: rpc.GetSessionRequest, caller: Caller, tx: Transaction) -> rpc.GetSessionResponse:
    return rpc.GetSessionResponse(session=info(tx.open(request, caller, request.known_head), tx))


def page(events: Iterable[Event], caller: Caller, limit: int = PAGE_EVENTS) -> tuple[list[Event], bool]:
    """The first events, as the caller may see them, and whether the page filled up."""
    taken, size, whole = [], 0, access.sees_everything(caller)
    for event in events:
        taken.append(event if whole else access.as_shown_to(caller, event))
        size += event.ByteSize()
        if len(taken) >= limit or size >= PAGE_BYTES:
            return taken, True
    return taken, False


def read_events(request: rpc.ReadEventsRequest, caller: Caller, tx: Transaction) -> rpc.ReadEventsResponse:
    log = tx.open(request, caller, request.known_head)
    limit = min(request.limit or PAGE_EVENTS, PAGE_EVENTS)
    if access.sees_everything(caller) and not (request.seqs or request.WhichOneof("lookup") or request.visible_only):
        return _stored_page(log, request, limit)
    events, more = page(_select(log, request), caller, limit)
    return rpc.ReadEventsResponse(events=events, more=more, head=log.head)


def _stored_page(log: Log, request: rpc.ReadEventsRequest, limit: int) -> rpc.ReadEventsResponse:
    """Events that need no judging go from their rows straight into the response, three times as fast."""
    response, size = rpc.ReadEventsResponse(head=log.head), 0
    span = request.after, request.through or None
    for count, (meta, json) in enumerate(log.rows("meta, json", *span, request.kinds, request.newest_first, False), 1):
        response.events.add(json=json).MergeFromString(meta)
        size += len(meta) + len(json)
        if count >= limit or size >= PAGE_BYTES:
            response.more = True
            break
    return response


def _select(log: Log, request: rpc.ReadEventsRequest) -> Iterator[Event]:
    after, through, newest_first = min(request.after, log.head), request.through or log.head, request.newest_first
    seqs: Iterable[int]
    if len(request.seqs) > PAGE_EVENTS:
        raise LimitError(f"at most {PAGE_EVENTS:,} events can be named in one read")
    if request.seqs:
        seqs = sorted({seq for seq in request.seqs if after < seq <= min(through, log.head)}, reverse=newest_first)
    elif lookup := request.WhichOneof("lookup"):
        sought = getattr(request, lookup)
        tag = tags.approval(sought) if lookup == "approvals_of" else tags.framework(sought)
        seqs = log.tagged_seqs(tag, after, through, prefix=lookup == "with_key_prefix", newest_first=newest_first)
    else:
        return log.events(
            after=after,
            through=through,
            kinds=request.kinds,
            newest_first=newest_first,
            visible_only=request.visible_only,
        )
    events = (event for event in map(log.event, seqs) if not request.kinds or kind_of(event) in request.kinds)
    return filter(log.is_visible, events) if request.visible_only else events


def get_state(request: rpc.GetStateRequest, caller: Caller, tx: Transaction) -> rpc.GetStateResponse:
    view = tx.open(request, caller, request.known_head).at(request.at)
    current = slots.current(view, after_name=request.page_token)
    if not access.sees_everything(caller):
        current = (event for event in current if not event.state.private)
    events, more = page(current, caller)
    return rpc.GetStateResponse(slots=events, next_page_token=events[-1].state.name if more else "", at=view.head)
