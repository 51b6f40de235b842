"""ADK's `app:` and `user:` state, as values of the store."""

from collections.abc import Mapping
from typing import Any

from google.adk.sessions import State

from lorelog import aio
from lorelog.batching import batches
from lorelog.contrib.adk.records import Fields
from lorelog.contrib.common import VALUES_PER_CALL, each


class SharedState:
    def __init__(self, client: aio.Client) -> None:
        self._store = client.store

    async def read(self, app_name: str, user_id: str) -> Fields:
        found = await each(self._store.search, [_app_namespace(app_name), _user_namespace(app_name, user_id)])
        return {item.key: item.value for items in found for item in items}

    async def of_user(self, app_name: str, user_id: str) -> Fields:
        """Without the prefix."""
        items = await self._store.search(_user_namespace(app_name, user_id))
        return {item.key.removeprefix(State.USER_PREFIX): item.value for item in items}

    async def write(self, app_name: str, user_id: str, changes: Mapping[str, Any]) -> None:
        for prefix, namespace, user in (
            (State.APP_PREFIX, _app_namespace(app_name), None),
            (State.USER_PREFIX, _user_namespace(app_name, user_id), user_id),
        ):
            puts = [(namespace, key, value) for key, value in changes.items() if key.startswith(prefix)]
            for batch in batches(puts, VALUES_PER_CALL):
                await self._store.write(batch, user=user)


def _app_namespace(app_name: str) -> tuple[str, ...]:
    return "adk:app", app_name


def _user_namespace(app_name: str, user_id: str) -> tuple[str, ...]:
    return "adk:user", app_name, user_id
