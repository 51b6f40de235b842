"""Copies sessions event for event, with their ids, times and incarnations."""

from collections import defaultdict
from collections.abc import AsyncIterator, Sequence

from lorelog.aio import Client, Session
from lorelog.aio.rpc import Rpc
from lorelog.errors import ConflictError, InvalidInputError, LimitError, NotFoundError, PermissionDeniedError
from lorelog.events import SessionInfo
from lorelog.v1 import session_pb2 as pb
from lorelog.v1.events_pb2 import Event
from lorelog_app.copying.report import Progress, Report
from lorelog_app.pool import Pool

_AT_ONCE = 16
_CALL_BYTES = 2 << 20
# What each deployment appends by itself as time passes. Two copies may differ in these and still hold the same.
_UPKEEP = frozenset({"hand_off", "compacted", "sealed", "run"})


async def other_tenants(rpc: Rpc) -> set[str]:
    """The tenants with sessions that a copy through this connection leaves behind, if it may know of them."""
    own = await rpc.call(pb.ListSessionsRequest(page_size=1), pb.ListSessionsResponse)
    request = pb.ListSessionsRequest(page_size=1000, all_tenants=True)
    tenants: set[str] = set()
    while True:
        try:
            page = await rpc.call(request, pb.ListSessionsResponse)
        except PermissionDeniedError:
            return set()
        tenants.update(info.tenant for info in page.sessions)
        if not page.next_page_token:
            return tenants - {info.tenant for info in own.sessions}
        request.page_token = page.next_page_token


async def copy_sessions(
    sessions: Sequence[SessionInfo], source: Client, target: Client, report: Report, progress: Progress
) -> None:
    """Goes a generation at a time, since a fork needs its parent. The forks of one that failed are left out."""
    forks: defaultdict[str | None, list[SessionInfo]] = defaultdict(list)
    for info in sessions:
        forks[info.parent_id].append(info)
    following = forks.pop(None, [])

    async def copy_one(info: SessionInfo) -> None:
        try:
            await _copy(info, await source.get_session(info.id), target, report)
        except (ConflictError, InvalidInputError, LimitError, NotFoundError) as error:
            report.problems.append(f"session {info.id}: {error}")
        else:
            report.sessions += 1
            report.events += info.head - (info.forked_at or 0)
            following.extend(forks.pop(info.id, []))
        progress("Copying sessions", report.sessions, len(sessions))

    while following:
        generation, following = following, []
        async with Pool(_AT_ONCE) as pool:
            for info in generation:
                await pool.start(copy_one(info))
    report.problems += (f"session {info.id}: its parent was not copied" for left in forks.values() for info in left)


async def _copy(info: SessionInfo, original: Session, target: Client, report: Report) -> None:
    def events(after: int) -> AsyncIterator[Event]:
        return (event.raw async for event in original.events(after, through=info.head))

    async def same_through(copy: Session, after: int) -> int:
        copies = aiter(copy.events(after))
        async for event in events(after):
            if (copied := await anext(copies, None)) is None or copied.raw != event:
                break
            after = event.seq
        return after

    same = info.forked_at or 0
    if copy := await _find(target, info.id):
        there = await copy.info()
        if there.incarnation != info.incarnation:
            raise ConflictError("the target has another session with this id")
        same = await same_through(copy, same)
        if same < min(info.head, there.head):
            async for event in events(same):
                if event.WhichOneof("body") not in _UPKEEP:
                    raise ConflictError(f"source and target have each gone their own way since event {same}")
            return
    if same < info.head:
        await _write(info, events(same), target.rpc, report)
        if (same := await same_through(await target.get_session(info.id), same)) < info.head:
            raise ConflictError(f"event {same + 1} did not read back as it was written")


async def _find(client: Client, id: str) -> Session | None:
    try:
        return await client.get_session(id)
    except NotFoundError:
        return None


async def _write(info: SessionInfo, events: AsyncIterator[Event], target: Rpc, report: Report) -> None:
    async def send(batch: list[Event]) -> None:
        request = pb.RestoreSessionRequest(
            session_id=info.id, incarnation=info.incarnation, events=batch, source_head=info.head
        )
        await target.call(request, pb.RestoreSessionResponse)
        report.events_written += len(batch)

    batch: list[Event] = []
    size = 0
    async for event in events:
        if batch and size + event.ByteSize() > _CALL_BYTES:
            await send(batch)
            batch, size = [], 0
        batch.append(event)
        size += event.ByteSize()
    await send(batch)
