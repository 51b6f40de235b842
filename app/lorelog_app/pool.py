"""Runs many jobs, a bounded number at a time."""

import asyncio
from collections.abc import Coroutine
from types import TracebackType
from typing import Any, Self


class Pool:
    """Leaving the context waits for every job. The first failure cancels the rest and is raised as itself."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._running: set[asyncio.Task[None]] = set()

    async def __aenter__(self) -> Self:
        return self

    async def start(self, job: Coroutine[Any, Any, None]) -> None:
        """Returns once there is room for another."""
        self._running.add(asyncio.create_task(job))
        await self._until_fewer_than(self._size)

    async def _until_fewer_than(self, count: int) -> None:
        while len(self._running) >= count:
            done, _ = await asyncio.wait(self._running, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                self._running.remove(task)
                task.result()

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        try:
            if error is None:
                await self._until_fewer_than(1)
        finally:
            for task in self._running:
                task.cancel()
            await asyncio.gather(*self._running, return_exceptions=True)
