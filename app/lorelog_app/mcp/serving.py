"""The two transports."""

import asyncio
import signal
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from mcp.server.transport_security import DEFAULT_MAX_REQUEST_BODY_SIZE, TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

from lorelog import aio
from lorelog.errors import LorelogError, SetupError
from lorelog_app.cli.options import Target
from lorelog_app.gateway import wire
from lorelog_app.gateway.serving import serving_http
from lorelog_app.gateway.settings import GatewaySettings
from lorelog_app.gateway.sites import Sites, checked
from lorelog_app.mcp import tools
from lorelog_app.mcp.access import Access, user_named_by
from lorelog_common import auth, logs, settings
from lorelog_common.clock import wall_clock
from lorelog_common.security.guard import Guard
from lorelog_common.security.settings import TokenSettings
from lorelog_common.tasks import in_background

_ACCESS = "lorelog.access"
logger = logs.get_logger(__name__)


@dataclass(frozen=True)
class Options:
    target: Target
    user: str | None = None
    agent: str | None = None
    read_only: bool = False

    def connect(self) -> aio.Client:
        return self.target.connect_async(create=not self.read_only)

    def only_user(self, flags: Mapping[str, object]) -> str:
        return self.user or user_named_by(self.target.token, settings.load(TokenSettings, flags))


async def on_stdio(options: Options, flags: Mapping[str, object]) -> None:
    user = options.only_user(flags)
    async with options.connect() as client:
        access = Access(client, user)
        await tools.server(lambda _: access, options.agent, read_only=options.read_only).run_stdio_async()


async def on_http(options: Options, flags: Mapping[str, object]) -> None:
    stop = asyncio.Event()
    async with listening(options, flags) as url:
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        logger.info("serving MCP", url=url)
        await stop.wait()


@asynccontextmanager
async def listening(options: Options, flags: Mapping[str, object]) -> AsyncIterator[str]:
    """Serves Streamable HTTP, and gives the URL. With auth each request brings a token, and no state is kept."""
    guard, chosen = Guard(flags, wall_clock), settings.load(GatewaySettings, flags)
    guard.check_address(chosen.http, "http")
    if guard.checks_tokens and options.target.token:
        raise SetupError("with auth each request is made with its own token: leave out --token")
    user = options.user if guard.checks_tokens else options.only_user(flags)
    sites = Sites(chosen, checks_tokens=guard.checks_tokens)
    server = tools.server(_access_of, options.agent, read_only=options.read_only)
    checked_by_sites = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    mcp = server.streamable_http_app(stateless_http=True, json_response=True, transport_security=checked_by_sites)

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            if user and not guard.checks_tokens:
                access = Access(client, user)
            else:
                token = auth.bearer(Headers(scope=scope).get("authorization", ""))
                access = Access.of(
                    client, await guard.authenticate(auth.Credentials(token, options.target.tenant)), user
                )
        except LorelogError as error:
            await wire.error_response(error)(scope, receive, send)
        else:
            await mcp({**scope, _ACCESS: access}, receive, send)

    try:
        async with (
            options.connect() as client,
            in_background(*guard.loops),
            server.session_manager.run(),
            serving_http(checked(app, sites), chosen, guard, DEFAULT_MAX_REQUEST_BODY_SIZE) as url,
        ):
            yield f"{url}/mcp"
    except* SetupError as failed:  # the session manager's task group wraps it
        raise failed.exceptions[0] from None


def _access_of(call: tools.Request) -> Access:
    request: Any = call.request_context.request
    access: Access = request.scope[_ACCESS]
    return access
