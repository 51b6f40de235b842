"""The OpenAI Agents SDK's session, and a tool that recalls."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from agents import FunctionTool, RunContextWrapper, TResponseInputItem, function_tool
from agents.memory.session import await_session_mutation
from agents.memory.session_settings import SessionSettings, coerce_session_settings, resolve_session_limit

from lorelog import aio, ids
from lorelog.contrib.common import AnyClient, Log, async_twin
from lorelog.entries import Entry
from lorelog.errors import ConflictError, LorelogError

__all__ = ["LorelogSession", "recall_tool"]


class LorelogSession:
    """Each item is a message of the session with this id. With a `user`, the conversation gives memories."""

    def __init__(
        self,
        session_id: str,
        client: AnyClient,
        *,
        user: str | None = None,
        agent: str | None = None,
        session_settings: SessionSettings | dict[str, Any] | None = None,
    ) -> None:
        self.session_id = session_id
        self.session_settings: SessionSettings | None = coerce_session_settings(session_settings or {})
        self._log = Log(async_twin(client), session_id, user=user, agent=agent)

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        limit = resolve_session_limit(limit, self.session_settings)
        last = None if limit is None else max(limit, 0)
        return await self._log.use(lambda session: session.messages(last=last)) or []

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        """As with the SDK's own sessions, a call that is cancelled has settled before the cancellation goes on."""
        if not (entries := [Entry(item, id=ids.event_id(), format="responses") for item in items]):
            return
        try:
            await self._log.write(lambda session: session.extend(entries))
        except asyncio.CancelledError:
            # The ids make a repeat safe, which costs less than shielding every call in a task of its own.
            with suppress(LorelogError):
                await await_session_mutation(self._log.write(lambda session: session.extend(entries)))
            raise

    async def pop_item(self) -> TResponseInputItem | None:
        """Rolls the newest item back, which withdraws its memories."""
        return await await_session_mutation(self._log.use(_pop))

    async def clear_session(self) -> None:
        """Forgets the session, and the memories that came from it."""
        await await_session_mutation(self._log.forget())

    async def hand_off(self, wait: bool = False) -> None:
        """Makes memories now, instead of once the session is idle. With `wait`, returns when they can be recalled."""
        await self._log.use(lambda session: session.hand_off(wait))


async def _pop(session: aio.Session) -> TResponseInputItem | None:
    while True:
        head = await session.head()
        newest = await session.events(through=head, kinds="message", newest_first=True, visible_only=True, limit=1)
        if not newest:
            return None
        with suppress(ConflictError):
            await session.rollback(newest[0].seq - 1, expect=head)
            item: TResponseInputItem = newest[0].data
            return item


def recall_tool(
    client: AnyClient, *, user: str | Callable[[Any], str], agent: str | None = None, budget: int = 500
) -> FunctionTool:
    """A tool that searches a user's memories. `user` may be a function of the run's context; the model has no say."""
    memory = async_twin(client)

    async def recall(run: RunContextWrapper[Any], query: str) -> str:
        """Search what is remembered about the user from earlier conversations: facts, preferences and past tasks.

        Args:
            query: What you want to know, as a question or a few words.
        """
        whose = user(run.context) if callable(user) else user
        found = await memory.recall(query, user=whose, agent=agent, budget=budget)
        return found.text or "Nothing is remembered about that."

    return function_tool(recall)
