"""Reading sessions."""

from collections.abc import AsyncIterator
from contextlib import aclosing

from starlette.responses import Response, StreamingResponse

from lorelog.times import from_us
from lorelog.v1 import session_pb2 as rpc
from lorelog.v1.events_pb2 import RUN_PHASE_STARTED, Event
from lorelog_app.gateway import wire
from lorelog_app.gateway.log import Log
from lorelog_app.gateway.visit import Fields, Seq, Size, Visit


async def me(visit: Visit) -> object:
    caller = visit.caller
    return {
        "tenant": caller.tenant,
        "user": caller.user,
        "session": caller.session,
        "verbs": sorted(caller.verbs),
        "expires": caller.expires_us and from_us(caller.expires_us),
    }


class _Listing(Fields):
    user: str | None = None
    agent: str | None = None
    prefix: str = ""
    worst_first: bool = False
    limit: Size = 100
    page_token: str = ""


async def listing(visit: Visit) -> object:
    asked = visit.query(_Listing)
    request = rpc.ListSessionsRequest(
        user=asked.user,
        agent=asked.agent,
        id_prefix=asked.prefix,
        worst_first=asked.worst_first,
        page_size=asked.limit,
        page_token=asked.page_token,
    )
    page = await visit.client.rpc.call(request, rpc.ListSessionsResponse)
    return {"sessions": [*map(wire.session, page.sessions)], "next_page_token": page.next_page_token}


class _Opening(Fields):
    id: str
    user: str | None = None
    agent: str | None = None
    remember: bool = True


async def open_session(visit: Visit) -> object:
    asked = await visit.body(_Opening)
    session = await visit.client.session(asked.id, user=asked.user, agent=asked.agent, remember=asked.remember)
    return {**wire.session((await Log.open(visit, session.id)).info), "created": session.created}


async def info(visit: Visit) -> object:
    return wire.session((await Log.open(visit)).info)


class _Moment(Fields):
    at: Seq = 0


class _Messages(_Moment):
    last: Size | None = None


async def messages(visit: Visit) -> Response:
    """Sent a page at a time. A failure after the first breaks the connection, so a part never passes for the whole."""
    asked, calls = visit.query(_Messages), visit.client.rpc
    request = rpc.ReadMessagesRequest(session_id=visit.path("session"), at=asked.at, last=asked.last or 0)

    async def chunks() -> AsyncIterator[bytes]:
        opening = lead = b'{"messages":['
        async with aclosing(calls.stream(request, rpc.ReadMessagesResponse)) as pages:
            async for page in pages:
                yield lead + memoryview(page.json)[1:-1]
                lead = b","
        yield opening + b"]}" if lead is opening else b"]}"

    async def begin() -> Response:
        rest = chunks()
        return StreamingResponse(_after(await anext(rest), rest), media_type="application/json")

    return await calls.retrying(begin)


async def _after(first: bytes, rest: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    yield first
    async for chunk in rest:
        yield chunk


async def state(visit: Visit) -> object:
    asked, log = visit.query(_Moment), await Log.open(visit)
    at = asked.at or log.info.head
    return {"state": await log.state(at), "at": at}


class _Events(Fields):
    after: Seq = 0
    through: Seq = 0
    kinds: str = ""
    limit: Size = 1000
    newest_first: bool = False
    visible_only: bool = False


async def events(visit: Visit) -> Response:
    asked = visit.query(_Events)
    request = rpc.ReadEventsRequest(
        session_id=visit.path("session"),
        after=asked.after,
        through=asked.through,
        kinds=asked.kinds.replace(",", " ").split(),
        limit=asked.limit,
        newest_first=asked.newest_first,
        visible_only=asked.visible_only,
    )
    page = await visit.client.rpc.call(request, rpc.ReadEventsResponse)
    return wire.json_response(wire.spliced({"more": page.more, "head": page.head}, events=wire.events(page.events)))


async def snapshot(visit: Visit) -> Response:
    """What a page needs before it follows the session from its head, without the deltas of finished replies."""
    log = await Log.open(visit)
    head = log.info.head
    shown = await log.latest(visit.gateway.settings.chat_history, head, ["message", "control"])
    shown = sorted([*shown, *await _open_deltas(log)], key=lambda event: event.seq)
    fields = {"session": wire.session(log.info), "state": await log.state(head)}
    return wire.json_response(wire.spliced(fields, events=wire.events(shown)))


async def _open_deltas(log: Log) -> list[Event]:
    unseen, after = {*log.info.runs.values()}, log.info.head
    async for event in log.backwards(after if unseen else 0, ["run"]):
        if event.run.phase == RUN_PHASE_STARTED and event.run_id in unseen:
            unseen.remove(event.run_id)
            after = event.seq
            if not unseen:
                break
    streams: dict[str, list[Event]] = {}
    async for event in log.forwards(after, log.info.head, kinds=["delta", "message"]):
        if event.HasField("delta"):
            streams.setdefault(event.delta.stream_id, []).append(event)
        else:
            streams.pop(event.message.stream_id, None)
    return [event for deltas in streams.values() for event in deltas]
