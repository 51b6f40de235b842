"""The server's end of the stream that carries many small calls."""

import asyncio
from functools import partial
from typing import Any

import grpc

from lorelog.errors import InvalidInputError
from lorelog.transport import METHODS, Method, wire
from lorelog.transport.multiplex import CARRIED, METHOD
from lorelog.v1.session_pb2 import Call, MultiplexRequest, MultiplexResponse
from lorelog_common.caller import Caller
from lorelog_common.dispatch import Dispatcher, explain

_BY_FIELD = {method.handler: method for method in METHODS.values() if method.handler in CARRIED}
_MOST_UNANSWERED = 10_000
"""Past this the stream is not read, which holds the client back."""


class Conversation:
    def __init__(self, dispatcher: Dispatcher, caller: Caller, context: grpc.aio.ServicerContext[Any, Any]) -> None:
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
            for call in request.calls:
                self._begin(call)
            while self._unanswered > _MOST_UNANSWERED:
                self._room.clear()
                await self._room.wait()

    def _begin(self, call: Call) -> None:
        self._unanswered += 1
        method = _BY_FIELD.get(call.WhichOneof("request") or "", METHOD)
        try:
            if method is METHOD:
                raise InvalidInputError("the call holds no request that this server knows")
            future = asyncio.ensure_future(self._dispatcher.begin(method, getattr(call, method.handler), self._caller))
        except Exception as error:  # it goes to this call alone
            self._refuse(call.id, method, error)
        else:
            self._pending.add(future)
            future.add_done_callback(partial(self._answer, call.id, method))

    def _answer(self, call_id: int, method: Method, future: asyncio.Future[Any]) -> None:
        self._pending.discard(future)
        if error := asyncio.CancelledError() if future.cancelled() else future.exception():
            self._refuse(call_id, method, error)
        else:
            getattr(self._answers.answers.add(id=call_id), method.handler).CopyFrom(future.result())
            self._due.set()

    def _refuse(self, call_id: int, method: Method, error: BaseException) -> None:
        self._answers.answers.add(id=call_id, error=wire.to_wire(explain(error, method)))
        self._due.set()
