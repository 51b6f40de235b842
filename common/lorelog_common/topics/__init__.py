"""Queues between components, on SQLite or Kafka."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

from lorelog_common.clock import Clock, wall_clock
from lorelog_common.limits import Limits
from lorelog_common.settings import load
from lorelog_common.topics.base import Handler, Record, Topic, TopicName, Topics
from lorelog_common.topics.settings import TopicSettings

__all__ = ["SETTINGS", "Handler", "Record", "Topic", "TopicName", "TopicSettings", "Topics", "open_topics"]

SETTINGS: tuple[type, ...] = (TopicSettings,)


@asynccontextmanager
async def open_topics(folder: Path, flags: Mapping[str, object], clock: Clock = wall_clock) -> AsyncIterator[Topics]:
    """Opens Kafka's topics if the setting `kafka` names brokers, and else those in the folder."""
    settings, limits = load(TopicSettings, flags), load(Limits, flags)
    if settings.kafka:
        from lorelog_common.topics.kafka.topic import open_kafka_topics

        async with open_kafka_topics(settings, limits) as shared:
            yield shared
        return

    from lorelog_common.topics.sqlite import SqliteTopics

    local = await asyncio.to_thread(
        SqliteTopics,
        folder,
        max_record_bytes=limits.max_call_bytes,
        changes_retention=settings.changes_retention,
        clock=clock,
    )
    try:
        yield local
    finally:
        local.close()
