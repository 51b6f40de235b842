"""The sync twins of a run and its reply."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from lorelog import aio, times
from lorelog.aio.run import Stored
from lorelog.entering import needs_with
from lorelog.sync.bridge import blocking, entering, wait
from lorelog.sync.context import ContextCalls

if TYPE_CHECKING:
    from lorelog.sync.session import Session


class Reply:
    def __init__(self, twin: aio.Reply) -> None:
        self._aio, self.id = twin, twin.id

    @property
    def text(self) -> str:
        return self._aio.text

    write = blocking(aio.Reply.write)
    flush = blocking(aio.Reply.flush)
    finish = blocking(aio.Reply.finish)


class Run(ContextCalls):
    def __init__(self, session: "Session", twin: aio.Run) -> None:
        self._aio, self.session, self.id, self.agent = twin, session, twin.id, twin.agent

    @property
    def cancelled(self) -> bool:
        return self._aio.cancelled

    resolve = blocking(aio.Run.resolve)
    approval = blocking(aio.Run.approval)
    stream = needs_with("run.stream()", "reply")(entering(aio.Run.stream, lambda _, reply: Reply(reply)))

    def step(
        self,
        name: str,
        function: Callable[..., Any],
        *,
        args: Mapping[str, Any] | None = None,
        key: str | None = None,
        fresh_for: times.Duration | None = None,
        resource: str | None = None,
        reads: str | Iterable[str] = (),
        writes: str | Iterable[str] = (),
        idempotent: bool = False,
    ) -> Any:
        """As `lorelog.aio.Run.step`, but the function runs in the caller's thread, unless it is async."""
        start = wait(self._aio.begin(name, function, args, key, fresh_for, resource, reads, writes, idempotent))
        if isinstance(start, Stored):
            return start.result
        try:
            result = function(**start.args)
            if inspect.isawaitable(result):
                result = _await_apart(result)
        except Exception as error:
            wait(self._aio.fail(start, error))
            raise
        wait(self._aio.finish(start, result))
        return result


def _await_apart(awaitable: Awaitable[Any]) -> Any:
    """On a loop of its own: this thread may be running one, and lorelog's must not be held up."""

    async def work() -> Any:
        return await awaitable

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, work()).result()
