"""Timing calls, and counting those that fail."""

import time
from array import array
from collections import Counter, defaultdict
from collections.abc import AsyncGenerator, Awaitable
from typing import TypeVar

from google.protobuf.message import Message

from lorelog.errors import LorelogError, UnavailableError
from lorelog.transport.base import R, Transport
from lorelog_app.bench.report import Latency

T = TypeVar("T")


class Meter:
    _KINDS_OF_ERROR = 20

    def __init__(self) -> None:
        self._seconds: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
        self._failed = Counter[str]()
        self.errors, self.refusals = Counter[str](), Counter[str]()

    def add(self, operation: str, since: float) -> None:
        self._seconds[operation].append(time.monotonic() - since)

    async def timed(self, operation: str, call: Awaitable[T], since: float | None = None) -> T:
        """`since` is when the call was due, so that the wait before it began counts too."""
        since = time.monotonic() if since is None else since
        try:
            return await call
        except LorelogError:
            self._failed[operation] += 1
            raise
        finally:
            self.add(operation, since)

    def error(self, error: LorelogError) -> None:
        said = f"{type(error).__name__}: {error}"
        known = said in self.errors or len(self.errors) < self._KINDS_OF_ERROR
        self.errors[said if known else f"{type(error).__name__}: others"] += 1

    def latencies(self) -> dict[str, Latency]:
        return {name: Latency.of(seconds, self._failed[name]) for name, seconds in self._seconds.items()}


class Counting:
    """A transport that counts the refusals which the client's retries would hide."""

    def __init__(self, inner: Transport, refusals: Counter[str]) -> None:
        self._inner, self._refusals = inner, refusals

    async def call(self, request: Message, reply: type[R], timeout: float) -> R:
        try:
            return await self._inner.call(request, reply, timeout)
        except UnavailableError as error:
            causes = (cause for cause in ("overloaded", "rate_limited") if cause in error.metadata)
            self._refusals[next(causes, "unavailable")] += 1
            raise

    def stream(self, request: Message, reply: type[R]) -> AsyncGenerator[R, None]:
        return self._inner.stream(request, reply)

    def acting(self, *, tenant: str | None = None, token: str | None = None) -> "Counting":
        return Counting(self._inner.acting(tenant=tenant, token=token), self._refusals)

    async def open(self) -> None:
        await self._inner.open()

    async def close(self) -> None:
        await self._inner.close()
