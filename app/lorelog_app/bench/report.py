"""Timing calls, and what a run comes to."""

import math
import time
from array import array
from collections import Counter, defaultdict
from collections.abc import AsyncGenerator, Awaitable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from google.protobuf.message import Message

from lorelog.errors import LorelogError, UnavailableError
from lorelog.transport.base import R, Transport
from lorelog_app.bench.plan import Plan

T = TypeVar("T")


@dataclass(frozen=True)
class Latency:
    """A call that failed counts with the time that it took to fail."""

    count: int
    failed: int
    p50_ms: float
    p95_ms: float
    p99_ms: float
    max_ms: float

    @classmethod
    def of(cls, seconds: Sequence[float], failed: int = 0) -> "Latency":
        ordered = sorted(seconds) or [0.0]
        ranks = (math.ceil(share * len(ordered)) - 1 for share in (0.5, 0.95, 0.99, 1))
        return cls(len(seconds), failed, *(round(1000 * ordered[rank], 2) for rank in ranks))


@dataclass(frozen=True)
class Report:
    plan: Plan
    users: list[str]
    offered: int
    finished: int
    not_sent: int
    achieved_rate: float
    operations: dict[str, Latency]
    generator_lag: Latency
    """How late arrivals began. It is part of their latency; if it is large, the generator was the limit."""
    refusals: dict[str, int]
    """Attempts that got a retryable error, by cause. The client sends them again until its deadline."""
    errors: dict[str, int]
    events_checked: int
    violations: list[str]

    @property
    def passed(self) -> bool:
        return self.finished == self.offered and not self.errors and not self.violations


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
