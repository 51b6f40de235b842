"""The server's end of the stream that carries many small calls."""

import asyncio
from functools import partial
from time import perf_counter
from typing import Any

import grpc

from lorelog import tracing
from lorelog.errors import InvalidInputError
from lorelog.times import SECOND
from lorelog.transport import METHODS, Method, wire
from lorelog.transport.multiplex import CARRIED, METHOD
from lorelog.v1.session_pb2 import Call, MultiplexRequest, MultiplexResponse
from lorelog_common.caller import Caller
from lorelog_common.dispatch import Dispatcher, explain
from lorelog_common.shedding import Transit, overloaded
from lorelog_common.telemetry import calls

_BY_FIELD = {method.handler: method for method in METHODS.values() if method.handler in CARRIED}
_MOST_UNANSWERED = 10_000
"""Past this the stream is not read, which holds the client back."""


class Conversation:
    def __init__(
        self, dispatcher: Dispatcher, caller: Caller, context: grpc.aio.ServicerContext[Any, Any], patience: float
    ) -> None:
        self._transit = Transit(patience)
        self._dispatcher, self._caller, self._context = dispatcher, caller, context
        self._pending: set[asyncio.Future[Any]] = set()
        self._answers = MultiplexResponse()
        self._unanswered = 0
        self._due, self._room = asyncio.Event(), asyncio.Event()

    async def run(self) -> None:
        """Returns once the client has stopped sending and has every answer, or raises once its token is no good."""
        reader = asyncio.create_task(self._read())
        reader.add_done_callback(lambda _: self._due.set())
        try:
            while not reader.done() or self._unanswered:
                await self._due.wait()
                self._due.clear()
                if count := len(self._answers.answers):
                    answers, self._answers = self._answers, MultiplexResponse()
                    await self._context.write(answers)
                    self._unanswered -= count
                    self._room.set()
            reader.result()
        finally:
            reader.cancel()
            for future in [*self._pending]:
                future.cancel()

    async def _read(self) -> None:
        while isinstance(request := await self._context.read(), MultiplexRequest):
            self._dispatcher.require_valid(self._caller)
            arrived = perf_counter()
            late = bool(request.sent_us) and not self._transit.admits(request.sent_us / SECOND, arrived)
            for call in request.calls:
                self._begin(call, arrived, late)
            while self._unanswered > _MOST_UNANSWERED:
                self._room.clear()
                await self._room.wait()

    def _begin(self, call: Call, arrived: float, late: bool) -> None:
        self._unanswered += 1
        method = _BY_FIELD.get(call.WhichOneof("request") or "", METHOD)
        try:
            if method is METHOD:
                raise InvalidInputError("the call holds no request that this server knows")
            if late:
                raise overloaded(method.component)
            request, begin = getattr(call, method.handler), self._dispatcher.begin
            if tracing.tracer:
                future = calls.traced(call.traceparent, method, request, partial(begin, method, request, self._caller))
            else:
                future = asyncio.ensure_future(begin(method, request, self._caller))
        except Exception as error:  # it goes to this call alone
            calls.answered(method, self._caller, arrived, error)
            self._refuse(call.id, method, error)
        else:
            self._pending.add(future)
            future.add_done_callback(partial(self._answer, call.id, method, arrived))

    def _answer(self, call_id: int, method: Method, arrived: float, future: asyncio.Future[Any]) -> None:
        self._pending.discard(future)
        error = asyncio.CancelledError() if future.cancelled() else future.exception()
        calls.answered(method, self._caller, arrived, error)
        if error:
            self._refuse(call_id, method, error)
        else:
            getattr(self._answers.answers.add(id=call_id), method.handler).CopyFrom(future.result())
            self._due.set()

    def _refuse(self, call_id: int, method: Method, error: BaseException) -> None:
        self._answers.answers.add(id=call_id, error=wire.to_wire(explain(error, method)))
        self._due.set()
