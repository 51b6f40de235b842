"""Telling a retry from a new write, by the ids of its events."""

from collections.abc import Sequence

from lorelog import exactjson
from lorelog.errors import ConflictError, InvalidInputError
from lorelog.v1.events_pb2 import Event
from lorelog_session.history import Session
from lorelog_session.kinds import kind_of


def first_answer(session: Session, events: Sequence[Event]) -> int | None:
    """The `seq` that this call was given before, or None if it is new."""
    stored = [session.with_id(event.id) if event.id else None for event in events]
    if not any(stored):
        if len(events) > 1 and len(ids := [event.id for event in events if event.id]) != len(set(ids)):
            raise InvalidInputError("two events in one call have the same id")
        return None
    seq = 0
    for event, before in zip(events, stored, strict=True):
        if before is None and event.id:
            raise ConflictError(f"the id {event.id!r} is new, but others in the same call were appended before")
        if before is not None and not _same(event, before):
            raise ConflictError(f"the id {event.id!r} was used at seq {before.seq} for other content")
        seq = before.seq if before else seq + 1
    return seq


def _same(sent: Event, stored: Event) -> bool:
    if _subject(sent) != _subject(stored):
        return False
    if sent.json == stored.json:
        return True
    # Another encoder may spell the same value otherwise. Comparing `repr` keeps key order, and 1 apart from 1.0.
    return bool(sent.json and stored.json) and repr(exactjson.loads(sent.json)) == repr(exactjson.loads(stored.json))


def _subject(event: Event) -> object:
    """What an event is about, leaving out what the service fills in and what a retry from elsewhere may change."""
    match kind := kind_of(event):
        case "message":
            return kind
        case "state":
            return kind, event.state.name, event.state.deleted
        case "rollback":
            return kind, event.rollback.checkpoint or event.rollback.to_seq
        case "step":
            return kind, event.step.key, event.step.phase
        case _:
            return kind, getattr(event, kind)
