"""ADK's session service. A session is `adk/<app>/<user>/<id>`."""

import asyncio
import copy
import functools
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from google.adk.errors import StaleSessionError
from google.adk.errors.already_exists_error import AlreadyExistsError
from google.adk.errors.session_not_found_error import SessionNotFoundError
from google.adk.events import Event
from google.adk.platform import time as platform_time
from google.adk.platform import uuid as platform_uuid
from google.adk.sessions import BaseSessionService, Session
from google.adk.sessions.base_session_service import GetSessionConfig, ListSessionsResponse

from lorelog import aio, background, ids
from lorelog.contrib.adk import records
from lorelog.contrib.adk.reading import last_seen, mark, read_session
from lorelog.contrib.adk.records import FRAMEWORK, STATE, Fields
from lorelog.contrib.adk.shared import SharedState
from lorelog.contrib.common import OPEN_LOGS, AnyClient, Log, async_twin, each, keyed, listed
from lorelog.entries import Data
from lorelog.errors import ConflictError


@dataclass(slots=True)
class _Open:
    log: Log
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Orders the appends made through one session object. It is used on lorelog's own loop alone."""


class LorelogSessionService(BaseSessionService):
    """ADK's user is the session's user, and its app the session's agent."""

    def __init__(self, client: AnyClient) -> None:
        self._client = twin = async_twin(client)
        self._shared = SharedState(twin)
        self._open = functools.lru_cache(OPEN_LOGS)(lambda *name: _Open(records.log_of(twin, *name)))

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
        await self._shared.write(app_name, user_id, given)
        state = own | await self._shared.read(app_name, user_id)
        session = Session(app_name=app_name, user_id=user_id, id=session_id, state=state, last_update_time=now)
        mark(session, stored, seq)
        return session

    async def get_session(
        self, *, app_name: str, user_id: str, session_id: str, config: GetSessionConfig | None = None
    ) -> Session | None:
        session, shared = await asyncio.gather(
            self._load(app_name, user_id, session_id.strip(), config or GetSessionConfig()),
            self._shared.read(app_name, user_id),
        )
        if session:
            session.state |= shared
        return session

    async def list_sessions(self, *, app_name: str, user_id: str | None = None) -> ListSessionsResponse:
        """The least recently updated first, with their state and without their events."""
        found = await listed(self._client, FRAMEWORK, app_name, *([] if user_id is None else [user_id]))
        no_events = GetSessionConfig(num_recent_events=0)
        names = [name for name, _ in found if len(name) == 4]
        sessions = [*filter(None, await each(lambda name: self._load(app_name, name[2], name[3], no_events), names))]
        users = list({session.user_id for session in sessions})
        shared = dict(zip(users, await each(lambda user: self._shared.read(app_name, user), users), strict=True))
        for session in sessions:
            session.state |= copy.deepcopy(shared[session.user_id])
        sessions.sort(key=lambda session: (session.last_update_time, session.user_id, session.id))
        return ListSessionsResponse(sessions=sessions)

    async def delete_session(self, *, app_name: str, user_id: str, session_id: str) -> None:
        """Forgets the session, and the memories that came from it."""
        await records.log_of(self._client, app_name, user_id, session_id.strip(), records.COPIES).forget()
        await self._open(app_name, user_id, session_id.strip()).log.forget()

    async def get_user_state(self, *, app_name: str, user_id: str) -> dict[str, Any]:
        return await self._shared.of_user(app_name, user_id)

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
                seq = await stored.extend(items, expect=await last_seen(session, stored))
            except ConflictError:
                raise StaleSessionError(f"Session {session.id} has changed since it was read. Get it again.") from None
            for event in new:
                if invocation := event.actions.rewind_before_invocation_id:
                    seq = await _rewind(stored, invocation, seq)
            mark(session, stored, seq)
            return True

        opened = self._open(session.app_name, session.user_id, session.id)
        async with opened.lock:
            if not await opened.log.use(write):
                raise SessionNotFoundError(f"Session {session.id} not found.")
            session.last_update_time = new[-1].timestamp
            for event in new:
                await super().append_event(session, event)
            if changes := {key: value for fields in dumped for key, value in records.delta_of(fields).items()}:
                await self._shared.write(session.app_name, session.user_id, changes)

    async def _load(self, app_name: str, user_id: str, session_id: str, config: GetSessionConfig) -> Session | None:
        """With its own state alone."""

        log = self._open(app_name, user_id, session_id).log
        return await log.use(lambda stored: read_session(stored, app_name, user_id, session_id, config))


async def _rewind(stored: aio.Session, invocation: str, seq: int) -> int:
    """Rolls back the messages that ADK has rewound, which withdraws their memories. ADK still reads every event."""
    for record in await keyed(stored, FRAMEWORK, ""):
        if record.data.get("invocation_id") == invocation:
            with suppress(ConflictError):  # another writer has gone on from here
                return await stored.rollback(record.seq - 1 - records.has_message(record), expect=seq)
            break
    return seq
