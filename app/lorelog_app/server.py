"""`lorelog serve`: chosen components behind one address."""

import asyncio
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from pathlib import Path

from lorelog.errors import SetupError
from lorelog.transport import METHODS, Transport
from lorelog_app import components, observing, ownership
from lorelog_app.host import Host
from lorelog_common import settings, topics
from lorelog_common.clock import Clock, wall_clock
from lorelog_common.limits import Limits
from lorelog_common.logs import LogSettings, get_logger
from lorelog_common.rates import Rates, RateSettings
from lorelog_common.security import guard
from lorelog_common.security.tls import server_credentials
from lorelog_common.serving.health import add_standard_services
from lorelog_common.serving.probes import Answer, Pages, serving_probes
from lorelog_common.serving.server import Server
from lorelog_common.serving.sockets import with_port
from lorelog_common.settings import flag, setting
from lorelog_common.tasks import in_background
from lorelog_common.telemetry.export import TraceSettings, exporting

logger = get_logger(__name__)

_LOCK_PATIENCE = 5.0


@dataclass(frozen=True)
class ServerSettings:
    data: str = setting("./lorelog-data", "The folder for embedded stores, and for the index of a replica on Kafka.")
    listen: str = setting("127.0.0.1:7070", "The address of the gRPC services.")
    session_at: str | None = setting(None, "The session service's address, if it runs on another folder.")
    memory_at: str | None = setting(None, "The memory service's address, if it runs on another folder.")
    health: str | None = setting(None, "HOST:PORT for /live, /ready and /metrics, over plain HTTP with no token.")


def setting_groups() -> list[type]:
    own = [ServerSettings, *guard.SETTINGS, RateSettings, LogSettings, TraceSettings, Limits, *topics.SETTINGS]
    return [
        *dict.fromkeys([*own, *(group for name in components.COMPONENTS for group in components.load(name).SETTINGS)])
    ]


@asynccontextmanager
async def serving(
    names: Collection[str], flags: Mapping[str, object], clock: Clock = wall_clock
) -> AsyncIterator[Host]:
    chosen, guarding = settings.load(ServerSettings, flags), guard.Guard(flags, clock)
    services = [name for name in components.SERVICES if name in names]
    if services:
        guarding.check_address(chosen.listen, "listen")
    host = _host(names, chosen, guarding, flags, clock)

    # The addresses open first and close last: replicas reach each other while they take and give up partitions.
    async with AsyncExitStack() as stack:
        await stack.enter_async_context(exporting(settings.load(TraceSettings, flags), names))
        await stack.enter_async_context(in_background(*guarding.loops))
        stack.enter_context(observing.readiness(host, names))
        if chosen.health:
            port = await stack.enter_async_context(
                serving_probes(chosen.health, _probes(host, guarding, names, chosen))
            )
            host.health_address = with_port(chosen.health, port)
        if services:
            host.dispatcher.expected.update(services)
            server = Server(host.dispatcher, services, guarding.authenticate, host.limits)
            checks = {m.service: partial(host.ready, m.component) for m in METHODS.values() if m.component in services}
            add_standard_services(server, checks)
            port = await stack.enter_async_context(server.listening(chosen.listen, server_credentials(guarding.tls)))
            host.address = with_port(chosen.listen, port)
        if any(name in components.EMBEDDED for name in names):
            await stack.enter_async_context(host)
        else:
            stack.push_async_exit(host)  # it makes no folder
        if _compacts_apart(names):
            await _check_reach(host, names, chosen)
        for name in (name for name in components.COMPONENTS if name in names):
            if name in components.EMBEDDED:
                await host.start(name, await _own(host.folder, name) if _needs_folder(name, flags) else None)
            else:
                await host.attach(name, components.load(name).run(host, guarding))
        with observing.backlogs(host):
            yield host


def _host(
    names: Collection[str], chosen: ServerSettings, guarding: guard.Guard, flags: Mapping[str, object], clock: Clock
) -> Host:
    elsewhere = {"session": chosen.session_at, "memory": chosen.memory_at}
    remote: dict[str, Transport] = {name: guarding.link(at) for name, at in elsewhere.items() if at}
    calls_out = remote.keys() - names or _on_kafka(flags)
    if "compactor" in names and calls_out and guarding.checks_tokens and not guarding.has_service_token:
        raise SetupError("under --auth-jwks the compactor needs --service-token-file, or --auth-secret to make its own")
    host = Host(Path(chosen.data).expanduser(), flags, remote=remote, clock=clock)
    host.replica, host.service_token = guarding.replica, guarding.service_token
    if (rates := settings.load(RateSettings, flags)).rate_limit:
        host.dispatcher.rates = Rates(rates, clock)
    return host


def _probes(host: Host, guarding: guard.Guard, names: Collection[str], chosen: ServerSettings) -> Pages:
    async def live() -> Answer:
        return Answer(b"live\n")

    async def ready() -> Answer:
        waiting = [name for name in names if not host.ready(name)] + ([] if guarding.ready() else ["the JWKS"])
        if _compacts_apart(names) and not chosen.session_at and not ownership.contact_of(host.folder, "session"):
            waiting.append(f"no session service runs on {host.folder}")
        if waiting:
            return Answer(f"not ready: {', '.join(waiting)}\n".encode(), HTTPStatus.SERVICE_UNAVAILABLE)
        return Answer(b"ready\n")

    return {"/live": live, "/ready": ready, "/metrics": observing.metrics_page}


def _on_kafka(flags: Mapping[str, object]) -> bool:
    return bool(settings.load(topics.TopicSettings, flags).kafka)


def _compacts_apart(names: Collection[str]) -> bool:
    return "compactor" in names and "session" not in names


async def _check_reach(host: Host, names: Collection[str], chosen: ServerSettings) -> None:
    """A compactor shares a folder with the services, or else it has both Kafka and their addresses."""
    kafka = _on_kafka(host.flags)
    if not kafka and not chosen.session_at:  # Whatever opens the folder later brings the services.
        if not ownership.contact_of(host.folder, "session"):
            logger.warning("the compactor waits for a session service on its --data folder", data=str(host.folder))
        return
    needed = {"session": chosen.session_at}
    if chosen.session_at and "memory" not in names:
        needed["memory"] = chosen.memory_at
    for name, address in needed.items():
        if not (kafka and address) and not await _is_run(host.folder, name):
            lacking = flag(f"{name}_at" if kafka or not address else "kafka")
            raise SetupError(f"the compactor needs {lacking}, or the --data folder of a running {name} service")


async def _is_run(folder: Path, name: str) -> bool:
    """Whether another process runs a service on the folder. Waits a little, since they may be started together."""
    for _ in range(int(_LOCK_PATIENCE * 10)):
        if not (vacant := ownership.take(folder, name)):
            return True
        vacant.release()
        await asyncio.sleep(0.1)
    return False


def _needs_folder(name: str, flags: Mapping[str, object]) -> bool:
    """Whether the component keeps something in the folder, so that only one process may run it there."""
    return name in components.SERVICES or (name == "compactor" and not _on_kafka(flags))


async def _own(folder: Path, name: str) -> ownership.Ownership:
    """Waits a little, since a command may have the folder open for a moment."""
    for _ in range(int(_LOCK_PATIENCE * 10)):
        if owned := ownership.take(folder, name):
            return owned
        await asyncio.sleep(0.1)
    raise SetupError(f"another process runs the {name} component on {folder}: stop it, or give this one its own --data")
