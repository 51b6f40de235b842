"""Calling the services of this process. Every call comes through here, over gRPC or not."""

import asyncio
from collections import Counter
from collections.abc import AsyncGenerator
from contextlib import aclosing, nullcontext
from functools import partial
from time import perf_counter
from typing import Any

from google.protobuf.message import Message

from lorelog import tracing
from lorelog.background import Settle, outcome_of
from lorelog.errors import LorelogError, UnauthenticatedError, UnavailableError
from lorelog.times import SECOND
from lorelog.transport import METHODS, Method, wire
from lorelog_common.caller import Caller
from lorelog_common.clock import Clock
from lorelog_common.component import Component
from lorelog_common.logs import get_logger
from lorelog_common.rates import Rates
from lorelog_common.telemetry import calls

_DRAIN = 5.0
_UNTRACED = nullcontext()
_WAIT_FIELDS = {
    method.request: name
    for method in METHODS.values()
    for name in ("wait", "wait_us")
    if hasattr(method.request(), name)
}
logger = get_logger(__name__)


class Dispatcher:
    def __init__(self, clock: Clock) -> None:
        self.services: dict[str, Component] = {}
        self.expected: set[str] = set()
        """Services that this process runs, though they may be starting or stopping."""
        self.rates: Rates | None = None
        self._clock = clock
        self._busy = Counter[str]()

    async def withdraw(self, component: str) -> None:
        """Takes no more calls for a service, and gives those in progress a moment to end."""
        self.services.pop(component, None)
        for _ in range(round(_DRAIN / 0.01)):
            if not self._busy[component]:
                return
            await asyncio.sleep(0.01)

    def require_valid(self, caller: Caller) -> None:
        """A token is checked when a stream opens, and may run out while it is open."""
        if caller.expires_us is not None and caller.expires_us <= self._clock():
            raise _expired()

    def submit(
        self, method: Method, request: Message, caller: Caller, parent: str, settle: Settle
    ) -> asyncio.Future[Any]:
        """Begins a short call at once, so that calls keep their order. One that only queues work needs no task.

        `parent` is its trace's, and `settle` gets its response or its `LorelogError`.
        """
        started = perf_counter()
        future: asyncio.Future[Any]
        try:
            if tracing.tracer:
                future = calls.traced(parent, method, request, lambda: self._handler(method, caller)(request, caller))
            elif type(future := self._handler(method, caller)(request, caller)) is not asyncio.Future:
                future = asyncio.ensure_future(future)
        except Exception as error:  # it goes to this call alone
            future = asyncio.get_running_loop().create_future()
            future.set_exception(error)
        future.add_done_callback(partial(_conclude, method, caller, started, settle))
        return future

    async def call(self, method: Method, request: Message, caller: Caller) -> Any:
        weight = not is_open_ended(request)
        self._busy[method.component] += weight
        started = perf_counter() if weight else None
        try:
            with tracing.serving(method, request) if tracing.tracer else _UNTRACED:
                response = await self._handler(method, caller)(request, caller)
        except BaseException as error:
            calls.answered(method, caller, started, error)
            if isinstance(error, LorelogError) or not isinstance(error, Exception):
                raise
            raise _explain(error, method) from error
        finally:
            self._busy[method.component] -= weight
        calls.answered(method, caller, started)
        return response

    async def stream(self, method: Method, request: Message, caller: Caller) -> AsyncGenerator[Any, None]:
        """It ends when the caller's token does."""
        try:
            async with aclosing(self._handler(method, caller)(request, caller)) as responses:
                while (response := await self._next(responses, caller)) is not None:
                    self.require_valid(caller)
                    yield response
        except BaseException as error:
            calls.answered(method, caller, None, error)
            if isinstance(error, LorelogError) or not isinstance(error, Exception):
                raise
            raise _explain(error, method) from error
        calls.answered(method, caller, None)

    async def _next(self, responses: AsyncGenerator[Any, None], caller: Caller) -> Any:
        if caller.expires_us is None:
            return await anext(responses, None)
        try:
            async with asyncio.timeout((caller.expires_us - self._clock()) / SECOND):
                return await anext(responses, None)
        except TimeoutError:
            raise _expired() from None

    def _handler(self, method: Method, caller: Caller) -> Any:
        if (service := self.services.get(method.component)) is None:
            if method.component in self.expected:
                raise UnavailableError(f"the {method.component} service is starting or stopping")
            raise wire.unserved(method.component, "this server")
        self.require_valid(caller)
        if self.rates and caller.outside and method.name != "RenewRun":  # a busy tenant's runs keep their leases
            self.rates.take(caller.tenant)
        return getattr(service, method.handler)


def _conclude(method: Method, caller: Caller, started: float, settle: Settle, future: asyncio.Future[Any]) -> None:
    response, error = outcome_of(future)
    settle(response, _explain(error, method) if error else None)
    calls.answered(method, caller, started, error)


def is_open_ended(request: Message) -> bool:
    """Whether the call asks to be held until something happens. A stop does not wait for those."""
    name = _WAIT_FIELDS.get(type(request))
    return name is not None and bool(getattr(request, name))


def _expired() -> UnauthenticatedError:
    return UnauthenticatedError("the token has expired", {"expired": "in use"})


def _explain(error: BaseException, method: Method) -> LorelogError:
    if isinstance(error, LorelogError):
        return error
    if isinstance(error, asyncio.CancelledError):
        return UnavailableError("the server is stopping")
    logger.error("a call failed unexpectedly", rpc=method.name, exc_info=error)
    return LorelogError(f"{method.name} failed with an unexpected {type(error).__name__}: the server's log has more")
