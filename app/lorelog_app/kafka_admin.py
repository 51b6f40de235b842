"""Looking at all of lorelog's Kafka topics from outside any service."""

from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass

from lorelog.errors import NotFoundError, SetupError
from lorelog_common import settings
from lorelog_common.limits import Limits
from lorelog_common.topics import Topic, TopicSettings
from lorelog_common.topics.base import EVENTS
from lorelog_common.topics.kafka import admin, policy
from lorelog_common.topics.kafka.cluster import Cluster
from lorelog_common.topics.kafka.partition import Partition
from lorelog_common.topics.kafka.policy import Description
from lorelog_common.topics.kafka.topic import KafkaTopic
from lorelog_session.kafka import identity


@dataclass(frozen=True)
class Report:
    topic: str
    problems: list[str]
    partitions: int | None = None
    replicas: int | None = None
    erased_within: int | None = None
    """Seconds."""


async def inspect(flags: Mapping[str, object], *, create: bool) -> list[Report]:
    async with aclosing(Cluster(settings.load(TopicSettings, flags))) as cluster:
        with admin.starting():
            if create:
                found = await admin.create_missing(cluster, policy.NAMES, settings.load(Limits, flags))
            else:
                found = await admin.describe(cluster, policy.NAMES)
            return [
                await _report(cluster, found[name])
                if name in found
                else Report(cluster.settings.topic_prefix + name, ["missing: run `lorelog topics create`"])
                for name in policy.NAMES
            ]


async def _report(cluster: Cluster, topic: Description) -> Report:
    problems = [*policy.problems(topic)]
    if topic.name == EVENTS:
        try:
            await identity.read(Partition(cluster, topic.topic, 0), topic.partitions)
        except SetupError as error:
            problems.append(str(error))
    within = None if problems else round(policy.erased_within(topic))
    return Report(topic.topic, problems, topic.partitions, topic.replicas, within)


@asynccontextmanager
async def existing(flags: Mapping[str, object]) -> AsyncIterator[Mapping[str, Topic]]:
    async with aclosing(Cluster(settings.load(TopicSettings, flags))) as cluster:
        with admin.starting():
            found = await admin.describe(cluster, policy.NAMES)
        if missing := [name for name in policy.NAMES if name not in found and name != EVENTS]:
            topic = cluster.settings.topic_prefix + missing[0]
            raise NotFoundError(f"there is no topic {topic}. Check --topic-prefix, or run `lorelog topics create`")
        yield {name: KafkaTopic(cluster, found[name]) for name in policy.NAMES if name in found}
