"""How events, sessions and errors look in JSON."""

import json
import math
from collections.abc import Iterable
from typing import Any

import msgspec
from starlette.responses import Response

from lorelog import exactjson, formats
from lorelog.errors import LimitError, LorelogError
from lorelog.events import SessionInfo, fields_of
from lorelog.times import SECOND, from_us
from lorelog.v1 import session_pb2
from lorelog.v1.events_pb2 import Event

_encode = msgspec.json.Encoder().encode
_LINE_ENDS_TO_SPACES = bytes.maketrans(b"\r\n", b"  ")
_STATUS = {
    "INVALID_ARGUMENT": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "ABORTED": 409,
    "CANCELLED": 409,
    "FAILED_PRECONDITION": 409,
    "RESOURCE_EXHAUSTED": 413,
    "UNAVAILABLE": 503,
}


class TooFastError(LimitError):
    """A rate limit's refusal. The gateway passes it on at once, where a client of the services would retry."""

    reason = "RATE_LIMITED"


def encode(value: Any) -> bytes:
    """One line of JSON."""
    try:
        return _encode(value)
    except UnicodeEncodeError:  # lone surrogates, which only the standard library writes
        return json.dumps(value, separators=(",", ":")).encode()


def spliced(fields: dict[str, Any], **encoded: bytes) -> bytes:
    """An object of these fields, of which there is at least one, and of values that are JSON already."""
    return b"".join([encode(fields)[:-1], *(b',"%s":%s' % (n.encode(), value) for n, value in encoded.items()), b"}"])


def event(raw: Event) -> bytes:
    """Every event leaves through here, so a private slot shows neither its name nor its value, whatever the token."""
    kind = raw.WhichOneof("body") or "unknown"
    fields: dict[str, Any] = {
        "seq": raw.seq,
        "kind": kind,
        "id": raw.id,
        "time": from_us(raw.time_us).isoformat(),
        "author": raw.author,
        "run_id": raw.run_id,
    }
    if raw.state.private:
        return encode({**fields, "details": {"private": True}})
    fields["details"] = {} if kind == "unknown" else fields_of(getattr(raw, kind))
    if kind == "message":
        fields["view"] = _view(view_of(raw))
    return spliced(fields, data=raw.json.translate(_LINE_ENDS_TO_SPACES)) if raw.json else encode(fields)


def events(raws: Iterable[Event]) -> bytes:
    return b"[%s]" % b",".join(map(event, raws))


def slots(raws: Iterable[Event]) -> dict[str, Any]:
    return {raw.state.name: exactjson.loads(raw.json) for raw in raws if not raw.state.private}


def view_of(message: Event) -> formats.View:
    return formats.read(exactjson.loads(message.json), message.message.format)


def _view(view: formats.View) -> dict[str, Any]:
    return {
        "role": view.role,
        "speaker": view.speaker,
        "text": view.text,
        "reasoning": view.reasoning,
        "calls": [call._asdict() for call in view.calls],
        "results": [result._asdict() for result in view.results],
    }


def session(raw: session_pb2.SessionInfo) -> dict[str, Any]:
    return {**msgspec.to_builtins(SessionInfo.of(raw)), "lifetime": raw.created.lifetime_us / SECOND or None}


def status_of(error: LorelogError) -> int:
    return 429 if isinstance(error, TooFastError) else _STATUS.get(error.status, 500)


def problem(error: LorelogError) -> dict[str, Any]:
    return {"status": status_of(error), "reason": error.reason, "message": str(error), "metadata": error.metadata}


def json_response(body: bytes, status: int = 200) -> Response:
    return Response(body, status, media_type="application/json")


def error_response(error: LorelogError, status: int | None = None) -> Response:
    status = status or status_of(error)
    response = json_response(encode({"error": {**problem(error), "status": status}}), status)
    if status == 401:
        response.headers["www-authenticate"] = "Bearer"
    if status in (429, 503):
        response.headers["retry-after"] = str(math.ceil(int(error.metadata.get("retry_after_us", 1)) / SECOND))
    return response
