"""The server's end of the stream that carries many small calls."""

import asyncio
from functools import partial
from time import perf_counter
from typing import Any

import grpc

from lorelog.errors import InvalidInputError, UnavailableError
from lorelog.times import SECOND
from lorelog.transport import METHODS, Method, wire
from lorelog.transport.multiplex import CARRIED, METHOD, give_way
from lorelog.v1.session_pb2 import Call, MultiplexRequest, MultiplexResponse
from lorelog_common.caller import Caller
from lorelog_common.dispatch import Dispatcher
from lorelog_common.limits import MIB
from lorelog_common.shedding import Transit, overloaded
from lorelog_common.telemetry import calls

_BY_FIELD = {method.handler: method for method in METHODS.values() if method.handler in CARRIED}
_APPEND = _BY_FIELD["append"]
_MOST_UNANSWERED = 10_000
"""Past this the stream is not read, which holds the client back."""
_MOST_UNSENT_BYTES = 64 * MIB
"""Past this, further answers are dropped and their calls are to be made again."""
_TURNS_TO_ANSWER = 3
"""A commit, its callbacks and the write."""
_UNKNOWN = "the call holds no request that this server knows"


class Conversation:
    def __init__(
        self, dispatcher: Dispatcher, caller: Caller, context: grpc.aio.ServicerContext[Any, Any], patience: float
    ) -> None:
        self._transit = Transit(patience)
        self._dispatcher, self._caller, self._context = dispatcher, caller, context
        self._pending: dict[int | None, asyncio.Future[Any]] = {}
        self._answers = MultiplexResponse()
        self._count = self._unanswered = self._unsent_bytes = 0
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
                    answers, self._answers, self._unsent_bytes = self._answers, MultiplexResponse(), 0
                    await self._context.write(answers)
                    self._unanswered -= count
                    self._room.set()
            reader.result()
        finally:
            reader.cancel()
            for future in [*self._pending.values()]:
                future.cancel()

    async def _read(self) -> None:
        while isinstance(request := await self._context.read(), MultiplexRequest):
            self._dispatcher.require_valid(self._caller)
            arrived = perf_counter()
            late = bool(request.sent_us) and not self._transit.admits(request.sent_us / SECOND, arrived)
            self._unanswered += len(request.calls)
            for call in request.calls:
                self._begin(call, arrived, late)
            if len(request.calls) == 1:
                await give_way(_TURNS_TO_ANSWER)
            while self._unanswered > _MOST_UNANSWERED:
                self._room.clear()
                await self._room.wait()

    def _begin(self, call: Call, arrived: float, late: bool) -> None:
        method = _BY_FIELD.get(call.WhichOneof("request") or "", METHOD)
        if method is METHOD or late:
            error = overloaded(method.component) if late else InvalidInputError(_UNKNOWN)
            calls.answered(method, self._caller, arrived, error)
            self._answer(None, call.id, method, None, error)
            return
        self._count += 1
        request, settle = getattr(call, method.handler), partial(self._answer, self._count, call.id, method)
        self._pending[self._count] = self._dispatcher.submit(method, request, self._caller, call.traceparent, settle)

    def _answer(self, number: int | None, call_id: int, method: Method, response: Any, error: Any) -> None:
        self._pending.pop(number, None)
        if not error and method is not _APPEND:
            if self._unsent_bytes > _MOST_UNSENT_BYTES:
                error = UnavailableError("too many answers are waiting for this client to read them")
            else:
                self._unsent_bytes += response.ByteSize()
        answer = self._answers.answers.add(id=call_id)
        if error:
            answer.error.CopyFrom(wire.to_wire(error))
        else:
            getattr(answer, method.handler).CopyFrom(response)
        self._due.set()
