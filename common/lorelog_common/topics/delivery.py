"""Retrying a record's handler, the same way for every kind of topic."""

import asyncio
from collections.abc import Awaitable, Callable

from lorelog.backoff import pauses
from lorelog_common.logs import get_logger

logger = get_logger(__name__)


async def until_done(topic: str, attempt: Callable[[], Awaitable[None]]) -> None:
    for pause in pauses(0.1, 5.0):
        try:
            await attempt()
            return
        except Exception as error:  # No failure may drop a record. The error's message could hold users' text.
            logger.warning(
                "a record failed and will be tried again",
                topic=topic,
                error=type(error).__name__,
                pause=f"{pause:.1f}",
            )
        await asyncio.sleep(pause)
