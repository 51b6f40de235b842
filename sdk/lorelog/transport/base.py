"""The interface between a client and the services, and the table of RPCs."""

import re
from collections.abc import AsyncGenerator, Awaitable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from lorelog.v1 import memory_pb2, session_pb2

R = TypeVar("R", bound=Message)


class Transport(Protocol):
    """Each RPC has a request type of its own, so a request says where it goes. `reply` is the response's class.

    A transport makes one attempt, and raises only `LorelogError`.
    """

    def call(self, request: Message, reply: type[R], timeout: float) -> Awaitable[R]: ...

    def stream(self, request: Message, reply: type[R]) -> AsyncGenerator[R, None]: ...

    def acting(self, *, tenant: str | None = None, token: str | None = None) -> "Transport":
        """The same connections, for another tenant or, over a network, with another token. It needs no closing."""
        ...

    async def open(self) -> None:
        """Does what can fail early. Calls work without it."""
        ...

    async def close(self) -> None: ...


@dataclass(frozen=True, slots=True)
class Method:
    component: str
    """The component that serves it: "session" or "memory"."""
    service: str
    name: str
    handler: str
    """The name in snake case: a service's method, and the field on the multiplexed stream."""
    request: type[Any]
    response: type[Any]
    streams: bool

    @property
    def path(self) -> str:
        return f"/{self.service}/{self.name}"


def _methods() -> Iterator[Method]:
    for component, module in (("session", session_pb2), ("memory", memory_pb2)):
        for service in module.DESCRIPTOR.services_by_name.values():
            for rpc in service.methods:
                handler = re.sub(r"\B[A-Z]", r"_\g<0>", rpc.name).lower()
                request, response = GetMessageClass(rpc.input_type), GetMessageClass(rpc.output_type)
                yield Method(component, service.full_name, rpc.name, handler, request, response, rpc.server_streaming)


METHODS = {method.request: method for method in _methods()}


def method_of(request: Message) -> Method:
    return METHODS[type(request)]
