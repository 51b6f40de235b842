"""Threads for blocking work that go on working while the interpreter exits."""

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class Workers(ThreadPoolExecutor):
    """The standard pool refuses work as soon as the main thread ends.

    Embedded services must outlast that: the program's other threads still call them, other processes too, and they
    stop gracefully at exit. Only the name is inherited, since asyncio insists on it.
    """

    def __init__(self, max_workers: int, thread_name_prefix: str = "lorelog-worker") -> None:
        self._most, self._name = max_workers, thread_name_prefix
        self._jobs: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._lock = threading.Lock()
        self._started: list[threading.Thread] = []
        self._closed = False

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        future: Future[T] = Future()
        with self._lock:
            if self._closed:
                raise RuntimeError("these workers have been shut down")
            self._jobs.put((future, partial(fn, *args, **kwargs)))
            if not self._idle.acquire(blocking=False) and len(self._started) < self._most:
                self._started.append(threading.Thread(target=self._work, name=self._name, daemon=True))
                self._started[-1].start()
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        with self._lock:
            self._closed = True
            with suppress(queue.Empty):
                while cancel_futures:
                    if job := self._jobs.get_nowait():
                        job[0].cancel()
            for _ in self._started:
                self._jobs.put(None)
        for thread in self._started if wait else ():
            thread.join()

    def _work(self) -> None:
        while job := self._jobs.get():
            _run(*job)
            del job
            self._idle.release()


def _run(future: Future[T], work: Callable[[], T]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(work())
        except BaseException as error:  # it is the caller's
            future.set_exception(error)
