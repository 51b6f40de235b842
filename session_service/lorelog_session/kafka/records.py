"""The records of the events topic. Keys are opaque, since they outlive values."""

from functools import cache

from lorelog.errors import SetupError
from lorelog.v1.events_pb2 import Event
from lorelog.v1.topics_pb2 import SessionRecord
from lorelog_common.topics.base import TYPE_HEADER, VERSION, VERSION_HEADER
from lorelog_common.topics.kafka.wire import Headers, Outgoing, Stored
from lorelog_session.kinds import kind_of
from lorelog_session.store.log import Log

EVENT_HEADER = "lorelog-event"

EVENT, OWNER, IDENTITY, TICK = b"event", b"owner", b"identity", b"tick"
"""What a key starts with."""

Name = tuple[str, int, int]
"""An event's incarnation, `seq` and origin. The origin is the offset at which its writer expected its batch.

No two writers expect the same offset, so a deposed owner's stray record can never replace an event in compaction.
"""

_VERSION = VERSION_HEADER, VERSION.encode()


@cache
def _headers(record_type: str, kind: str = "") -> Headers:
    return [(TYPE_HEADER, record_type.encode()), _VERSION, *([(EVENT_HEADER, kind.encode())] if kind else [])]


def _key(incarnation: str, seq: int, origin: int) -> bytes:
    return f"event/{incarnation}/{seq}/{origin}".encode()


def event(log: Log, stored: Event, origin: int) -> Outgoing:
    kind = kind_of(stored)
    if kind == "erased":
        record = SessionRecord(incarnation=log.incarnation, event=stored)
    else:
        record = SessionRecord(tenant=log.tenant, session_id=log.id, incarnation=log.incarnation, event=stored)
    return (
        _key(log.incarnation, stored.seq, origin),
        record.SerializeToString(),
        _headers("lorelog.v1.SessionRecord", kind),
    )


def tombstone(name: Name) -> Outgoing:
    return _key(*name), None, _headers("tombstone")


def claim(producer: int) -> Outgoing:
    return b"owner/%d" % producer, b"", _headers("owner")


def fence(producer: int) -> Outgoing:
    return b"owner/%d" % producer, None, _headers("tombstone")


def identity(partitions: int, random: str) -> Outgoing:
    return f"identity/{partitions}/{random}".encode(), b"", _headers("identity")


def tick() -> Outgoing:
    return TICK, b"", _headers("tick")


def split(record: Stored) -> tuple[bytes, bytes]:
    """What kind of record it is, and the rest of its key."""
    for name, value in record.headers:
        if name == VERSION_HEADER:
            if value != _VERSION[1]:
                raise SetupError(f"the record at offset {record.offset} has the format {value!r}: upgrade lorelog")
            kind, _, rest = (record.key or b"").partition(b"/")
            return kind, rest
    return b"", b""


def name_of(rest: bytes) -> Name:
    incarnation, seq, origin = rest.rsplit(b"/", 2)
    return incarnation.decode(), int(seq), int(origin)
