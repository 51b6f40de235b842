"""Following a session, as server-sent events or over a WebSocket."""

import re
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from starlette.responses import Response
from starlette.websockets import WebSocket, WebSocketDisconnect, WebSocketState

from lorelog import exactjson
from lorelog.arguments import text
from lorelog.errors import InvalidInputError, LorelogError
from lorelog_app.gateway import wire
from lorelog_app.gateway.api.control import COMMANDS
from lorelog_app.gateway.log import Log
from lorelog_app.gateway.streaming import EventStream, briefly, data, until_one_ends
from lorelog_app.gateway.visit import Fields, Gateway, Seq, Visit, shaped

_PROTOCOL = "lorelog"
_EVENT_ID = re.compile(r"([0-9]{1,15})(?:@(.+))?")
_OWN_CLOSE_CODES = 4000
_RECONNECT_AFTER = b"retry: 1000\n\n"


class _Place(Fields):
    after: Seq = 0
    incarnation: str = ""


async def _open(visit: Visit) -> tuple[Log, int]:
    place = visit.query(_Place)
    if last := visit.connection.headers.get("last-event-id"):
        if not (match := _EVENT_ID.fullmatch(last)):
            raise InvalidInputError("Last-Event-ID must be the `id` of an event of this stream, or a seq")
        place = _Place(int(match[1]), match[2] or place.incarnation)
    log = await Log.open(visit, incarnation=place.incarnation and text(place.incarnation, "incarnation"))
    if place.after > log.info.head:
        raise InvalidInputError(f"there is no event {place.after}: the session's head is {log.info.head}")
    return log, place.after


async def stream(visit: Visit) -> Response:
    """An event's id names the incarnation too, so that no stream resumes into another session of the same id."""
    log, after = await _open(visit)
    if log.info.sealed and after == log.info.head:
        return Response(status_code=204)  # which tells an EventSource to stop
    incarnation = re.sub(r"[\0\r\n]", "", log.info.incarnation).encode()

    async def chunks() -> AsyncGenerator[bytes, None]:
        yield _RECONNECT_AFTER
        async with aclosing(log.pages(after)) as pages:
            async for page in pages:
                yield b"".join(b"id: %d@%s\n%s" % (each.seq, incarnation, data(wire.event(each))) for each in page)
        yield b"event: end\n" + data(b"{}")

    def failure(error: LorelogError) -> bytes:
        return b"event: failure\n" + data(wire.encode(wire.problem(error)))

    return EventStream(visit.gateway, chunks(), failure)


async def socket(gateway: Gateway, websocket: WebSocket) -> None:
    """It accepts before it checks the token, because a page cannot learn why a handshake was refused."""
    with suppress(WebSocketDisconnect):
        await websocket.accept(_PROTOCOL if _PROTOCOL in websocket.scope["subprotocols"] else None)
        code, last = 1000, wire.encode({"type": "end"})
        try:
            visit = await gateway.admit(websocket, token_in_query=True)
            log, after = await _open(visit)
            await _say(websocket, wire.encode({"type": "open", "session": wire.session(log.info)}))
            work = _send_events(websocket, log, after), _take_commands(websocket, visit, log)
            await until_one_ends(gateway, lambda: _say(websocket, b'{"type":"heartbeat"}'), *work)
        except LorelogError as error:
            code = _OWN_CLOSE_CODES + wire.status_of(error)
            last = wire.encode({"type": "failure", "error": wire.problem(error)})
        if websocket.client_state == websocket.application_state == WebSocketState.CONNECTED:
            await briefly(_close(websocket, last, code))


async def _say(websocket: WebSocket, json: bytes) -> None:
    try:
        await websocket.send_text(json.decode())
    except RuntimeError:  # how the server reports a socket that it has closed itself
        raise WebSocketDisconnect from None


async def _close(websocket: WebSocket, last: bytes, code: int) -> None:
    await _say(websocket, last)
    await websocket.close(code)


async def _send_events(websocket: WebSocket, log: Log, after: int) -> None:
    async with aclosing(log.pages(after)) as pages:
        async for page in pages:
            await _say(websocket, wire.spliced({"type": "events"}, events=wire.events(page)))


async def _take_commands(websocket: WebSocket, visit: Visit, log: Log) -> None:
    """One at a time, which keeps their order and holds back a client that sends too fast."""
    while (message := await websocket.receive())["type"] == "websocket.receive":
        ref = None
        try:
            sent = exactjson.parse(message.get("bytes") or (message.get("text") or "").encode(), "the command")
            fields = shaped(sent, dict[str, object])
            ref, name = fields.pop("ref", None), str(fields.pop("type", ""))
            if name not in COMMANDS:
                raise InvalidInputError(f"a command's `type` is one of: {', '.join(COMMANDS)}")
            command = shaped({**fields, "incarnation": log.info.incarnation}, COMMANDS[name])
            answer = {"type": "done", "ref": ref, "seq": await command.append(visit, log.info.id)}
        except LorelogError as error:
            answer = {"type": "refused", "ref": ref, "error": wire.problem(error)}
        await _say(websocket, wire.encode(answer))
