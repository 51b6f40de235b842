"""The one event loop of lorelog's own in a process. Sync clients and embedded services run on it."""

import asyncio
import contextvars
import os
import queue
import threading
from collections import deque
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from lorelog.errors import InvalidInputError
from lorelog.workers import Workers

T = TypeVar("T")
Settle = Callable[[Any, BaseException | None], None]
"""Takes a result, or the error that came instead."""
Begin = Callable[[Settle], asyncio.Future[Any]]
"""Begins work, and returns what cancels it. It never raises: the outcome goes to its argument."""


class _Mailbox:
    """Calls for another thread's loop. Waking a loop is the costly part, so a burst wakes it once."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self._calls: deque[Callable[[], object]] = deque()
        self._awake = False

    def post(self, call: Callable[[], object]) -> None:
        self._calls.append(call)
        if not self._awake:
            self._awake = True
            self.loop.call_soon_threadsafe(self._deliver)

    def tell(self, settle: Settle, result: Any, error: BaseException | None) -> None:
        with suppress(RuntimeError):  # the loop is closed, so its caller has left
            self.post(partial(settle, result, error))

    def _deliver(self) -> None:
        self._awake = False
        while self._calls:
            self._calls.popleft()()


class _Job:
    """Work on the background loop, begun and cancelled from another thread."""

    def __init__(self, begin: Begin, settle: Settle) -> None:
        self._box = _mailbox()
        self._box.post(partial(self._start, begin, settle))

    def _start(self, begin: Begin, settle: Settle) -> None:
        self._work = begin(settle)

    def cancel(self) -> None:
        self._box.post(lambda: self._work.cancel())


def _as_task(work: Coroutine[Any, Any, Any], context: contextvars.Context, settle: Settle) -> asyncio.Future[Any]:
    task = _mailbox().loop.create_task(work, context=context)
    task.add_done_callback(lambda done: settle(*outcome_of(done)))
    return task


def outcome_of(done: asyncio.Future[Any]) -> tuple[Any, BaseException | None]:
    """What a `Settle` takes."""
    error = asyncio.CancelledError() if done.cancelled() else done.exception()
    return None if error else done.result(), error


_lock = threading.Lock()
_box: _Mailbox | None = None
_threads = threading.local()


def _mailbox() -> _Mailbox:
    global _box
    with _lock:
        if _box is None:
            _box = _Mailbox(new_loop())
            _box.loop.set_default_executor(Workers(32))
            threading.Thread(target=_box.loop.run_forever, name="lorelog", daemon=True).start()
        return _box


def new_loop() -> asyncio.AbstractEventLoop:
    try:
        import uvloop
    except ModuleNotFoundError:  # it comes with the server extra
        return asyncio.new_event_loop()
    return uvloop.new_event_loop()


def _forget_loop() -> None:
    """Threads do not survive a fork."""
    global _box, _lock
    _box, _lock = None, threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_loop)


def is_current() -> bool:
    return _box is not None and asyncio._get_running_loop() is _box.loop


def wait(work: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine there, and blocks until it ends."""
    if is_current():
        work.close()
        raise InvalidInputError("the sync client cannot be called from one of lorelog's own callbacks")
    outcomes: queue.SimpleQueue[tuple[T, BaseException | None]] = queue.SimpleQueue()
    job = _Job(partial(_as_task, work, contextvars.copy_context()), lambda *outcome: outcomes.put(outcome))
    try:
        result, error = outcomes.get()
    except BaseException:
        job.cancel()
        raise
    if error:
        raise error
    return result


async def run(work: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine there, from any event loop."""
    result: T = await (work if is_current() else call(partial(_as_task, work, contextvars.copy_context())))
    return result


async def call(begin: Begin, timeout: float | None = None) -> Any:
    """Begins work there that may need no task, and waits for its outcome. Raises `TimeoutError` after `timeout`."""
    loop = asyncio.get_running_loop()
    done: asyncio.Future[tuple[Any, BaseException | None]] = loop.create_future()

    def expire() -> None:
        settle(None, TimeoutError())
        job.cancel()

    def settle(result: Any, error: BaseException | None) -> None:
        if not done.done():
            done.set_result((result, error))

    job = begin(settle) if _box is not None and loop is _box.loop else _Job(begin, partial(_home(loop).tell, settle))
    timer = None if timeout is None else loop.call_later(timeout, expire)
    try:
        result, error = await done
    except BaseException:
        job.cancel()
        raise
    finally:
        if timer:
            timer.cancel()
    if error:
        raise error
    return result


def _home(loop: asyncio.AbstractEventLoop) -> _Mailbox:
    home: _Mailbox | None = getattr(_threads, "mailbox", None)
    if home is None or home.loop is not loop:
        home = _threads.mailbox = _Mailbox(loop)
    return home
