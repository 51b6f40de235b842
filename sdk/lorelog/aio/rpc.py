"""Deadlines and retries, the same for every call."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Coroutine, Generator
from typing import Any, Generic, TypeVar

from google.protobuf.message import Message

from lorelog import tracing
from lorelog.backoff import pauses
from lorelog.errors import InvalidInputError, UnavailableError
from lorelog.transport.base import R, Transport, method_of
from lorelog.transport.wire import is_hopeless

T = TypeVar("T")

DEFAULT_TIMEOUT = 20.0
"""Long enough for another replica to take over from one that was killed."""


class Rpc:
    """Every request is safe to send again, so `UnavailableError` is retried until the deadline. Nothing else is."""

    def __init__(self, transport: Transport, timeout: float = DEFAULT_TIMEOUT) -> None:
        self.transport, self.timeout = transport, timeout
        self.closed = False
        tracing.discover()

    def call(self, request: Message, reply: type[R], timeout: float | None = None) -> Coroutine[Any, Any, R]:
        work = self._call(request, reply, timeout)
        return tracing.calling(method_of(request), request, work) if tracing.tracer else work

    async def _call(self, request: Message, reply: type[R], timeout: float | None) -> R:
        self._require_open()
        timeout = timeout or self.timeout
        deadline = time.monotonic() + timeout
        try:
            return await self.transport.call(request, reply, timeout)
        except UnavailableError as error:
            return await self._retry(lambda left: self.transport.call(request, reply, left), deadline, error)

    async def retrying(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """For work that keeps its own time, such as reading a stream from its start."""
        deadline = time.monotonic() + self.timeout
        try:
            return await attempt()
        except UnavailableError as error:
            return await self._retry(lambda _: attempt(), deadline, error)

    def stream(self, request: Message, reply: type[R]) -> AsyncGenerator[R, None]:
        """One attempt, with no deadline."""
        self._require_open()
        return self.transport.stream(request, reply)

    async def _retry(self, attempt: Callable[[float], Awaitable[T]], deadline: float, error: UnavailableError) -> T:
        for pause in pauses():
            if self.closed or is_hopeless(error) or time.monotonic() + 2 * pause >= deadline:
                break
            await asyncio.sleep(pause)
            try:
                self._require_open()
                return await attempt(max(deadline - time.monotonic(), pause))
            except UnavailableError as again:
                if time.monotonic() >= deadline and str(again) != str(error):  # It may only have run out of time.
                    raise UnavailableError(f"{again}. Before that: {error}", again.metadata) from None
                error = again
        raise error

    def _require_open(self) -> None:
        if self.closed:
            raise InvalidInputError("the client is closed")


class Listing(Generic[T]):
    """Await it for a list, or go through it with `async for`, which holds one page at a time."""

    def __init__(self, pages: Callable[[], AsyncIterator[list[T]]]) -> None:
        self.pages = pages

    async def __aiter__(self) -> AsyncIterator[T]:
        async for page in self.pages():
            for item in page:
                yield item

    def __await__(self) -> Generator[Any, None, list[T]]:
        return self._all().__await__()

    async def _all(self) -> list[T]:
        return [item async for page in self.pages() for item in page]
