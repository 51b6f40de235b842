"""What a component is given, and what it gives back.

Each component's package has a module `component` with:

    SETTINGS: tuple[type, ...]   its groups of settings
    def run(env: Environment) -> AbstractAsyncContextManager[Component]

Leaving the context is a graceful stop. Import heavy libraries inside `run`, so that listing settings stays quick.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Protocol, TypeVar

from lorelog.transport import Transport
from lorelog.transport.remote import RemoteTransport
from lorelog_common import settings
from lorelog_common.clock import Clock, wall_clock
from lorelog_common.topics import Topics

T = TypeVar("T")


class Component(Protocol):
    """A service also has one method per RPC, named in snake case:

    async def get_state(self, request, caller: Caller) -> GetStateResponse

    A streaming RPC is an async generator. Methods raise `LorelogError`, and never block the event loop for long:
    every component of a process shares it. A request may be the caller's own object, so they do not change it.
    """

    def ready(self) -> bool:
        """Whether it can do its work now."""
        ...


@dataclass(frozen=True)
class Environment:
    folder: Path
    """Where embedded stores and disposable indexes live."""
    topics: Topics
    peers: Transport
    """Reaches both services, wherever they run, with a service's rights. Use `peers.acting(tenant=...)`."""
    flags: Mapping[str, object] = field(default_factory=dict)
    clock: Clock = wall_clock
    address: str | None = None
    """Where this process serves gRPC. None when it is embedded."""
    replica: Callable[[str], Transport] = field(default=partial(RemoteTransport, forwarded=True))
    """Connects to another replica by its address, to forward calls. The component closes what it makes."""

    def settings(self, group: type[T]) -> T:
        return settings.load(group, self.flags)
