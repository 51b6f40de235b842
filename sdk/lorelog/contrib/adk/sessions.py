"""ADK's session service. A session is `adk/<app>/<user>/<id>`, and `app:` and `user:` state are values of the store."""

import asyncio
import copy
import functools
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from google.adk.errors import StaleSessionError
from google.adk.errors.already_exists_error import AlreadyExistsError
from google.adk.errors.session_not_found_error import SessionNotFoundError
from google.adk.events import Event
from google.adk.platform import time as platform_time
from google.adk.platform import uuid as platform_uuid
from google.adk.sessions import BaseSessionService, Session, State
from google.adk.sessions.base_session_service import GetSessionConfig, ListSessionsResponse

from lorelog import aio, background, events, ids
from lorelog.batching import batches
from lorelog.contrib.adk import records
from lorelog.contrib.adk.records import FRAMEWORK, STATE, Fields
from lorelog.contrib.common import AnyClient, Log, async_twin, each, keyed, listed
from lorelog.entries import Data
from lorelog.errors import ConflictError

_OPEN_SESSIONS = 4096
_VALUES_PER_CALL = 1000


@dataclass(slots=True)
class _Open:
    log: Log
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Orders the appends made through one session object. It is used on lorelog's own loop alone."""


class LorelogSessionService(BaseSessionService):
    """ADK's user is the session's user, and its app the session's agent."""

    def __init__(self, client: AnyClient) -> None:
        self._client = twin = async_twin(client)
        self._open = functools.lru_cache(_OPEN_SESSIONS)(lambda *name: _Open(records.log_of(twin, *name)))

    async def create_session(
        self, *, app_name: str, user_id: str, state: dict[str, Any] | None = None, session_id: str | None = None
    ) -> Session:
        session_id = (session_id or "").strip() or platform_uuid.new_uuid()
        given, now = records.dump_state(state or {}), platform_time.get_time()
        own = records.own_state(given)
        # Only one creation can use the id, since each has other content.
        first = Data(FRAMEWORK, STATE, {"state": own, "timestamp": now, "creation": ids.random_id()}, id="created")
        stored = await self._open(app_name, user_id, session_id).log.create()
        try:
            seq = await stored.extend([first])
        except ConflictError:
            raise AlreadyExistsError(f"Session with id {session_id} already exists.") from None
        await self._share(app_name, user_id, given)
        state = own | await self._shared(app_name, user_id)
        session = Session(app_name=app_name, user_id=user_id, id=session_id, state=state, last_update_time=now)
        _mark(session, stored, seq)
        return session

    async def get_session(
        self, *, app_name: str, user_id: str, session_id: str, config: GetSessionConfig | None = None
    ) -> Session | None:
        session = await self._load(app_name, user_id, session_id.strip(), config or GetSessionConfig())
        if session:
            session.state |= await self._shared(app_name, user_id)
        return session

    async def list_sessions(self, *, app_name: str, user_id: str | None = None) -> ListSessionsResponse:
        """The least recently updated first, with their state and without their events."""
        found = await listed(self._client, FRAMEWORK, app_name, *([] if user_id is None else [user_id]))
        no_events = GetSessionConfig(num_recent_events=0)
        names = [name for name, _ in found if len(name) == 4]
        sessions = [*filter(None, await each(lambda name: self._load(app_name, name[2], name[3], no_events), names))]
        users = list({session.user_id for session in sessions})
        shared = dict(zip(users, await each(lambda user: self._shared(app_name, user), users), strict=True))
        for session in sessions:
            session.state |= copy.deepcopy(shared[session.user_id])
        sessions.sort(key=lambda session: (session.last_update_time, session.user_id, session.id))
        return ListSessionsResponse(sessions=sessions)

    async def delete_session(self, *, app_name: str, user_id: str, session_id: str) -> None:
        """Forgets the session, and the memories that came from it."""
        await records.log_of(self._client, app_name, user_id, session_id.strip(), records.COPIES).forget()
        await self._open(app_name, user_id, session_id.strip()).log.forget()

    async def get_user_state(self, *, app_name: str, user_id: str) -> dict[str, Any]:
        items = await self._client.store.search(_user_namespace(app_name, user_id))
        return {item.key.removeprefix(State.USER_PREFIX): item.value for item in items}

    async def append_event(self, session: Session, event: Event) -> Event:
        return (await self.append_events(session, [event]))[0]

    async def append_events(self, session: Session, events: list[Event]) -> list[Event]:
        """All or none. Raises `StaleSessionError` if another writer has appended since `session` was read."""
        if lasting := [event for event in events if not event.partial]:
            await background.run(self._append(session, lasting, [records.dump(event) for event in lasting]))
        return list(events)

    async def _append(self, session: Session, new: list[Event], dumped: list[Fields]) -> None:
        async def write(stored: aio.Session) -> bool:
            try:
                items = [item for fields in dumped for item in records.to_items(fields)]
                seq = await stored.extend(items, expect=await _last_seen(session, stored))
            except ConflictError:
                raise StaleSessionError(f"Session {session.id} has changed since it was read. Get it again.") from None
            for event in new:
                if invocation := event.actions.rewind_before_invocation_id:
                    seq = await _rewind(stored, invocation, seq)
            _mark(session, stored, seq)
            return True

        opened = self._open(session.app_name, session.user_id, session.id)
        async with opened.lock:
            if not await opened.log.use(write):
                raise SessionNotFoundError(f"Session {session.id} not found.")
            session.last_update_time = new[-1].timestamp
            for event in new:
                await super().append_event(session, event)
            if changes := {key: value for fields in dumped for key, value in records.delta_of(fields).items()}:
                await self._share(session.app_name, session.user_id, changes)

    async def _load(self, app_name: str, user_id: str, session_id: str, config: GetSessionConfig) -> Session | None:
        """With its own state alone."""

        async def read(stored: aio.Session) -> Session | None:
            head = await stored.head()
            changes = [record for record in await keyed(stored, FRAMEWORK, STATE) if record.seq <= head]
            if not changes:  # its creation did not finish
                return None
            newest, recent = await _recent(stored, head, config)
            session = Session(app_name=app_name, user_id=user_id, id=session_id, state=records.fold_state(changes))
            session.events, session.last_update_time = recent, (newest or changes[0]).data["timestamp"]
            _mark(session, stored, head)
            return session

        return await self._open(app_name, user_id, session_id).log.use(read)

    async def _shared(self, app_name: str, user_id: str) -> Fields:
        found = await each(self._client.store.search, [_app_namespace(app_name), _user_namespace(app_name, user_id)])
        return {item.key: item.value for items in found for item in items}

    async def _share(self, app_name: str, user_id: str, changes: Mapping[str, Any]) -> None:
        for prefix, namespace, user in (
            (State.APP_PREFIX, _app_namespace(app_name), None),
            (State.USER_PREFIX, _user_namespace(app_name, user_id), user_id),
        ):
            puts = [(namespace, key, value) for key, value in changes.items() if key.startswith(prefix)]
            for batch in batches(puts, _VALUES_PER_CALL):
                await self._client.store.write(batch, user=user)


def _app_namespace(app_name: str) -> tuple[str, ...]:
    return "adk:app", app_name


def _user_namespace(app_name: str, user_id: str) -> tuple[str, ...]:
    return "adk:user", app_name, user_id


def _mark(session: Session, stored: aio.Session, seq: int) -> None:
    """ADK keeps this attribute for session services, and carries it through its own copies."""
    session._storage_update_marker = f"{stored.incarnation}:{seq}"


async def _last_seen(session: Session, stored: aio.Session) -> int:
    """The `seq` that the session object reflects. One that has been through JSON is judged by its time."""
    incarnation, _, seq = (session._storage_update_marker or "").rpartition(":")
    if incarnation == stored.incarnation:
        return int(seq)
    head = await stored.head()
    for newest in await keyed(stored, FRAMEWORK, "", newest=1):
        if incarnation or newest.data["timestamp"] > session.last_update_time:
            raise ConflictError("the session object is out of date")
    return head


async def _recent(stored: aio.Session, head: int, config: GetSessionConfig) -> tuple[events.Event | None, list[Event]]:
    """The record of the newest event, and the events that are asked for."""
    count, since = config.num_recent_events, config.after_timestamp
    chosen: list[events.Event] = []
    newest, messages = None, {}
    page = None if count is None else 2 * count + 2
    while head:
        read = await stored.events(through=head, kinds=("message", "framework"), newest_first=True, limit=page)
        for record in read:
            if record.kind == "message":
                messages[record.seq] = record
            elif records.is_event(record):
                newest = newest or record
                if len(chosen) == count:
                    return newest, [records.to_event(one, messages) for one in reversed(chosen)]
                if since is None or record.data["timestamp"] >= since:
                    chosen.append(record)
        head, page = read[-1].seq - 1 if len(read) == page else 0, page and 2 * page
    return newest, [records.to_event(one, messages) for one in reversed(chosen)]


async def _rewind(stored: aio.Session, invocation: str, seq: int) -> int:
    """Rolls back the messages that ADK has rewound, which withdraws their memories. ADK still reads every event."""
    for record in await keyed(stored, FRAMEWORK, ""):
        if record.data.get("invocation_id") == invocation:
            with suppress(ConflictError):  # another writer has gone on from here
                return await stored.rollback(record.seq - 1 - records.has_message(record), expect=seq)
            break
    return seq
