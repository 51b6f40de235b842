"""Starting and stopping the gateway."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from lorelog_app.gateway.settings import GatewaySettings
from lorelog_common import settings
from lorelog_common.security.guard import Guard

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
    gateway = Gateway(host, guard, chosen)
    async with serving_http(application(gateway), chosen, guard, host.limits.max_call_bytes) as url:
        host.http_url = url
        try:
            yield gateway
        finally:
            gateway.stopping.set()
