"""The one event loop of lorelog's own in a process. Sync clients and embedded services run on it."""

import asyncio
import contextvars
import os
import threading
from collections import deque
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from lorelog.errors import InvalidInputError
from lorelog.workers import Workers

T = TypeVar("T")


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

    def _deliver(self) -> None:
        self._awake = False
        while self._calls:
            self._calls.popleft()()


class _Job:
    """A coroutine on the background loop, started and cancelled from another thread."""

    def __init__(self, work: Coroutine[Any, Any, Any], on_done: Callable[[asyncio.Task[Any]], object]) -> None:
        self._box = _mailbox()
        self._box.post(partial(self._start, work, on_done, contextvars.copy_context()))

    def _start(
        self,
        work: Coroutine[Any, Any, Any],
        on_done: Callable[[asyncio.Task[Any]], object],
        context: contextvars.Context,
    ) -> None:
        self.task = self._box.loop.create_task(work, context=context)
        self.task.add_done_callback(on_done)

    def cancel(self) -> None:
        self._box.post(lambda: self.task.cancel())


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
    done = threading.Lock()
    done.acquire()
    job = _Job(work, lambda _: done.release())
    try:
        done.acquire()
    except BaseException:
        job.cancel()
        raise
    result: T = job.task.result()
    return result


async def run(work: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine there, from any event loop."""
    loop = asyncio.get_running_loop()
    if _box is not None and loop is _box.loop:
        return await work
    home: _Mailbox | None = getattr(_threads, "mailbox", None)
    if home is None or home.loop is not loop:
        home = _threads.mailbox = _Mailbox(loop)
    done = loop.create_future()

    def on_done(task: asyncio.Task[Any]) -> None:
        if not task.cancelled():
            task.exception()  # marks it as seen, since the caller may have left
        with suppress(RuntimeError):  # the caller's loop is closed
            home.post(lambda: None if done.done() else done.set_result(None))

    job = _Job(work, on_done)
    try:
        await done
    except asyncio.CancelledError:
        job.cancel()
        raise
    result: T = job.task.result()
    return result
