"""Retrying a record's handler, the same way for every kind of topic."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator

from lorelog_common.logs import get_logger

logger = get_logger(__name__)


def pauses(first: float = 0.1, longest: float = 5.0) -> Iterator[float]:
    """Seconds to wait between attempts, without end."""
    while True:
        yield first
        first = min(first * 2, longest)


async def until_done(topic: str, attempt: Callable[[], Awaitable[None]]) -> None:
    for pause in pauses():
        try:
            await attempt()
            return
        except Exception as error:  # No failure may drop a record. The error's message could hold users' text.
            logger.warning(
                "a record failed and will be tried again", topic=topic, error=type(error).__name__, pause=pause
            )
        await asyncio.sleep(pause)
