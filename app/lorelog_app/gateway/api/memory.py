"""Reading and mending memory."""

from datetime import datetime
from typing import Annotated

import msgspec

from lorelog.aio import memory_requests
from lorelog.memories import Memory, MemoryType
from lorelog.v1 import memory_pb2
from lorelog_app.gateway.visit import Fields, Size, Visit, shaped

_Moment = Annotated[datetime, msgspec.Meta(tz=True)]


class _Whose(Fields):
    user: str | None = None
    agent: str | None = None

    def named(self, visit: Visit) -> str | None:
        """The user asked for. If nobody is, the token's."""
        return visit.caller.user if self.user is None and self.agent is None else self.user


class _Recall(_Whose):
    query: str = ""
    budget: Size = 500
    types: list[MemoryType] | None = None
    as_of: _Moment | None = None
    standing: bool = False


async def recall(visit: Visit) -> object:
    """A POST, which keeps the question out of proxies' logs."""
    asked = await visit.body(_Recall)
    return await visit.client.recall(**{**msgspec.structs.asdict(asked), "user": asked.named(visit)})


class _Listing(_Whose):
    history: bool = False
    types: str = ""
    as_of: _Moment | None = None
    limit: Size = 100
    page_token: str = ""


async def listing(visit: Visit) -> object:
    asked = visit.query(_Listing)
    types = shaped(asked.types.replace(",", " ").split(), list[MemoryType])
    request = memory_pb2.ListMemoriesRequest(
        user=memory_requests.named(asked.named(visit), "user"),
        agent=memory_requests.named(asked.agent, "agent"),
        types=memory_requests.types(types or None),
        history=asked.history,
        as_of_us=memory_requests.as_of_us(asked.as_of),
        page_size=asked.limit,
        page_token=asked.page_token,
    )
    page = await visit.client.rpc.call(request, memory_pb2.ListMemoriesResponse)
    return {"memories": [*map(Memory.read, page.memories)], "next_page_token": page.next_page_token}


async def memory(visit: Visit) -> object:
    return await visit.client.get_memory(visit.path("memory"))


async def history(visit: Visit) -> object:
    return {"memories": await visit.client.memory_history(visit.path("memory"))}


class _Graph(_Whose):
    around: str = ""
    limit: Size = 200


async def entities(visit: Visit) -> object:
    asked = visit.query(_Graph)
    found = await visit.client.entities(**{**msgspec.structs.asdict(asked), "user": asked.named(visit)})
    return {
        "entities": [{"name": each.name, "memory_ids": [one.id for one in each.memories]} for each in found],
        "memories": [*{one.id: one for each in found for one in each.memories}.values()],
    }


class _Profile(Fields):
    user: str | None = None
    subject: str | None = None


async def profile(visit: Visit) -> object:
    asked = visit.query(_Profile)
    user = visit.caller.user if asked.user is None else asked.user
    return {"profile": await visit.client.profile(user=user or "", subject=asked.subject)}


class _Correction(Fields):
    text: str
    steps: str = ""
    id: str | None = None


async def correct(visit: Visit) -> object:
    asked = await visit.body(_Correction)
    return await visit.client.correct(visit.path("memory"), asked.text, steps=asked.steps, id=asked.id)


class _Pin(Fields):
    pinned: bool = True


async def pin(visit: Visit) -> object:
    return await visit.client.pin(visit.path("memory"), (await visit.body(_Pin)).pinned)


class _Forget(Fields):
    user: str | None = None
    session: str | None = None
    memory: str | None = None
    forks: bool = False


async def forget(visit: Visit) -> object:
    gone = await visit.client.forget(**msgspec.structs.asdict(await visit.body(_Forget)))
    return {**msgspec.to_builtins(gone), "bytes_gone_within": gone.bytes_gone_within.total_seconds()}
