"""Waking those who wait for a session to change."""

import asyncio
from collections.abc import Iterable


class Signals:
    """A waiter is told only that something happened, and reads the log itself. So nothing is buffered for it."""

    def __init__(self) -> None:
        self._waiting: dict[str, set[asyncio.Future[None]]] = {}

    def __bool__(self) -> bool:
        return bool(self._waiting)

    async def wait(self, key: str) -> None:
        future = asyncio.get_running_loop().create_future()
        waiters = self._waiting.setdefault(key, set())
        waiters.add(future)
        try:
            await future
        finally:
            waiters.discard(future)
            if not waiters and self._waiting.get(key) is waiters:
                del self._waiting[key]

    def wake(self, keys: Iterable[str]) -> None:
        for key in keys:
            for future in self._waiting.pop(key, ()):
                if not future.done():
                    future.set_result(None)

    def wake_all(self) -> None:
        self.wake([*self._waiting])
