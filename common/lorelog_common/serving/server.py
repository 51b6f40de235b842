"""A gRPC server in front of a dispatcher."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import aclosing, asynccontextmanager, suppress
from typing import Any

import grpc
from google.protobuf.message import DecodeError

from lorelog import tracing
from lorelog.errors import InvalidInputError, LorelogError, UnavailableError
from lorelog.transport import METHODS, Method, wire
from lorelog.transport.multiplex import LARGEST_CALL
from lorelog.transport.multiplex import METHOD as MULTIPLEX
from lorelog_common.auth import Authenticator, Credentials, bearer
from lorelog_common.caller import Caller
from lorelog_common.dispatch import Dispatcher, is_open_ended
from lorelog_common.limits import Limits
from lorelog_common.serving.multiplex import Conversation
from lorelog_common.serving.sockets import cannot_listen
from lorelog_common.shedding import is_backed_up, overloaded
from lorelog_common.telemetry import calls

Context = grpc.aio.ServicerContext[Any, Any]
_GRACE = 5.0


class Server:
    def __init__(
        self, dispatcher: Dispatcher, components: Collection[str], authenticate: Authenticator, limits: Limits
    ) -> None:
        self._dispatcher, self._authenticate, self._limits = dispatcher, authenticate, limits
        self._open_ended: set[asyncio.Timeout] = set()
        self._starts: dict[str, dict[int, float]] = {name: {} for name in components}
        """When each service's unary calls in progress began, the oldest first."""
        self.stopping = False
        # With room to spare, a call just past the limit gets lorelog's own refusal.
        largest = limits.max_call_bytes + 3 * LARGEST_CALL
        self.grpc = grpc.aio.server(
            options=[
                ("grpc.max_receive_message_length", largest),
                ("grpc.so_reuseport", 0),  # or a second server would silently share the port
                ("grpc.keepalive_time_ms", 30_000),
                ("grpc.keepalive_permit_without_calls", 1),
                ("grpc.http2.min_ping_interval_without_data_ms", 2000),
                ("grpc.server.max_pending_requests", 20_000),
                ("grpc.server.max_pending_requests_hard_limit", 40_000),
                ("grpc.server_max_unrequested_time_in_server", math.ceil(limits.max_queue_wait)),
            ]
        )
        methods = [method for method in METHODS.values() if method.component in components]
        self.services = sorted({method.service for method in methods})
        for service in self.services:
            handlers = {method.name: self._handler(method) for method in methods if method.service == service}
            self.grpc.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service, handlers)])

    @asynccontextmanager
    async def listening(self, address: str, tls: grpc.ServerCredentials | None = None) -> AsyncIterator[int]:
        """Gives the port. Leaving lets calls in progress end, and tells those that never would to go elsewhere."""
        try:
            port = self.grpc.add_secure_port(address, tls) if tls else self.grpc.add_insecure_port(address)
        except RuntimeError:
            raise cannot_listen(address) from None
        await self.grpc.start()
        try:
            yield port
        finally:
            self.stopping = True
            for scope in self._open_ended:
                scope.reschedule(asyncio.get_running_loop().time() + 0.05)
            await self.grpc.stop(_GRACE)

    def _handler(self, method: Method) -> "grpc.RpcMethodHandler[Any, Any]":
        serialize = method.response.SerializeToString
        if method is MULTIPLEX:

            async def multiplex(_requests: object, context: Context) -> None:
                def converse(caller: Caller) -> Awaitable[None]:
                    conversation = Conversation(self._dispatcher, caller, context, self._limits.max_queue_wait)
                    return self._until_stopped(conversation.run())

                await self._serve(method, context, converse)

            return grpc.stream_stream_rpc_method_handler(multiplex, method.request.FromString, serialize)

        async def handle(data: bytes, context: Context) -> Any:
            with tracing.continuing(_trace_parent(context) if tracing.tracer else None):
                return await self._serve(method, context, lambda caller: self._answer(method, data, caller, context))

        kind = grpc.unary_stream_rpc_method_handler if method.streams else grpc.unary_unary_rpc_method_handler
        return kind(handle, None, serialize)

    async def _serve(self, method: Method, context: Context, work: Callable[[Caller], Awaitable[Any]]) -> Any:
        try:
            return await work(await self._admit(method, context))
        except LorelogError as error:
            sent = wire.to_wire(error)
            trailers = ((wire.ERROR_KEY, sent.SerializeToString()), (wire.REASON_KEY, sent.reason))
            await context.abort(grpc.StatusCode[error.status], sent.message, trailers)
        except grpc.aio.InternalError:  # a write that was waiting when the client left, which gRPC would log as a fault
            raise asyncio.CancelledError from None

    async def _admit(self, method: Method, context: Context) -> Caller:
        try:
            return await self._authenticate(_credentials(context, self._limits))
        except LorelogError as error:
            calls.failed(method, error)
            if method is MULTIPLEX:  # a client whose first write meets a closed stream reports that, not the reason
                with suppress(TimeoutError):
                    await asyncio.wait_for(context.read(), _GRACE)
            raise

    async def _answer(self, method: Method, data: bytes, caller: Caller, context: Context) -> Any:
        try:
            request = method.request.FromString(data)
        except DecodeError:
            raise InvalidInputError(f"the request is not a valid {method.request.__name__}") from None
        if method.streams:
            return await self._until_stopped(self._send_all(method, request, caller, context))
        if is_open_ended(request):
            return await self._until_stopped(self._dispatcher.call(method, request, caller))
        starts, now = self._starts[method.component], time.perf_counter()
        if is_backed_up(starts.values(), now, self._limits.max_queue_wait):
            refusal = overloaded(method.component)
            calls.answered(method, caller, now, refusal)
            raise refusal
        starts[id(request)] = now
        try:
            return await self._dispatcher.call(method, request, caller)
        finally:
            del starts[id(request)]

    async def _send_all(self, method: Method, request: Any, caller: Caller, context: Context) -> None:
        async with aclosing(self._dispatcher.stream(method, request, caller)) as responses:
            async for response in responses:
                await context.write(response)

    async def _until_stopped(self, work: Awaitable[Any]) -> Any:
        try:
            async with asyncio.timeout(0 if self.stopping else None) as scope:
                self._open_ended.add(scope)
                try:
                    return await work
                finally:
                    self._open_ended.discard(scope)
        except TimeoutError:
            raise UnavailableError("the server is stopping") from None


def _trace_parent(context: Context) -> str:
    return str(dict(context.invocation_metadata() or ()).get(tracing.PARENT, ""))


def _credentials(context: Context, limits: Limits) -> Credentials:
    metadata: dict[str, Any] = dict(context.invocation_metadata() or ())
    tenant = None
    if wire.TENANT_KEY in metadata:
        try:
            tenant = metadata[wire.TENANT_KEY].decode()
        except UnicodeDecodeError:
            raise InvalidInputError("the tenant is not UTF-8") from None
        limits.check_id(tenant, "a tenant")
    return Credentials(bearer(metadata.get("authorization", "")), tenant, wire.FORWARDED_KEY in metadata)
