"""`lorelog serve`: chosen components behind one address."""

import asyncio
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from lorelog.errors import SetupError
from lorelog.transport import METHODS, Transport
from lorelog.transport.remote import RemoteTransport, is_address, is_loopback
from lorelog_app import components, ownership
from lorelog_app.host import Host
from lorelog_common import auth, settings, topics
from lorelog_common.clock import Clock, wall_clock
from lorelog_common.limits import Limits
from lorelog_common.logs import LogSettings
from lorelog_common.serving.health import add_standard_services
from lorelog_common.serving.server import Server
from lorelog_common.settings import setting

_LOCK_PATIENCE = 5.0


@dataclass(frozen=True)
class ServerSettings:
    data: str = setting("./lorelog-data", "The folder for embedded stores, and for the index of a replica on Kafka.")
    listen: str = setting("127.0.0.1:7070", "The address of the gRPC services.")
    session_at: str | None = setting(None, "The session service's address, if it runs on another folder.")
    memory_at: str | None = setting(None, "The memory service's address, if it runs on another folder.")


def setting_groups() -> list[type]:
    own = [ServerSettings, LogSettings, Limits, *topics.SETTINGS]
    return [
        *dict.fromkeys([*own, *(group for name in components.COMPONENTS for group in components.load(name).SETTINGS)])
    ]


@asynccontextmanager
async def serving(
    names: Collection[str], flags: Mapping[str, object], clock: Clock = wall_clock
) -> AsyncIterator[Host]:
    chosen = settings.load(ServerSettings, flags)
    services = [name for name in components.SERVICES if name in names]
    if services:
        _check_address(chosen.listen)
    elsewhere = {"session": chosen.session_at, "memory": chosen.memory_at}
    remote: dict[str, Transport] = {name: RemoteTransport(at) for name, at in elsewhere.items() if at}
    host = Host(Path(chosen.data), flags, remote=remote, clock=clock)

    # The address opens first and closes last: replicas reach each other while they take and give up partitions.
    async with AsyncExitStack() as stack:
        if services:
            host.dispatcher.expected.update(services)
            server = Server(host.dispatcher, services, auth.anybody, host.limits)
            checks = {m.service: partial(host.ready, m.component) for m in METHODS.values() if m.component in services}
            add_standard_services(server, checks)
            port = await stack.enter_async_context(server.listening(chosen.listen))
            host.address = f"{chosen.listen.rpartition(':')[0]}:{port}"
        await stack.enter_async_context(host)
        for name in components.COMPONENTS:
            if name in names:
                await host.start(name, await _own(host.folder, name) if _needs_folder(name, flags) else None)
        yield host


def _check_address(address: str) -> None:
    if not is_address(address):
        raise SetupError(f"--listen must be HOST:PORT, not {address!r}")
    if not is_loopback(address):
        raise SetupError(f"without auth lorelog listens on loopback only, not on {address}")


def _needs_folder(name: str, flags: Mapping[str, object]) -> bool:
    """Whether the component keeps something in the folder, so that only one process may run it there."""
    on_kafka = bool(settings.load(topics.TopicSettings, flags).kafka)
    return name in components.SERVICES or (name == "compactor" and not on_kafka)


async def _own(folder: Path, name: str) -> ownership.Ownership:
    """Waits a little, since a command may have the folder open for a moment."""
    for _ in range(int(_LOCK_PATIENCE * 10)):
        if owned := ownership.take(folder, name):
            return owned
        await asyncio.sleep(0.1)
    raise SetupError(f"another process runs the {name} component on {folder}: stop it, or give this one its own --data")
