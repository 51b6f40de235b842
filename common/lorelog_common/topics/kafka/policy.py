"""What each topic is created with, and which settings of an existing one are unsafe."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from lorelog_common.limits import MIB, Limits
from lorelog_common.topics.base import EVENTS, TopicName
from lorelog_common.topics.settings import TopicSettings

NAMES = (EVENTS, *TopicName)

_FOREVER = 2**63 - 1
_CLEANER_SECONDS = 30.0
"""Twice a broker's default `log.cleaner.backoff.ms`."""
_RETENTION_CHECK_SECONDS = 300.0
"""A broker's default `log.retention.check.interval.ms`."""


@dataclass(frozen=True, slots=True)
class Description:
    name: str
    """One of `NAMES`."""
    topic: str
    """With the prefix."""
    partitions: int
    replicas: int
    config: Mapping[str, str]

    @property
    def max_batch_bytes(self) -> int:
        return int(self.config["max.message.bytes"])

    @property
    def synced(self) -> bool:
        return self.config.get("flush.messages") == "1"

    def seconds(self, setting: str) -> float:
        return int(self.config[setting]) / 1000


def plan(name: str, brokers: int, settings: TopicSettings, limits: Limits) -> Description:
    replicas = settings.kafka_replication or (3 if brokers >= 3 else 1)
    config: dict[str, object] = {
        "message.timestamp.type": "LogAppendTime",
        "unclean.leader.election.enable": "false",
        # Room for each event's key, headers and names, on top of the call itself.
        "max.message.bytes": limits.max_call_bytes + max(MIB, limits.max_call_bytes // 4),
        "min.insync.replicas": min(replicas, 2),
    }
    if replicas == 1:
        config["flush.messages"] = 1
    if name == EVENTS:
        period = int(settings.kafka_compaction_lag * 1000)
        config |= {"cleanup.policy": "compact", "max.compaction.lag.ms": period, "delete.retention.ms": period}
        config["min.compaction.lag.ms"] = 0
    else:
        retentions = {
            TopicName.CHANGES.value: settings.changes_retention,
            TopicName.DEAD_LETTERS.value: settings.kafka_dead_letter_retention,
        }
        period = int(retentions.get(name, settings.kafka_retention) * 1000)
        config |= {"cleanup.policy": "delete", "retention.ms": period, "segment.ms": max(period // 4, 100)}
    config["file.delete.delay.ms"] = min(period // 4, 60_000)
    partitions = settings.kafka_partitions or (12 if brokers >= 3 else 4)
    return Description(name, settings.topic_prefix + name, partitions, replicas, {k: str(v) for k, v in config.items()})


def problems(topic: Description) -> Iterator[str]:
    config = topic.config

    def must(setting: str, value: str, why: str) -> Iterator[str]:
        if config.get(setting) != value:
            yield f"{setting} is {config.get(setting)} and must be {value}, or {why}"

    if topic.name == EVENTS:
        yield from must("cleanup.policy", "compact", "events would age out")
        yield from must("message.timestamp.type", "LogAppendTime", "a writer's clock could put off erasure")
        if int(config.get("max.compaction.lag.ms", _FOREVER)) >= _FOREVER:
            yield "max.compaction.lag.ms is not set, so erased text could stay for ever"
    else:
        yield from must("cleanup.policy", "delete", "records with the same key would replace each other")
        if int(config.get("retention.ms", -1)) < 0:
            yield "retention.ms is unlimited, so what was forgotten would stay for ever"
    if topic.name in (EVENTS, TopicName.CHANGES, TopicName.DEAD_LETTERS):  # The others' records are sent again.
        yield from must("unclean.leader.election.enable", "false", "acknowledged records could be lost")
        in_sync = min(int(config.get("min.insync.replicas", 1)), topic.replicas)
        if in_sync < 2 and not (topic.synced and topic.replicas == 1):
            yield (
                "a write would be acknowledged before it is safe: "
                "use several replicas with min.insync.replicas=2, or one with flush.messages=1"
            )


def erased_within(topic: Description) -> float:
    """The seconds until a record's bytes have left the brokers: from its tombstone, or else from its writing."""
    if topic.name == EVENTS:
        # One lag until the tombstone's segment is closed, and one allowed for the cleaner's pass.
        waiting = 2 * topic.seconds("max.compaction.lag.ms") + _CLEANER_SECONDS
    else:
        waiting = topic.seconds("retention.ms") + topic.seconds("segment.ms") + _RETENTION_CHECK_SECONDS
    return waiting + topic.seconds("file.delete.delay.ms")
