"""Reading an ADK session object, and knowing how much of the log it reflects."""

import asyncio
from typing import Any

from google.adk.events import Event
from google.adk.sessions import Session
from google.adk.sessions.base_session_service import GetSessionConfig

from lorelog import aio, events
from lorelog.contrib.adk import records
from lorelog.contrib.adk.records import FRAMEWORK, STATE
from lorelog.contrib.common import keyed
from lorelog.errors import ConflictError

_KINDS = "framework", "rollback"


async def read_session(
    stored: aio.Session, app_name: str, user_id: str, session_id: str, config: GetSessionConfig
) -> Session | None:
    """With its own state alone."""
    head, count, since = await stored.head(), config.num_recent_events, config.after_timestamp
    reading_all = count is None and since is None
    (log, chosen), visible = await asyncio.gather(
        _records(stored, head, count, since), stored.messages(at=head, last=None if reading_all else 0)
    )
    holding_state = log if count is None else await keyed(stored, FRAMEWORK, STATE)
    changes = [record for record in holding_state if record.seq <= head and records.key_of(record).startswith(STATE)]
    if not changes:  # its creation did not finish
        return None
    await _add_contents(stored, chosen, [] if any(event.kind == "rollback" for event in log) else visible)
    session = Session(app_name=app_name, user_id=user_id, id=session_id, state=records.fold_state(changes))
    session.events = list(chosen.values())
    session.last_update_time = next(filter(records.is_event, reversed(log)), changes[0]).data["timestamp"]
    mark(session, stored, head)
    return session


async def _records(
    stored: aio.Session, head: int, count: int | None, since: float | None
) -> tuple[list[events.Event], dict[int, Event]]:
    """The last records, which include the newest event's, and by `seq` the events that are asked for."""
    limit = None if count is None else count + 1
    while True:
        log = (await stored.events(through=head, kinds=_KINDS, newest_first=True, limit=limit))[::-1]
        every = [*filter(records.is_event, log)]
        chosen = [record for record in every if since is None or record.data["timestamp"] >= since]
        if count is not None:
            chosen = chosen[max(len(chosen) - count, 0) :]
        if len(log) != limit or (every and len(chosen) == count):
            return log, {record.seq: Event.model_validate_json(record.raw.json) for record in chosen}
        limit = 4 * len(log)


async def _add_contents(stored: aio.Session, chosen: dict[int, Event], messages: list[Any]) -> None:
    """Messages are read fastest as one array, without their `seq`s. That serves if it has just one for each event."""
    if lacking := {seq - 1: event for seq, event in chosen.items() if records.lacks_content(event)}:
        if len(messages) != len(lacking):
            between = await stored.events(min(lacking) - 1, through=max(lacking), kinds="message")
            messages = [message.data for message in between if message.seq in lacking]
        for event, message in zip(lacking.values(), messages, strict=True):
            event.content = records.to_content(message)


def mark(session: Session, stored: aio.Session, seq: int) -> None:
    """ADK keeps this attribute for session services, and carries it through its own copies."""
    session._storage_update_marker = f"{stored.incarnation}:{seq}"


async def last_seen(session: Session, stored: aio.Session) -> int:
    """The `seq` that the session object reflects. One that has been through JSON is judged by its time."""
    incarnation, _, seq = (session._storage_update_marker or "").rpartition(":")
    if incarnation == stored.incarnation:
        return int(seq)
    head = await stored.head()
    for newest in await keyed(stored, FRAMEWORK, "", newest=1):
        if incarnation or newest.data["timestamp"] > session.last_update_time:
            raise ConflictError("the session object is out of date")
    return head
