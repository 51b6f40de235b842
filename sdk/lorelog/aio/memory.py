"""The client's calls to the memory service."""

import functools
from collections.abc import Iterable
from datetime import datetime

from lorelog.aio import memory_requests as build
from lorelog.aio.forgetting import forget
from lorelog.aio.memory_requests import arguments, named
from lorelog.aio.rpc import Rpc
from lorelog.aio.store import Store
from lorelog.arguments import text as checked
from lorelog.arguments import whole
from lorelog.batching import batches
from lorelog.errors import InvalidInputError
from lorelog.memories import Entity, Forgotten, Found, Memory, MemoryType, Remembered, Statement, type_name
from lorelog.times import Duration
from lorelog.v1 import memory_pb2 as pb

_PAGE = 1000
_BATCH_BYTES = 2 << 20


class MemoryCalls:
    _rpc: Rpc

    @property
    def store(self) -> Store:
        """Exact JSON values under a namespace and key."""
        return Store(self._rpc)

    async def recall(
        self,
        query: str = "",
        *,
        user: str | None = None,
        agent: str | None = None,
        budget: int = 500,
        types: Iterable[MemoryType] | None = None,
        as_of: datetime | None = None,
        standing: bool = False,
    ) -> Found:
        """Finds what bears on a query, in `budget` tokens. With `agent`, what its fleet shares is searched too.

        `standing` begins with what holds whatever the query: preferences, conventions, skill headings and pins.
        """
        with arguments():
            request = pb.RecallRequest(
                user=named(user, "user"),
                agent=named(agent, "agent"),
                query=build.well_formed(query),
                budget=min(whole(budget, "budget", least=1), 2**31),
                types=build.types(types),
                as_of_us=build.as_of_us(as_of),
                standing=standing,
            )
        reply = await self._rpc.call(request, pb.RecallResponse)
        return Found(reply.text, [Memory.read(memory) for memory in reply.memories], reply.partial)

    async def remember(
        self,
        text: str,
        *,
        user: str | None = None,
        agent: str | None = None,
        type: MemoryType | None = None,
        id: str | None = None,
        said_at: datetime | None = None,
        expires: datetime | Duration | None = None,
        pin: bool = False,
        attribute: str = "",
        value: str = "",
        name: str = "",
        steps: str = "",
        front_matter: str = "",
        convention: bool = False,
        heading: str = "",
        document: str = "",
    ) -> Memory:
        """Stores one statement for a user, or else for an agent's fleet. `Statement` describes the keywords."""
        fields = attribute, value, name, steps, front_matter, convention, heading, document
        statement = Statement(text, type, id, said_at, expires, pin, *fields)
        return (await self.remember_all([statement], user=user, agent=agent)).memories[0]

    async def remember_all(
        self, statements: Iterable[Statement | str], *, user: str | None = None, agent: str | None = None
    ) -> Remembered:
        """Stores many statements in order. Up to 1,000 of them, or 2 MiB, land together or not at all."""
        with arguments():
            whose = pb.RememberRequest(user=named(user, "user"), agent=named(agent, "agent"))
            given = [statements] if isinstance(statements, str) else statements
            sent = [build.statement(each if isinstance(each, Statement) else Statement(each)) for each in given]
        calls = [batch for page in batches(sent, _PAGE) for batch in batches(page, _BATCH_BYTES, pb.Statement.ByteSize)]
        memories, added = [], 0
        for batch in calls or [[]]:  # With nothing to store, the service still checks who is named.
            request = pb.RememberRequest(user=whose.user, agent=whose.agent, statements=batch)
            send = functools.partial(build.call_slow, self._rpc) if len(batch) > 1 else self._rpc.call
            reply = await send(request, pb.RememberResponse)
            memories += [Memory.read(memory) for memory in reply.memories]
            added += reply.added
        return Remembered(memories, added)

    async def memories(
        self,
        *,
        user: str | None = None,
        agent: str | None = None,
        history: bool = False,
        types: Iterable[MemoryType] | None = None,
        as_of: datetime | None = None,
        limit: int | None = None,
    ) -> list[Memory]:
        """A user's memories, or else those shared with an agent, the most recently said first.

        `history` adds the superseded ones.
        """
        with arguments():
            request = pb.ListMemoriesRequest(
                user=named(user, "user"),
                agent=named(agent, "agent"),
                types=build.types(types),
                history=history,
                as_of_us=build.as_of_us(as_of),
                page_size=min(limit or _PAGE, _PAGE),
            )
        found: list[Memory] = []
        while True:
            reply = await self._rpc.call(request, pb.ListMemoriesResponse)
            found += map(Memory.read, reply.memories)
            if not reply.next_page_token or (limit is not None and len(found) >= limit):
                return found[:limit]
            request.page_token = reply.next_page_token

    async def get_memory(self, memory_id: str, *, user: str | None = None) -> Memory:
        """With `user`, a memory that is not that user's own is not found."""
        return Memory.read((await self._get_memory(memory_id, user)).memory)

    async def memory_history(self, memory_id: str) -> list[Memory]:
        """The memories that replaced one another, this one among them, oldest first."""
        return [Memory.read(memory) for memory in (await self._get_memory(memory_id)).history]

    async def _get_memory(self, memory_id: str, user: str | None = None) -> pb.GetMemoryResponse:
        with arguments():
            request = pb.GetMemoryRequest(memory_id=checked(memory_id, "the memory's id"), user=named(user, "user"))
        return await self._rpc.call(request, pb.GetMemoryResponse)

    async def profile(self, *, user: str, subject: str | None = None) -> dict[str, str | list[str]]:
        """The user's current attributes, or those of another speaker in their sessions.

        One that can hold several values gives a list, oldest first.
        """
        with arguments():
            request = pb.GetProfileRequest(user=checked(user, "user"), subject=named(subject, "subject"))
        found: dict[str, list[pb.Attribute]] = {}
        while True:
            reply = await self._rpc.call(request, pb.GetProfileResponse)
            for attribute in reply.attributes:
                found.setdefault(attribute.name, []).append(attribute)
            if not reply.next_page_token:
                break
            request.page_token = reply.next_page_token
        return {
            name: each[0].value if len(each) == 1 and each[0].single_valued else [one.value for one in reversed(each)]
            for name, each in sorted(found.items())
        }

    async def skill(self, name: str, *, user: str | None = None, agent: str | None = None) -> Memory:
        """A skill with its `.steps`: the user's own, or else the agent's."""
        with arguments():
            request = pb.GetSkillRequest(
                user=named(user, "user"), agent=named(agent, "agent"), name=checked(name, "name")
            )
        return Memory.read((await self._rpc.call(request, pb.GetSkillResponse)).memory)

    async def entities(
        self, *, user: str | None = None, agent: str | None = None, around: str = "", limit: int = 200
    ) -> list[Entity]:
        """The entities of the newest `limit` memories, or of those that mention `around`, the most mentioned first."""
        with arguments():
            request = pb.GetGraphRequest(
                user=named(user, "user"), agent=named(agent, "agent"), entity=around, limit=limit
            )
        reply = await self._rpc.call(request, pb.GetGraphResponse)
        memories = {memory.id: Memory.read(memory) for memory in reply.memories}
        return [Entity(entity.name, [memories[each] for each in entity.memory_ids]) for entity in reply.entities]

    async def correct(self, memory_id: str, text: str, *, steps: str = "", id: str | None = None) -> Memory:
        """Replaces a memory, and returns the new one. The old one stays in the history."""
        with arguments():
            request = pb.CorrectMemoryRequest(
                memory_id=checked(memory_id, "the memory's id"),
                statement=build.statement(Statement(text, id=id, steps=steps)),
            )
        return Memory.read((await self._rpc.call(request, pb.CorrectMemoryResponse)).memory)

    async def pin(self, memory_id: str, pinned: bool = True) -> Memory:
        """A pinned memory never fades, outlasts retention, and leads the standing context."""
        with arguments():
            request = pb.PinMemoryRequest(memory_id=checked(memory_id, "the memory's id"), pinned=pinned)
        return Memory.read((await self._rpc.call(request, pb.PinMemoryResponse)).memory)

    async def promote(self, memory_id: str, *, agent: str) -> Memory:
        """Shares a user's memory with an agent's whole fleet, and returns the shared copy."""
        with arguments():
            request = pb.PromoteMemoryRequest(
                memory_id=checked(memory_id, "the memory's id"), agent=checked(agent, "agent")
            )
        return Memory.read((await self._rpc.call(request, pb.PromoteMemoryResponse)).memory)

    async def kept_types(self, *, agent: str | None = None) -> list[MemoryType]:
        """The types of memory that are kept from an agent's sessions, or from those that name no agent."""
        with arguments():
            request = pb.GetAgentSettingsRequest(agent=named(agent, "agent"))
        reply = await self._rpc.call(request, pb.GetAgentSettingsResponse)
        return [type_name(number) for number in reply.settings.keep]

    async def keep_types(self, types: Iterable[MemoryType], *, agent: str | None = None) -> None:
        """Chooses them, from now on. An empty list keeps none."""
        with arguments():
            settings = pb.AgentSettings(agent=named(agent, "agent"), keep=build.types(types))
        await self._rpc.call(pb.SetAgentSettingsRequest(settings=settings), pb.SetAgentSettingsResponse)

    async def forget(
        self, *, user: str | None = None, session: str | None = None, memory: str | None = None, forks: bool = False
    ) -> Forgotten:
        """Erases a user, a session or one memory, everywhere. If it is interrupted, call it again.

        A session that has forks is refused unless `forks` is true.
        """
        if sum(selector is not None for selector in (user, session, memory)) != 1:
            raise InvalidInputError("forget takes exactly one of user, session and memory")
        if forks and session is None:
            raise InvalidInputError("forks goes with a session")
        request = pb.ForgetRequest(forks=bool(forks))
        if user is not None:
            request.user = checked(user, "user")
        elif session is not None:
            request.session_id = checked(session, "the session's id")
        else:
            request.memory_id = checked(memory, "the memory's id")
        return await forget(self._rpc, request)
