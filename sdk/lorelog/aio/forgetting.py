"""`forget` across both services, in the order that memory.proto gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from lorelog.aio.memory_requests import call_slow
from lorelog.aio.rpc import Rpc
from lorelog.errors import LorelogError, NotFoundError, SetupError
from lorelog.memories import Forgotten
from lorelog.v1 import memory_pb2, session_pb2
from lorelog.v1.session_pb2 import SessionInfo

_SESSIONS_AT_ONCE = 5000


@dataclass
class _Tally:
    sessions: set[str] = field(default_factory=set)
    claims: int = 0
    values: int = 0
    notes: int = 0
    within_us: int = 0
    unreached: str | None = None


def _is_unserved(error: LorelogError) -> bool:
    return "unserved" in error.metadata


async def forget(rpc: Rpc, request: memory_pb2.ForgetRequest) -> Forgotten:
    tally = _Tally()
    try:
        sessions = await _find(rpc, request)
    except LorelogError as error:
        if not _is_unserved(error) or request.session_id:
            raise
        sessions = []
    # Newest first, which puts each fork before its parent.
    sessions.sort(key=lambda session: -session.created_us)
    for start in range(0, len(sessions) or 1, _SESSIONS_AT_ONCE):
        await _forget_memories(rpc, request, sessions[start : start + _SESSIONS_AT_ONCE], tally)
    for session in sessions:
        if session.id not in tally.sessions:
            erase = session_pb2.EraseSessionRequest(
                session_id=session.id, incarnation=session.incarnation, forks=request.forks or bool(request.user)
            )
            reply = await call_slow(rpc, erase, session_pb2.EraseSessionResponse)
            tally.sessions.update(erased.id for erased in reply.sessions)
            tally.within_us = max(tally.within_us, reply.bytes_gone_within_us)
    within = timedelta(microseconds=tally.within_us)
    return Forgotten(sorted(tally.sessions), tally.claims, tally.values, tally.notes, within, tally.unreached)


async def _find(rpc: Rpc, request: memory_pb2.ForgetRequest) -> list[SessionInfo]:
    if request.session_id:
        asked = session_pb2.EraseSessionRequest(session_id=request.session_id, forks=request.forks, dry_run=True)
        return list((await rpc.call(asked, session_pb2.EraseSessionResponse)).sessions)
    sessions: list[SessionInfo] = []
    listing = session_pb2.ListSessionsRequest(user=request.user, page_size=1000)
    while request.user:
        reply = await rpc.call(listing, session_pb2.ListSessionsResponse)
        sessions += reply.sessions
        if not reply.next_page_token:
            break
        listing.page_token = reply.next_page_token
    return sessions


async def _forget_memories(
    rpc: Rpc, selector: memory_pb2.ForgetRequest, sessions: Sequence[SessionInfo], tally: _Tally
) -> None:
    request = memory_pb2.ForgetRequest()
    request.CopyFrom(selector)
    for session in sessions:
        request.sessions.add(session_id=session.id, incarnation=session.incarnation, user=session.created.user)
    while True:
        try:
            reply = await call_slow(rpc, request, memory_pb2.ForgetResponse)
        except LorelogError as error:
            if not _is_unserved(error) or request.memory_id:
                raise
            if await _memory_was_used(rpc, sessions, any_sign=bool(request.user)):
                raise SetupError(
                    "nothing was erased: these sessions went to a memory service, and there is none at this address. "
                    "Connect with memory= (--memory) too"
                ) from None
            tally.unreached = "memory"
            return
        tally.claims += reply.claims
        tally.values += reply.values
        tally.within_us = max(tally.within_us, reply.bytes_gone_within_us)
        await _redact(rpc, reply, tally)
        if not reply.next_page_token:
            return
        request.page_token = reply.next_page_token


async def _redact(rpc: Rpc, forgotten: memory_pb2.ForgetResponse, tally: _Tally) -> None:
    try:
        redact = session_pb2.RedactMemoriesRequest(memory_ids=forgotten.memory_ids)
        reply = await call_slow(rpc, redact, session_pb2.RedactMemoriesResponse)
    except LorelogError as error:
        if not _is_unserved(error):
            raise
        if forgotten.has_sessions:
            raise SetupError(
                "the memories are erased, but not the sessions: there is no session service at this address. "
                "Connect to both services, and forget again"
            ) from None
        tally.unreached = "session"
        return
    tally.notes += reply.notes
    tally.within_us = max(tally.within_us, reply.bytes_gone_within_us)


async def _memory_was_used(rpc: Rpc, sessions: Sequence[SessionInfo], *, any_sign: bool) -> bool:
    """Whether a session gave claims. For a user, who may have others, any compaction counts."""
    for session in sessions:
        request = session_pb2.ReadEventsRequest(session_id=session.id, after=session.forked_at, kinds=["compacted"])
        while session.created.user and session.created.remember:
            try:
                reply = await rpc.call(request, session_pb2.ReadEventsResponse)
            except NotFoundError:
                break
            if any(any_sign or event.compacted.claims for event in reply.events):
                return True
            if not reply.more or not reply.events:
                break
            request.after = reply.events[-1].seq
    return False
