"""The client's end of the stream that carries many small calls. It sends whatever is waiting, and never on a timer."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import grpc
from google.protobuf.message import Message

from lorelog import tracing
from lorelog.errors import LorelogError, UnavailableError
from lorelog.transport import wire
from lorelog.transport.base import METHODS, Method
from lorelog.v1.session_pb2 import Answer, Call, MultiplexRequest, MultiplexResponse

METHOD = METHODS[MultiplexRequest]
CARRIED = frozenset(field.name for field in Call.DESCRIPTOR.oneofs_by_name["request"].fields)
LARGEST_CALL = 1 << 20
"""A larger call goes by itself, so that it neither holds up the others nor, if it is refused, ends their stream."""

_SWEEP_EVERY = 0.1
_IDLE_FOR = 30.0
_WORTH_HALVING = 32
"""With fewer callers, a second commit costs more than the overlap gains."""
_TURNS_TO_CALL_AGAIN = 2
"""The callers, and the write."""


async def give_way(turns: int) -> None:
    """Asking gRPC for the next message takes a while. After a lone call, the write that it leads to goes first."""
    for _ in range(turns):
        await asyncio.sleep(0)


async def last_words() -> None:
    """gRPC reports on a cancelled stream a moment later, and prints a traceback if its loop has closed by then."""
    await asyncio.sleep(0.005)


class Multiplexer:
    def __init__(self, channel: grpc.aio.Channel, metadata: Any, address: str, on_end: Callable[[], object]) -> None:
        self._loop = asyncio.get_running_loop()
        self._stream = channel.stream_stream(
            METHOD.path, MultiplexRequest.SerializeToString, MultiplexResponse.FromString
        )(metadata=metadata)
        self._address, self._on_end = address, on_end
        self._waiting: dict[int, tuple[asyncio.Future[Any], float]] = {}
        self._batches: deque[MultiplexRequest] = deque()
        self._batch_bytes = self._last_id = 0
        self._ready = asyncio.Event()
        self._timer: asyncio.TimerHandle | None = None
        self._sweeping = self._straight_back = False
        self._tasks = [self._loop.create_task(self._send()), self._loop.create_task(self._receive())]

    def call(self, method: Method, request: Message, size: int, timeout: float) -> asyncio.Future[Any]:
        if not self._batches or self._batch_bytes > LARGEST_CALL:
            self._batches.append(MultiplexRequest(sent_us=time.monotonic_ns() // 1000))
            self._batch_bytes = 0
            self._ready.set()
        self._last_id += 1
        self._batch_bytes += size
        call = self._batches[-1].calls.add(id=self._last_id)
        getattr(call, method.handler).CopyFrom(request)
        if tracing.tracer:
            call.traceparent = tracing.traceparent()
        answer = self._loop.create_future()
        self._waiting[self._last_id] = answer, self._loop.time() + timeout
        if not self._sweeping:
            self._schedule(_SWEEP_EVERY, self._sweep)
            self._sweeping = True
        return answer

    def end(self, error: LorelogError | None = None) -> None:
        if not self._tasks:
            return
        self._on_end()
        self._stream.cancel()
        if self._timer:
            self._timer.cancel()
        while self._tasks:
            if (task := self._tasks.pop()) is not asyncio.current_task(self._loop):
                task.cancel()
        error = error or UnavailableError(f"the connection to {self._address} ended")
        for answer, _ in self._waiting.values():
            if not answer.done():
                answer.set_exception(type(error)(str(error), error.metadata))

    async def _send(self) -> None:
        try:
            while True:
                await self._ready.wait()
                while self._batches:
                    await self._stream.write(self._batches.popleft())
                self._ready.clear()
        except (grpc.RpcError, asyncio.InvalidStateError):
            pass  # the receiver learns why

    async def _receive(self) -> None:
        try:
            while isinstance(response := await self._stream.read(), MultiplexResponse):
                if len(response.answers) >= max(_WORTH_HALVING, len(self._waiting)):
                    await self._settle_all(response.answers)
                else:
                    self._settle(response.answers)
                if len(response.answers) == 1:
                    await give_way(_TURNS_TO_CALL_AGAIN)
        except grpc.aio.AioRpcError as error:
            self.end(wire.from_grpc(error, METHOD, self._address))
        except asyncio.CancelledError:
            if self._tasks:  # it was not `end`, so the loop is stopping
                self.end()
                await last_words()
            raise
        finally:
            self.end()

    async def _settle_all(self, answers: Sequence[Answer]) -> None:
        """The server has nothing left to do. If callers come straight back, half give it work while the rest prepare.

        Threads come back later, and do better all together.
        """
        first, last_id = len(answers) // 2 if self._straight_back else len(answers), self._last_id
        self._settle(answers[:first])
        await give_way(_TURNS_TO_CALL_AGAIN)
        self._straight_back = self._last_id - last_id >= first
        self._settle(answers[first:])

    def _settle(self, answers: Sequence[Answer]) -> None:
        for answer in answers:
            future, _ = self._waiting.pop(answer.id, (None, 0))
            if future is not None and not future.done():
                field = answer.WhichOneof("response")
                if field == "error":
                    future.set_exception(wire.from_wire(answer.error))
                else:
                    future.set_result(getattr(answer, field or "append"))

    def _schedule(self, delay: float, callback: Callable[[], None]) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self._loop.call_later(delay, callback)

    def _sweep(self) -> None:
        """One timer serves every deadline, which costs far less than one each."""
        now = self._loop.time()
        for call_id in [call_id for call_id, (_, deadline) in self._waiting.items() if deadline <= now]:
            if not (answer := self._waiting.pop(call_id)[0]).done():
                answer.set_exception(UnavailableError(f"no answer from the session service at {self._address} in time"))
        self._sweeping = bool(self._waiting)
        if self._sweeping:
            self._schedule(_SWEEP_EVERY, self._sweep)
        else:
            self._schedule(_IDLE_FOR, self.end)
