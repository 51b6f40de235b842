"""Reaching the services over gRPC."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Mapping
from functools import partial
from typing import Any

import grpc
from google.protobuf.message import Message

from lorelog import tracing
from lorelog.errors import InvalidInputError, UnavailableError
from lorelog.transport import forks, wire
from lorelog.transport.base import METHODS, Method, R
from lorelog.transport.multiplex import CARRIED, LARGEST_CALL, Multiplexer, last_words
from lorelog.transport.targets import Tls, Token, is_address, is_loopback

_OPTIONS = (
    ("grpc.max_receive_message_length", -1),
    ("grpc.max_send_message_length", 65 << 20),
    ("grpc.keepalive_time_ms", 5000),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.http2.ping_timeout_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.enable_retries", 0),
)


class _Link:
    """One connection. gRPC ties it to an event loop."""

    def __init__(self, address: str, tls: Tls | None, forwarded: bool) -> None:
        options: list[tuple[str, Any]] = [*_OPTIONS, ("grpc.enable_http_proxy", int(not is_loopback(address)))]
        if tls is None:
            self.channel = grpc.aio.insecure_channel(address, options)
        else:
            if tls.server_name:
                options.append(("grpc.ssl_target_name_override", tls.server_name))
            self.channel = grpc.aio.secure_channel(address, tls.credentials(), options)
        forks.track(self.channel)
        self.name = f"{address} (called by another replica, with its own settings)" if forwarded else address
        self.multiplexers: dict[object, Multiplexer] = {}

    def multiplexer(self, metadata: object) -> Multiplexer:
        if (found := self.multiplexers.get(metadata)) is None:
            on_end = partial(self.multiplexers.pop, metadata, None)
            found = self.multiplexers[metadata] = Multiplexer(self.channel, metadata, self.name, on_end)
        return found

    async def close(self) -> None:
        for multiplexer in [*self.multiplexers.values()]:
            multiplexer.end()
        await self.channel.close(None)
        await last_words()


class RemoteTransport:
    """It may be used from any event loop, and has a connection in each."""

    def __init__(
        self,
        addresses: str | Mapping[str, str],
        *,
        token: Token | None = None,
        tenant: str | None = None,
        tls: Tls | None = None,
        forwarded: bool = False,
    ) -> None:
        """`addresses` is one for both services, or one for each of "session" and "memory"."""
        self._addresses = dict.fromkeys(("session", "memory"), addresses) if isinstance(addresses, str) else addresses
        for address in self._addresses.values():
            if not is_address(address):
                raise InvalidInputError(f"{address!r} is not an address of the form host:port")
        self._token, self._tenant, self._tls, self._forwarded = token, tenant, tls, forwarded
        self._links: dict[tuple[asyncio.AbstractEventLoop, str], _Link] = {}

    def acting(self, *, tenant: str | None = None, token: str | None = None) -> "RemoteTransport":
        sibling = object.__new__(RemoteTransport)  # each forwarded call comes here, and `copy.copy` is slow
        sibling.__dict__.update(self.__dict__, _tenant=tenant or self._tenant, _token=token or self._token)
        return sibling

    def call(self, request: Message, reply: type[R], timeout: float) -> Awaitable[R]:
        """A multiplexed call is sent without being awaited, so a replica needs no task to forward one."""
        method = METHODS[type(request)]
        link = self._link(method)
        if method.handler in CARRIED and (size := request.ByteSize()) <= LARGEST_CALL:
            return link.multiplexer(self._metadata()).call(method, request, size, timeout)
        return self._call_alone(link, method, request, reply, timeout)

    async def _call_alone(self, link: _Link, method: Method, request: Message, reply: type[R], timeout: float) -> R:
        rpc = link.channel.unary_unary(method.path, method.request.SerializeToString, reply.FromString)
        try:
            response: R = await rpc(request, timeout=timeout, metadata=(*self._metadata(), *tracing.carrier().items()))
        except grpc.aio.AioRpcError as error:
            raise wire.from_grpc(error, method, link.name) from None
        except asyncio.CancelledError:
            _raise_if_closed_meanwhile()
            raise
        return response

    async def stream(self, request: Message, reply: type[R]) -> AsyncGenerator[R, None]:
        method = METHODS[type(request)]
        link = self._link(method)
        rpc = link.channel.unary_stream(method.path, method.request.SerializeToString, reply.FromString)
        call = rpc(request, metadata=self._metadata())
        try:
            while isinstance(response := await call.read(), reply):
                yield response
        except grpc.aio.AioRpcError as error:
            raise wire.from_grpc(error, method, link.name) from None
        except asyncio.CancelledError:
            _raise_if_closed_meanwhile()
            raise
        finally:
            call.cancel()

    async def open(self) -> None:
        if self._tls:
            self._tls.credentials()

    async def close(self) -> None:
        while self._links:
            (loop, _), link = self._links.popitem()
            if loop is asyncio.get_running_loop():
                await link.close()
            elif loop.is_running():
                asyncio.run_coroutine_threadsafe(link.close(), loop)

    def _link(self, method: Method) -> _Link:
        key = asyncio.get_running_loop(), self._addresses[method.component]
        if (link := self._links.get(key)) is None:
            forks.check()
            for dead in [each for each in [*self._links] if each[0].is_closed()]:
                self._links.pop(dead, None)
            link = self._links[key] = _Link(key[1], self._tls, self._forwarded)
        return link

    def _metadata(self) -> Any:
        metadata: list[tuple[str, str | bytes]] = []
        if token := self._token() if callable(self._token) else self._token:
            token = token.strip()
            if not (token.isascii() and token.isprintable()):
                raise InvalidInputError("the token holds characters that no token has")
            metadata.append(("authorization", f"Bearer {token}"))
        if self._tenant is not None:
            metadata.append((wire.TENANT_KEY, self._tenant.encode()))
        if self._forwarded:
            metadata.append((wire.FORWARDED_KEY, "1"))
        return tuple(metadata)


def _raise_if_closed_meanwhile() -> None:
    """gRPC reports a closed channel as a cancellation, though nobody cancelled the task."""
    if (task := asyncio.current_task()) and not task.cancelling():
        raise UnavailableError("the connection was closed during the call") from None
