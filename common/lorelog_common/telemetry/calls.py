"""Counting, timing and tracing the calls that a service answers."""

import asyncio
from collections.abc import Awaitable, Callable
from time import perf_counter
from typing import Any

from google.protobuf.message import Message

from lorelog import tracing
from lorelog.errors import FencedError, LorelogError, RunCancelledError, StaleContextError
from lorelog.transport import Method
from lorelog_common import metrics
from lorelog_common.caller import Caller

_counts, _timings = metrics.RPCS.values, metrics.RPC_SECONDS.series


def answered(method: Method, caller: Caller, started: float | None, error: BaseException | None = None) -> None:
    """`started` is by `perf_counter`, or None for a call whose length is its caller's choice.

    A forwarded call counts only at the replica that first took it.
    """
    if caller.forwarded:
        return
    if started is not None:
        _timings[method.component, method.name].observe(perf_counter() - started)
    if error is None:
        _counts[method.component, method.name, "OK"] += 1
    else:
        failed(method, error)


def failed(method: Method, error: BaseException) -> None:
    if isinstance(error, LorelogError):
        code = error.status
    else:
        code = "INTERNAL" if isinstance(error, Exception) else "CANCELLED"
    metrics.RPCS.add(method.component, method.name, code)
    if isinstance(error, StaleContextError):
        metrics.STALE_READS.add()
    elif isinstance(error, FencedError | RunCancelledError):
        metrics.FENCED_WRITES.add()


def traced(parent: str, method: Method, request: Message, begin: Callable[[], Awaitable[Any]]) -> asyncio.Future[Any]:
    """For a call that must begin at once, to keep its place in a stream's order."""
    with tracing.continuing(parent):
        span = tracing.start_call(method, request, "SERVER")
    try:
        with tracing.inside(span):
            future = asyncio.ensure_future(begin())
    except Exception as error:
        tracing.end(span, error)
        raise
    future.add_done_callback(lambda done: tracing.end(span, None if done.cancelled() else done.exception()))
    return future
