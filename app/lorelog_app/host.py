"""The components that this process runs, and the way from them to those that it does not."""

import asyncio
import secrets
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self

from google.protobuf.message import Message

from lorelog.errors import InvalidInputError, UnauthenticatedError, UnavailableError
from lorelog.transport import METHODS, Method, Transport
from lorelog.transport.base import R
from lorelog.transport.remote import RemoteTransport
from lorelog_app import components, ownership
from lorelog_common import auth, settings
from lorelog_common.caller import Caller
from lorelog_common.clock import Clock, wall_clock
from lorelog_common.component import Component, Environment
from lorelog_common.dispatch import Dispatcher
from lorelog_common.limits import Limits
from lorelog_common.serving.server import Server
from lorelog_common.topics import Topics, open_topics


class Host:
    """Use it with `async with`, then `start` components. They stop in the reverse order."""

    def __init__(
        self,
        folder: Path,
        flags: Mapping[str, object],
        *,
        remote: Mapping[str, Transport] | None = None,
        clock: Clock = wall_clock,
    ) -> None:
        """`remote` reaches services that run elsewhere. Any other is looked for in the folder."""
        self.folder, self.flags, self.clock = folder, flags, clock
        self.limits = settings.load(Limits, flags)
        self.dispatcher = Dispatcher(clock)
        self.running: dict[str, Component] = {}
        self.on_vacancy: Callable[[], None] = lambda: None
        """Called when the folder's owner of a service does not answer."""
        self.address: str | None = None
        self.health_address: str | None = None
        self.http_url: str | None = None
        self.replica: Callable[[str], Transport] = partial(RemoteTransport, forwarded=True)
        self.service_token: Callable[[], str] = str
        """What components here show to a service in `remote`."""
        self._remote = dict(remote or {})
        self._neighbours: dict[str, tuple[ownership.Contact, Transport]] = {}
        self._doubted: set[str] = set()
        self._stack, self._locks = AsyncExitStack(), AsyncExitStack()
        self.topics: Topics | None = None
        self._starting = asyncio.Lock()
        self._stopping = False

    async def __aenter__(self) -> Self:
        self.folder = ownership.prepare(self.folder)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._stopping = True
        async with self._locks:
            await self._stack.aclose()
            for transport in (*(each for _, each in self._neighbours.values()), *self._remote.values()):
                await transport.close()

    async def start(self, name: str, owned: ownership.Ownership | None) -> None:
        """Starts a component. With its lock, other processes on the folder reach it here."""
        async with self._starting, AsyncExitStack() as stack:
            try:
                if self.topics is None:
                    opening = open_topics(self.folder, self.flags, self.clock)
                    self.topics = await self._stack.enter_async_context(opening)
                peers = self.transport(Caller())
                env = Environment(self.folder, self.topics, peers, self.flags, self.clock, self.address, self.replica)
                stack.callback(self.dispatcher.services.pop, name, None)
                component = await stack.enter_async_context(components.load(name).run(env))
                self.running[name] = component
                stack.callback(self.running.pop, name)
                if name in components.SERVICES:
                    self.dispatcher.expected.add(name)
                    self.dispatcher.services[name] = component
                    if name not in components.DRAIN_THEMSELVES:
                        stack.push_async_callback(self.dispatcher.withdraw, name)
                    if owned:
                        owned.publish(await stack.enter_async_context(self._open_to_neighbours(name)))
            except BaseException:
                await stack.aclose()
                if owned:
                    owned.release()
                raise
            if owned:
                self._locks.callback(owned.release)
            self._stack.push_async_exit(stack.pop_all())

    async def attach(self, name: str, running: AbstractAsyncContextManager[Component]) -> None:
        """Starts a component that needs neither the folder nor the topics."""
        self.running[name] = await self._stack.enter_async_context(running)
        self._stack.callback(self.running.pop, name)

    @asynccontextmanager
    async def _open_to_neighbours(self, name: str) -> AsyncIterator[ownership.Contact]:
        secret = secrets.token_urlsafe(32)
        server = Server(self.dispatcher, [name], auth.holders_of(secret), self.limits)
        async with server.listening("127.0.0.1:0") as port:
            yield ownership.Contact(f"127.0.0.1:{port}", secret)

    def ready(self, name: str) -> bool:
        return not self._stopping and name in self.running and self.running[name].ready()

    def transport(self, caller: Caller) -> "HostTransport":
        return HostTransport(self, caller)

    @asynccontextmanager
    async def elsewhere(self, component: str, caller: Caller) -> AsyncIterator[Transport]:
        """The way to a service that another process runs."""
        if transport := self._remote.get(component):
            token = caller.token or (None if caller.outside else self.service_token())
            yield transport.acting(tenant=caller.tenant, token=token)
            return
        try:
            contact, transport = await self._neighbour(component)
            token = auth.on_behalf_of(caller, contact.secret) if caller.outside or caller.token else None
            yield transport.acting(tenant=caller.tenant, token=token)
        except (UnavailableError, UnauthenticatedError) as error:  # its port may be somebody else's by now
            if error.metadata.keys() & {"expired", "rate_limited"}:
                raise
            self._doubted.add(component)
            self.on_vacancy()
            raise UnavailableError(str(error)) from None

    async def _neighbour(self, component: str) -> tuple[ownership.Contact, Transport]:
        known, transport = self._neighbours.get(component, (None, None))
        if transport is not None and component not in self._doubted:
            return self._neighbours[component]
        self._doubted.discard(component)
        if not (contact := ownership.contact_of(self.folder, component)):
            raise UnavailableError(f"no process is running the {component} service of {self.folder}")
        if contact != known:
            self._neighbours[component] = contact, RemoteTransport(contact.address, token=contact.secret)
            if transport is not None:
                await transport.close()
        return self._neighbours[component]


def too_late(method: Method) -> UnavailableError:
    return UnavailableError(f"no answer from the {method.component} service in time")


class HostTransport:
    """Calls a service in this process without a socket, and any other wherever it is."""

    def __init__(self, host: Host, caller: Caller) -> None:
        self._host, self._caller = host, caller

    async def call(self, request: Message, reply: type[R], timeout: float) -> R:
        method, host = METHODS[type(request)], self._host
        if method.component not in host.dispatcher.services:
            async with host.elsewhere(method.component, self._caller) as transport:
                return await transport.call(request, reply, timeout)
        try:
            async with asyncio.timeout(timeout):
                response: R = await host.dispatcher.call(method, request, self._caller)
        except TimeoutError:
            raise too_late(method) from None
        return response

    async def stream(self, request: Message, reply: type[R]) -> AsyncGenerator[R, None]:
        method, host = METHODS[type(request)], self._host
        async with AsyncExitStack() as stack:
            if method.component in host.dispatcher.services:
                responses = host.dispatcher.stream(method, request, self._caller)
            else:
                transport = await stack.enter_async_context(host.elsewhere(method.component, self._caller))
                responses = transport.stream(request, reply)
            async for response in await stack.enter_async_context(aclosing(responses)):
                yield response

    def acting(self, *, tenant: str | None = None, token: str | None = None) -> "HostTransport":
        """A token is not checked here: whoever takes one turns it into a `Caller`, for `Host.transport`."""
        if token is not None:
            raise InvalidInputError("a token cannot narrow a call inside the process")
        return HostTransport(self._host, replace(self._caller, tenant=tenant or self._caller.tenant))

    async def open(self) -> None:
        pass

    async def close(self) -> None:
        pass
