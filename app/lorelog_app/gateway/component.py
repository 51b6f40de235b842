"""Starting and stopping the gateway."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from lorelog_app.gateway.settings import GatewaySettings
from lorelog_common import settings
from lorelog_common.security import tls
from lorelog_common.security.guard import Guard
from lorelog_common.serving.sockets import with_port

if TYPE_CHECKING:
    from lorelog_app.gateway.visit import Gateway
    from lorelog_app.host import Host

SETTINGS = (GatewaySettings,)


@asynccontextmanager
async def run(host: "Host", guard: Guard) -> AsyncIterator["Gateway"]:
    from lorelog_app.gateway.app import application
    from lorelog_app.gateway.serving import serving_http
    from lorelog_app.gateway.visit import Gateway

    chosen = settings.load(GatewaySettings, host.flags)
    guard.check_address(chosen.http, "http")
    secure = tls.server_context(guard.tls, chosen.http_client_ca) if chosen.http_tls or chosen.http_client_ca else None
    gateway = Gateway(host, guard, chosen)
    async with serving_http(application(gateway), chosen.http, secure, host.limits.max_call_bytes) as port:
        host.http_url = f"{'https' if secure else 'http'}://{with_port(chosen.http, port)}"
        try:
            yield gateway
        finally:
            gateway.stopping.set()
