"""An ASGI application on the process's own event loop."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn
from starlette.types import ASGIApp

from lorelog_app.gateway.settings import GatewaySettings
from lorelog_common.security import tls
from lorelog_common.security.guard import Guard
from lorelog_common.serving.sockets import bound, with_port

_GRACE = 5
_KEEP_ALIVE = 75
"""Longer than load balancers commonly keep an idle connection, so that they never reuse one as it closes."""


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals are the process's business."""
        yield


@asynccontextmanager
async def serving_http(app: ASGIApp, settings: GatewaySettings, guard: Guard, largest: int) -> AsyncIterator[str]:
    """Gives the URL. `largest` bounds a WebSocket message."""
    config = uvicorn.Config(
        app,
        http="h11",  # it bounds a request's headers
        ws="websockets-sansio",
        ws_max_size=largest,
        ws_per_message_deflate=False,
        lifespan="off",
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE,
        timeout_graceful_shutdown=_GRACE,
        # Below this level uvicorn logs query strings and headers, which hold tokens.
        log_level="warning",
        log_config=None,
        access_log=False,
    )
    config.load()
    if settings.http_tls or settings.http_client_ca:
        config.ssl = tls.server_context(guard.tls, settings.http_client_ca)
    server, listener = _Server(config), bound(settings.http)
    task = asyncio.create_task(server.serve([listener]))
    try:
        yield f"{'https' if config.ssl else 'http'}://{with_port(settings.http, listener.getsockname()[1])}"
    finally:
        server.should_exit = True
        await task
        for connection in [*server.server_state.connections]:  # those whose clients have stopped reading
            connection.transport.abort()
        listener.close()
