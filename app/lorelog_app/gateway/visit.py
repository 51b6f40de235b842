"""One request: who made it, what it says, and a client that has just that caller's rights."""

import asyncio
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar
from urllib.parse import unquote

import msgspec
from google.protobuf.message import Message
from starlette.requests import HTTPConnection, Request

from lorelog import exactjson
from lorelog.aio import Client
from lorelog.errors import InvalidInputError, UnavailableError
from lorelog.transport.base import R
from lorelog_app.gateway.settings import GatewaySettings
from lorelog_app.gateway.wire import TooFastError
from lorelog_app.host import Host, HostTransport
from lorelog_common.auth import Credentials, bearer
from lorelog_common.caller import Caller
from lorelog_common.security.guard import Guard

T = TypeVar("T")
Seq = Annotated[int, msgspec.Meta(ge=0, le=1 << 53)]
Size = Annotated[int, msgspec.Meta(ge=1, le=1 << 31)]

TOKEN_PROTOCOL = "lorelog.bearer."
"""A page cannot give a WebSocket a header, but can offer this, followed by its token, as a subprotocol."""
_BODY_PATIENCE = 60.0


class Fields(msgspec.Struct, forbid_unknown_fields=True):
    """A query or a body. A misspelt filter is refused, since ignoring it would widen the answer."""


@dataclass(frozen=True)
class Gateway:
    host: Host
    guard: Guard
    settings: GatewaySettings
    stopping: asyncio.Event = field(default_factory=asyncio.Event)

    def ready(self) -> bool:
        return not self.stopping.is_set()

    async def admit(self, connection: HTTPConnection, *, token_in_query: bool = False) -> "Visit":
        headers, query = connection.headers, connection.query_params
        offered = (each for each in connection.scope.get("subprotocols", ()) if each.startswith(TOKEN_PROTOCOL))
        token = bearer(headers.get("authorization", "")) or next(offered, "").removeprefix(TOKEN_PROTOCOL)
        if not token and token_in_query:
            token = query.get("access_token", "")
        tenant = _unquoted(headers["lorelog-tenant"]) if "lorelog-tenant" in headers else query.get("tenant")
        if tenant is not None:
            self.host.limits.check_id(tenant, "a tenant")
        caller = await self.guard.authenticate(Credentials(token or None, tenant))
        return Visit(self, connection, caller, Client(_Impatient(self.host, caller)))


@dataclass(frozen=True)
class Visit:
    gateway: Gateway
    connection: HTTPConnection
    caller: Caller
    client: Client

    def path(self, name: str) -> str:
        return _unquoted(self.connection.path_params[name])

    def query(self, kind: type[T]) -> T:
        given = self.connection.query_params.items()
        return shaped({n: value for n, value in given if n not in ("tenant", "access_token")}, kind, strict=False)

    async def body(self, kind: type[T]) -> T:
        request, limits = self.connection, self.gateway.host.limits
        assert isinstance(request, Request)
        # Another site's page cannot send this type without asking first.
        if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            raise InvalidInputError("the body must be sent as `Content-Type: application/json`")
        limits.check_size(int(request.headers.get("content-length", 0)))
        data = bytearray()
        try:
            async with asyncio.timeout(_BODY_PATIENCE):
                async for chunk in request.stream():
                    data += chunk
                    limits.check_size(len(data))
        except TimeoutError:
            raise InvalidInputError(f"the body did not arrive within {_BODY_PATIENCE:g} seconds") from None
        return shaped(exactjson.parse(bytes(data), "the body"), kind)


def shaped(value: Any, kind: type[T], *, strict: bool = True) -> T:
    try:
        return msgspec.convert(value, kind, strict=strict)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InvalidInputError(f"the request is not valid: {str(error)[:300]}") from None


def _unquoted(text: str) -> str:
    try:
        return unquote(text, errors="strict")
    except UnicodeDecodeError:
        raise InvalidInputError("an id must be UTF-8, percent-encoded") from None


class _Impatient(HostTransport):
    async def call(self, request: Message, reply: type[R], timeout: float) -> R:
        with _not_retrying_rate_limits():
            return await super().call(request, reply, timeout)

    async def stream(self, request: Message, reply: type[R]) -> AsyncGenerator[R, None]:
        with _not_retrying_rate_limits():
            async with aclosing(super().stream(request, reply)) as responses:
                async for response in responses:
                    yield response


@contextmanager
def _not_retrying_rate_limits() -> Iterator[None]:
    try:
        yield
    except UnavailableError as error:
        if "rate_limited" in error.metadata:
            raise TooFastError(str(error), error.metadata) from None
        raise
