"""The standard health and reflection services. Neither needs a token."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from lorelog_common.serving.server import Context, Server

_Response = health_pb2.HealthCheckResponse
_WATCH_PERIOD = 0.5


class _Health(health_pb2_grpc.HealthServicer):
    def __init__(self, server: Server, checks: Mapping[str, Callable[[], bool]]) -> None:
        self._server, self._checks = server, checks

    def _status(self, service: str) -> Any:
        if service and service not in self._checks:
            return _Response.SERVICE_UNKNOWN
        checks = [self._checks[service]] if service else self._checks.values()
        serving = not self._server.stopping and all(check() for check in checks)
        return _Response.SERVING if serving else _Response.NOT_SERVING

    async def Check(self, request: health_pb2.HealthCheckRequest, context: Context) -> _Response:
        if (status := self._status(request.service)) == _Response.SERVICE_UNKNOWN:
            await context.abort(grpc.StatusCode.NOT_FOUND, "this server has no such service")
        return _Response(status=status)

    async def Watch(self, request: health_pb2.HealthCheckRequest, context: Context) -> AsyncIterator[_Response]:
        told = None
        while told is None or not self._server.stopping:
            if (status := self._status(request.service)) != told:
                yield _Response(status=(told := status))
            await asyncio.sleep(_WATCH_PERIOD)


def add_standard_services(server: Server, checks: Mapping[str, Callable[[], bool]]) -> None:
    """`checks` gives the readiness of each name that can be asked for. The empty name asks for all."""
    health_pb2_grpc.add_HealthServicer_to_server(_Health(server, checks), server.grpc)
    names = [*server.services, health_pb2.DESCRIPTOR.services_by_name["Health"].full_name, reflection.SERVICE_NAME]
    reflection.enable_server_reflection(names, server.grpc)
