"""Work that outlasts its caller: loops that run for as long as a component does, and steps that must finish."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import TypeVar

from lorelog_common.logs import get_logger

T = TypeVar("T")

_RESTART_AFTER = 1.0
logger = get_logger(__name__)


@asynccontextmanager
async def in_background(*loops: Callable[[], Awaitable[object]]) -> AsyncIterator[None]:
    """Runs each until the context is left. One that crashes is logged and started again."""
    tasks = [asyncio.create_task(_keep_running(loop)) for loop in loops]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def to_the_end(work: Awaitable[T]) -> T:
    """A cancellation takes effect only once the work has ended, so what it uses is not closed under it."""
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    finally:
        await asyncio.wait([task])


async def _keep_running(loop: Callable[[], Awaitable[object]]) -> None:
    while True:
        try:
            await loop()
        except Exception:
            logger.exception("a background loop crashed, and will start again", loop=repr(loop))
            await asyncio.sleep(_RESTART_AFTER)
        else:
            return
