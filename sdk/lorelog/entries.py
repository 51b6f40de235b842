"""Turning what a caller appends into events."""

from dataclasses import KW_ONLY, dataclass
from datetime import datetime
from typing import Any

from lorelog import exactjson, formats, ids, times
from lorelog.arguments import optional_text, text
from lorelog.v1 import events_pb2 as pb


@dataclass(slots=True)
class Entry:
    """A message with the options of `append`, for `extend`."""

    message: Any
    """A dict in a provider's shape, or the reply object of a provider's package."""
    _: KW_ONLY
    id: str | None = None
    said_at: datetime | None = None
    pin: bool = False
    fresh_for: times.Duration | None = None
    resource: str | None = None
    format: str | None = None
    author: str | None = None
    synthetic: bool = False


@dataclass(slots=True)
class Data:
    """A framework's own record, for `extend`. It is in no context and gives no memories."""

    framework: str
    key: str
    value: Any
    _: KW_ONLY
    id: str | None = None


def event_id(given: str | None) -> str:
    return ids.event_id() if given is None else text(given, "id")


def freshness(fresh_for: times.Duration | None, resource: str | None) -> pb.Freshness | None:
    if fresh_for is None and resource is None:
        return None
    return pb.Freshness(
        fresh_for_us=times.duration_us(fresh_for, "fresh_for"), resource=optional_text(resource, "resource") or ""
    )


def to_events(item: Any, answers: int = 0) -> list[pb.Event]:
    """`answers` is the head of the context that a reply among them answers. One reply may be several messages."""
    if isinstance(item, Data):
        body = pb.FrameworkData(framework=text(item.framework, "framework"), key=item.key and text(item.key, "key"))
        return [pb.Event(id=event_id(item.id), json=exactjson.dumps(item.value), framework=body)]
    entry = item if isinstance(item, Entry) else Entry(item)
    if isinstance(entry.message, dict):
        return [_event(entry, entry.message, entry.format, event_id(entry.id), answers)]
    stored, first_id = formats.to_stored(entry.message), event_id(entry.id)
    events = [
        _event(entry, message, stored.format, f"{first_id}/{n}" if n else first_id, answers)
        for n, message in enumerate(stored.messages)
    ]
    if events and stored.usage:
        events[-1].message.usage_json = exactjson.dumps(stored.usage, "usage")
    return events


def _event(entry: Entry, message: dict[str, Any], format: str | None, id: str, answers: int) -> pb.Event:
    event = pb.Event(id=id, json=exactjson.dumps(message, "message"))
    body = event.message
    body.SetInParent()
    if format is not None:
        body.format = text(format, "format")
    if entry.said_at is not None:
        body.said_at = times.aware(entry.said_at, "said_at").isoformat()
    if entry.author:
        event.author = text(entry.author, "author")
    if entry.pin:
        body.pinned = True
    if entry.synthetic:
        body.synthetic = True
    if (fresh := freshness(entry.fresh_for, entry.resource)) is not None:
        body.freshness.CopyFrom(fresh)
    if answers and formats.read(message, format or "").role == "assistant":
        body.answers = answers
    return event
