"""The client, and how a target becomes a transport."""

import os
from collections.abc import AsyncIterator, Generator, Mapping
from enum import Enum
from typing import Any, Self

from lorelog import exactjson, times
from lorelog.aio.memory import MemoryCalls
from lorelog.aio.rpc import DEFAULT_TIMEOUT, Listing, Rpc
from lorelog.aio.session import Session
from lorelog.arguments import flag, optional_text, text, whole
from lorelog.errors import InvalidInputError, SetupError
from lorelog.events import SessionInfo
from lorelog.transport import Transport
from lorelog.transport.targets import Tls, Token, is_address
from lorelog.v1 import events_pb2 as pb
from lorelog.v1 import session_pb2 as rpc


class Default(Enum):
    """Leaves the choice to the service, where None means something else."""

    DEFAULT = "default"


class Client(MemoryCalls):
    def __init__(self, transport: Transport, timeout: times.Duration = DEFAULT_TIMEOUT) -> None:
        self.rpc = self._rpc = Rpc(transport, times.seconds(timeout, "timeout"))

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Self:
        await self.rpc.transport.open()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        if not self.rpc.closed:
            self.rpc.closed = True
            await self.rpc.transport.close()

    async def session(
        self,
        id: str,
        *,
        user: str | None = None,
        agent: str | None = None,
        lifetime: times.Duration | Default | None = Default.DEFAULT,
        remember: bool = True,
        state: Mapping[str, Any] | None = None,
    ) -> Session:
        """Opens a session, or creates it. Its `user` is fixed at creation, and naming another is refused.

        The other arguments count only at creation. `lifetime=None` means that it is never sealed by age.
        """
        if not isinstance(state, Mapping | None):
            raise InvalidInputError(f"state must be a dict of slots by name, not {type(state).__name__}")
        request = rpc.OpenSessionRequest(
            session_id=text(id, "a session's id"),
            user=optional_text(user, "user"),
            agent=optional_text(agent, "agent") or "",
            lifetime_us=None if isinstance(lifetime, Default) else times.duration_us(lifetime, "lifetime"),
            remember=flag(remember, "remember"),
            state=[
                pb.Event(state=pb.StateChange(name=text(name, "a slot's name")), json=exactjson.dumps(value, name))
                for name, value in (state or {}).items()
            ],
        )
        response = await self.rpc.call(request, rpc.OpenSessionResponse)
        return Session(self, response.session, created=response.created)

    async def get_session(self, id: str) -> Session:
        """Opens a session that exists, or raises `NotFoundError`."""
        request = rpc.GetSessionRequest(session_id=text(id, "a session's id"))
        return Session(self, (await self.rpc.call(request, rpc.GetSessionResponse)).session)

    def sessions(
        self,
        *,
        user: str | None = None,
        agent: str | None = None,
        prefix: str = "",
        worst_first: bool = False,
        limit: int | None = None,
    ) -> Listing[SessionInfo]:
        """Sessions whose id starts with `prefix`, newest first. With `worst_first`, the scored ones by score."""

        async def pages() -> AsyncIterator[list[SessionInfo]]:
            request = rpc.ListSessionsRequest(
                user=optional_text(user, "user"),
                agent=optional_text(agent, "agent"),
                id_prefix=prefix and text(prefix, "prefix"),
                worst_first=worst_first,
            )
            left = whole(1 << 62 if limit is None else limit, "limit")
            while left:
                request.page_size = min(left, 500)
                page = await self.rpc.call(request, rpc.ListSessionsResponse)
                yield [SessionInfo.of(each) for each in page.sessions]
                left = left - len(page.sessions) if page.next_page_token else 0
                request.page_token = page.next_page_token

        return Listing(pages)


def connect(
    target: str | os.PathLike[str],
    *,
    token: Token | None = None,
    memory: str | None = None,
    tenant: str | None = None,
    timeout: times.Duration = DEFAULT_TIMEOUT,
    tls: Tls | bool = False,
    settings: Mapping[str, object] | None = None,
) -> Client:
    """Connects to `host:port`, or runs lorelog in this process on a folder.

    `memory` is the memory service's address, if it runs apart. `timeout` is each call's deadline, retries included.
    `settings` are for a folder, and are those of `lorelog serve` by name: `{"idle_after": 60}`.
    """
    tenant = optional_text(tenant, "tenant")
    if isinstance(target, str) and is_address(target):
        from lorelog.transport.remote import RemoteTransport

        if settings:
            raise InvalidInputError("`settings` are for a folder: a server has its own")
        addresses = {"session": target, "memory": memory or target}
        secure = Tls() if tls is True else tls or None
        return Client(RemoteTransport(addresses, token=token, tenant=tenant, tls=secure), timeout)
    if not isinstance(target, str | os.PathLike) or not os.fspath(target) or "://" in os.fspath(target):
        raise InvalidInputError(f"the target must be a folder or host:port, not {target!r}")
    if memory:
        raise InvalidInputError("`memory` is for an address: a folder holds both services")
    return Client(_folder_transport(os.fspath(target), tenant, settings or {}), timeout)


def _folder_transport(folder: str, tenant: str | None, settings: Mapping[str, object]) -> Transport:
    from importlib.metadata import distribution

    try:
        kind = distribution("lorelog").entry_points.select(group="lorelog.transports")["folder"].load()
    except ModuleNotFoundError as error:
        raise SetupError(
            f"running on a folder needs the extra lorelog[server], and the module {error.name} is missing. "
            "In a clone, run: pip install '.[server]'. Or connect to host:port"
        ) from error
    transport: Transport = kind(folder, tenant, settings)
    return transport
