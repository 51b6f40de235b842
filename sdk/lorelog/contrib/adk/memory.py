"""ADK's memory service. It works beside any session service."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime

from google.adk.events import Event
from google.adk.events._rewind_events import get_active_events
from google.adk.memory import BaseMemoryService
from google.adk.memory.base_memory_service import SearchMemoryResponse
from google.adk.memory.memory_entry import MemoryEntry
from google.adk.sessions import Session
from google.genai import types

from lorelog import aio
from lorelog.contrib import naming
from lorelog.contrib.adk import records
from lorelog.contrib.adk.records import COPIES, FRAMEWORK
from lorelog.contrib.common import AnyClient, append_new, async_twin, keyed
from lorelog.errors import InvalidInputError, NotFoundError
from lorelog.memories import Memory, Statement


class LorelogMemoryService(BaseMemoryService):
    """`budget` is the most tokens that a search returns. With `wait`, adding returns once the memories can be found.

    As in ADK, an app does not see what the user told another app, unless `across_apps`.
    """

    def __init__(self, client: AnyClient, *, budget: int = 500, wait: bool = True, across_apps: bool = False) -> None:
        self._client, self._budget, self._wait, self._across_apps = async_twin(client), budget, wait, across_apps

    async def add_session_to_memory(self, session: Session) -> None:
        await self.add_events_to_memory(
            app_name=session.app_name, user_id=session.user_id, events=session.events, session_id=session.id
        )

    async def add_events_to_memory(
        self,
        *,
        app_name: str,
        user_id: str,
        events: Sequence[Event],
        session_id: str | None = None,
        custom_metadata: Mapping[str, object] | None = None,
    ) -> None:
        """Events that lorelog's session service holds are compacted where they are. The others are copied, once."""
        name = app_name, user_id, session_id or ""
        known = await records.log_of(self._client, *name).use(self._hand_off) or set()
        new = {event.id: event for event in get_active_events(list(events)) if event.id not in known}
        groups = [
            [records.to_entry(fields, fields["content"], naming.session_id("event", fields["id"]))]
            for fields in (records.dump(event) for event in new.values() if not event.partial)
            if fields.get("content")
        ]

        async def copy(stored: aio.Session) -> None:
            copied = {event.id async for event in stored.events(kinds="message")}
            await append_new(stored, [group for group in groups if group[0].id not in copied])
            await stored.hand_off(self._wait)

        if groups:
            await records.log_of(self._client, *name, COPIES).write(copy)

    async def add_memory(
        self,
        *,
        app_name: str,
        user_id: str,
        memories: Sequence[MemoryEntry],
        custom_metadata: Mapping[str, object] | None = None,
    ) -> None:
        origin = naming.prefix(COPIES, app_name)
        await self._client.remember_all([_to_statement(entry, origin) for entry in memories], user=user_id)

    async def search_memory(self, *, app_name: str, user_id: str, query: str) -> SearchMemoryResponse:
        found = await self._client.recall(query, user=user_id, agent=app_name, budget=self._budget)
        return SearchMemoryResponse(memories=[_to_entry(one) for one in found.memories if self._sees(app_name, one)])

    async def delete_memory(self, *, app_name: str, user_id: str, memory_id: str | None = None) -> None:
        """Forgets one of this user's memories."""
        with suppress(NotFoundError):
            if memory_id and self._sees(app_name, await self._client.get_memory(memory_id, user=user_id)):
                await self._client.forget(memory=memory_id)

    async def _hand_off(self, stored: aio.Session) -> set[str]:
        """Gives the ids of the session's events."""
        known = {record.data["id"] for record in await keyed(stored, FRAMEWORK, "") if records.is_event(record)}
        await stored.hand_off(self._wait)
        return known

    def _sees(self, app_name: str, memory: Memory) -> bool:
        any_app, this_app = (
            tuple(naming.prefix(kind, *app) for kind in (FRAMEWORK, COPIES)) for app in ([], [app_name])
        )
        origins = [source.session_id or source.document for source in memory.sources]
        from_other_apps = [origin.startswith(any_app) and not origin.startswith(this_app) for origin in origins]
        return self._across_apps or memory.shared or not all(from_other_apps)


def _to_statement(entry: MemoryEntry, origin: str) -> Statement:
    text = "\n".join(part.text for part in entry.content.parts or () if part.text and not part.thought)
    if not text:
        raise InvalidInputError("a memory entry needs a part with text")
    said_at = datetime.fromisoformat(entry.timestamp).astimezone() if entry.timestamp else None
    return Statement(text, id=entry.id and origin + entry.id, said_at=said_at, document=origin)


def _to_entry(memory: Memory) -> MemoryEntry:
    return MemoryEntry(
        id=memory.id,
        content=types.Content(role="user", parts=[types.Part(text=memory.headline)]),
        timestamp=memory.sources[-1].said_at.isoformat() if memory.sources else None,
        custom_metadata={"type": memory.type, "score": memory.score},
    )
