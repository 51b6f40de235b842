"""The Claude Agent SDK's session store.

A transcript is the session `claude/<project>/<session>`, and a sub-agent's has its subpath as a further part. An entry
that holds a message is stored as that message, followed by a record with the entry's other fields.
"""

import functools
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any, cast

from claude_agent_sdk import (
    SessionKey,
    SessionListSubkeysKey,
    SessionStore,
    SessionStoreEntry,
    SessionStoreListEntry,
    SessionSummaryEntry,
    fold_session_summary,
)

from lorelog import aio
from lorelog.contrib import naming
from lorelog.contrib.common import OPEN_LOGS, AnyClient, Item, Log, append_new, async_twin, each, keyed, listed
from lorelog.entries import Data, Entry
from lorelog.events import Event, SessionInfo

__all__ = ["LorelogSessionStore"]

_FRAMEWORK = "claude"
_WHOLE, _AROUND_MESSAGE, _SUMMARY = "entry", "entry+message", "summary"
_NOT_TYPED_BY_A_PERSON = ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "isSidechain", "forkedFrom")
_SUMMARY_EVERY = 128
"""In events. A listing folds what came after the last stored summary, so writers need not agree on anything."""


class LorelogSessionStore(SessionStore):
    """With a `user`, transcripts are that user's and give memories."""

    def __init__(self, client: AnyClient, *, user: str | None = None, agent: str | None = None) -> None:
        self._client, self._user = async_twin(client), user
        self._open = functools.lru_cache(OPEN_LOGS)(functools.partial(Log, self._client, user=user, agent=agent))

    async def append(self, key: SessionKey, entries: list[SessionStoreEntry]) -> None:
        groups = [_to_items(entry, bool(key.get("subpath"))) for entry in _without_repeats(entries)]

        async def write(session: aio.Session) -> None:
            seq = await append_new(session, groups)
            if not key.get("subpath") and seq >= _SUMMARY_EVERY and seq % _SUMMARY_EVERY < sum(map(len, groups)):
                summary, through = await _summary(session, key)
                await session.extend([Data(_FRAMEWORK, _SUMMARY, {"through": through, "data": summary["data"]})])

        if groups:
            await self._log(key).write(write)

    async def load(self, key: SessionKey) -> list[SessionStoreEntry] | None:
        return list(_to_entries(await self._log(key).use(_events) or [])) or None

    async def list_sessions(self, project_key: str) -> list[SessionStoreListEntry]:
        found = await listed(self._client, _FRAMEWORK, project_key, user=self._user)
        return [{"session_id": name[2], "mtime": _mtime(info)} for name, info in found if len(name) == 3]

    async def list_session_summaries(self, project_key: str) -> list[SessionSummaryEntry]:
        async def read(listing: SessionStoreListEntry) -> SessionSummaryEntry | None:
            key: SessionKey = {"project_key": project_key, "session_id": listing["session_id"]}
            found = await self._log(key).use(lambda session: _summary(session, key))
            return {**found[0], "mtime": listing["mtime"]} if found else None

        return [summary for summary in await each(read, await self.list_sessions(project_key)) if summary]

    async def list_subkeys(self, key: SessionListSubkeysKey) -> list[str]:
        found = await listed(self._client, _FRAMEWORK, key["project_key"], key["session_id"], user=self._user)
        return [name[3] for name, _ in reversed(found)]

    async def delete(self, key: SessionKey) -> None:
        """Forgets the transcript with its sub-agents', and the memories that came from them."""
        if not key.get("subpath"):
            for subpath in await self.list_subkeys(key):
                await self._log({**key, "subpath": subpath}).forget()
        await self._log(key).forget()

    async def hand_off(self, key: SessionKey, wait: bool = False) -> None:
        """Makes memories now, instead of once the session is idle. With `wait`, returns when they can be recalled."""
        await self._log(key).use(lambda session: session.hand_off(wait))

    def _log(self, key: SessionKey) -> Log:
        name = [key["project_key"], key["session_id"], *filter(None, [key.get("subpath")])]
        return self._open(_FRAMEWORK, *name)


async def _events(session: aio.Session, after: int = 0) -> list[Event]:
    return await session.events(after, kinds=("message", "framework"))


async def _summary(session: aio.Session, key: SessionKey) -> tuple[SessionSummaryEntry, int]:
    """With the `seq` that it covers."""
    summary: SessionSummaryEntry = {"session_id": key["session_id"], "mtime": 0, "data": {}}
    through = 0
    for stored in await keyed(session, _FRAMEWORK, _SUMMARY, newest=1):
        summary["data"], through = stored.data["data"], stored.data["through"]
    events = await _events(session, through)
    return fold_session_summary(summary, key, list(_to_entries(events))), events[-1].seq if events else through


def _mtime(info: SessionInfo) -> int:
    return int(info.updated_at.timestamp() * 1000)


def _id(entry: SessionStoreEntry) -> str | None:
    uuid = entry.get("uuid")
    return naming.session_id("uuid", uuid) if uuid and isinstance(uuid, str) else None


def _without_repeats(entries: Iterable[SessionStoreEntry]) -> Iterator[SessionStoreEntry]:
    seen: set[str | None] = set()
    for entry in entries:
        if (id := _id(entry)) is None or id not in seen:
            seen.add(id)
            yield entry


def _to_items(entry: SessionStoreEntry, of_sub_agent: bool) -> list[Item]:
    fields, id = cast(dict[str, Any], entry), _id(entry)
    message = fields.get("message")
    if fields.get("type") not in ("user", "assistant") or not isinstance(message, dict):
        return [Data(_FRAMEWORK, _WHOLE, fields, id=id)]
    synthetic = fields["type"] == "user" and (of_sub_agent or any(map(fields.get, _NOT_TYPED_BY_A_PERSON)))
    return [
        Entry(message, id=id and f"{id}/message", format="anthropic", said_at=_said_at(fields), synthetic=synthetic),
        Data(_FRAMEWORK, _AROUND_MESSAGE, fields | {"message": None}, id=id),
    ]


def _said_at(fields: dict[str, Any]) -> datetime | None:
    with suppress(ValueError):
        moment = datetime.fromisoformat(str(fields.get("timestamp")))
        if moment.tzinfo and 1970 <= moment.year < 9999:
            return moment
    return None


def _to_entries(events: Iterable[Event]) -> Iterator[SessionStoreEntry]:
    message = None
    for event in events:
        record = event.raw.framework
        if event.kind == "message":
            message = event.data
        elif record.framework == _FRAMEWORK and record.key != _SUMMARY:
            yield event.data | {"message": message} if record.key == _AROUND_MESSAGE else event.data
