"""What the adapters share: finding the session behind a framework's id, and writing to it."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from typing import TypeVar

from lorelog import aio
from lorelog.batching import batches
from lorelog.contrib import naming
from lorelog.entries import Data, Entry
from lorelog.errors import ConflictError, LimitError, NotFoundError, PermissionDeniedError
from lorelog.events import Event, SessionInfo
from lorelog.sync.client import Client
from lorelog.v1.events_pb2 import FrameworkData
from lorelog.v1.session_pb2 import ReadEventsRequest

T = TypeVar("T")
U = TypeVar("U")
AnyClient = Client | aio.Client
Item = Entry | Data

_NAME = "lorelog", "name"
"""The record that holds the whole of a name whose id is shortened."""
OPEN_LOGS = 4096
"""How many an adapter keeps, to spare a call that opens the session."""
VALUES_PER_CALL = 1000
"""The most that the store writes at once."""
_AT_ONCE = 32
_ITEMS_PER_CALL = 500


def async_twin(client: AnyClient) -> aio.Client:
    return client.aio if isinstance(client, Client) else client


class Log:
    """The session behind a framework's name. Any process may erase it and create it again at any time."""

    def __init__(self, client: aio.Client, *name: str, user: str | None = None, agent: str | None = None) -> None:
        self.client, self.name, self.user, self.agent = client, name, user, agent
        self.id = naming.session_id(*name)
        self._session: aio.Session | None = None

    async def find(self) -> aio.Session | None:
        """Asks anew."""
        try:
            session = await self.client.get_session(self.id)
        except NotFoundError:
            return None
        if self.user is not None and session.user != self.user:
            whose = "belongs to another user" if session.user else "was created without a user"
            raise PermissionDeniedError(f"the session {self.id!r} {whose}")
        self._session = session
        return session

    async def create(self) -> aio.Session:
        """Or opens it."""
        session = await self.client.session(self.id, user=self.user, agent=self.agent, lifetime=None)
        if naming.is_shortened(self.id):
            await session.extend([Data(*_NAME, list(self.name), id="name")])
        self._session = session
        return session

    async def use(self, action: Callable[[aio.Session], Awaitable[T]]) -> T | None:
        """Gives None if there is no such session."""
        session = self._session or await self.find()
        while session:
            try:
                return await action(session)
            except NotFoundError:
                self._session, erased = None, session.incarnation
                if (session := await self.find()) and session.incarnation == erased:
                    raise
        return None

    async def write(self, action: Callable[[aio.Session], Awaitable[T]]) -> T:
        """Creates the session if need be."""
        if self._session:
            try:
                return await action(self._session)
            except NotFoundError:
                self._session = None
        return await action(await self.create())

    async def forget(self) -> None:
        if await self.find():
            await self.client.forget(session=self.id)
        self._session = None


async def listed(client: aio.Client, *start: str, user: str | None = None) -> list[tuple[list[str], SessionInfo]]:
    """The sessions whose names begin with these parts, each with its name."""
    found = []
    async for info in client.sessions(user=user, prefix=naming.prefix(*start) if start else ""):
        name = naming.parts_of(info.id)
        if naming.is_shortened(info.id):
            with suppress(NotFoundError):
                for record in await keyed(await client.get_session(info.id), *_NAME):
                    name = record.data
        if naming.session_id(*name) == info.id:  # a fork's id, for one, is no framework's
            found.append((name, info))
    return found


async def keyed(session: aio.Session, framework: str, start: str, newest: int | None = None) -> list[Event]:
    """A framework's records whose keys start so, oldest first: all, or the `newest` so many."""
    key = FrameworkData(framework=framework, key=start)
    found = await session.select(ReadEventsRequest(with_key_prefix=key, newest_first=newest is not None), newest)
    return found if newest is None else found[::-1]


async def append_new(session: aio.Session, groups: Sequence[Sequence[Item]]) -> int:
    """Appends each group whole, in order, leaving out those whose ids the session has. Gives the last new `seq`."""
    seq = 0
    for batch in batches(groups, _ITEMS_PER_CALL):
        try:
            seq = await session.extend(item for group in batch for item in group)
        except (ConflictError, LimitError):
            for group in batch:
                with suppress(ConflictError):
                    seq = await session.extend(group)
    return seq


async def each(function: Callable[[T], Awaitable[U]], items: Iterable[T]) -> list[U]:
    """Calls a function on the items, several at a time."""
    return [result for batch in batches(items, _AT_ONCE) for result in await asyncio.gather(*map(function, batch))]
