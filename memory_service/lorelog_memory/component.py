"""Starts the memory service."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from importlib import import_module
from typing import TYPE_CHECKING

from lorelog.errors import SetupError
from lorelog_common.component import Environment
from lorelog_common.limits import Limits
from lorelog_common.models import ModelSettings
from lorelog_common.tasks import in_background
from lorelog_common.topics import TopicName
from lorelog_memory.settings import EmbeddingSettings, IndexSettings, Neo4jSettings, RetentionSettings, WeaviateSettings

if TYPE_CHECKING:
    from lorelog_memory.record import MemoryRecord
    from lorelog_memory.service import MemoryService

SETTINGS = (Limits, Neo4jSettings, RetentionSettings, ModelSettings, EmbeddingSettings, IndexSettings, WeaviateSettings)

_NOT_ALONE = (
    "another memory service uses these topics. Replicas must all share one record: give each of them --neo4j, "
    "and move an embedded record there with `lorelog copy`"
)


@asynccontextmanager
async def run(env: Environment) -> AsyncIterator["MemoryService"]:
    await asyncio.to_thread(import_module, "lorelog_memory.service")  # numpy and the rest would hold up the event loop
    from lorelog_memory.announcer import Announcer
    from lorelog_memory.observing import gauges
    from lorelog_memory.parts import Parts
    from lorelog_memory.recall.opening import open_finder
    from lorelog_memory.service import MemoryService

    neo4j, retention = env.settings(Neo4jSettings), env.settings(RetentionSettings)
    async with (
        await _open_record(env, neo4j) as record,
        env.topics.claim("memory", shared=bool(neo4j.neo4j), refusal=_NOT_ALONE),
        open_finder(env, record) as finder,
    ):
        announcer = Announcer(record, env.topics[TopicName.CHANGES], env.clock)
        service = MemoryService(
            Parts(record, finder, announcer, env.topics, env.settings(Limits), env.clock), retention
        )
        async with in_background(service.intake.run, service.sweeper.run, announcer.run):
            with gauges(record):
                yield service


async def _open_record(env: Environment, settings: Neo4jSettings) -> AbstractAsyncContextManager["MemoryRecord"]:
    from lorelog_memory.record.sqlite import open_sqlite

    path = env.folder / "memory.db"
    if not settings.neo4j:
        return open_sqlite(path)
    if path.exists():
        async with open_sqlite(path) as embedded:
            if await embedded.heads(1) or await embedded.scan_values("", 1):
                raise SetupError(
                    f"{path} holds memories, which --neo4j would hide. Serve from an empty folder, and move them "
                    f"there with `lorelog copy {env.folder} HOST:PORT`"
                )
    try:
        await asyncio.to_thread(import_module, "neo4j")
    except ModuleNotFoundError as error:
        raise SetupError(f"--neo4j needs the package {error.name}, which comes with the `cluster` extra") from error
    from lorelog_memory.record.neo4j import open_neo4j

    return open_neo4j(settings)
