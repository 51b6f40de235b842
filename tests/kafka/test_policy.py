from dataclasses import replace

import pytest

from lorelog_common.limits import Limits
from lorelog_common.topics import TopicSettings
from lorelog_common.topics.base import EVENTS
from lorelog_common.topics.kafka import policy


def planned(name, brokers):
    return policy.plan(name, brokers, TopicSettings(), Limits())


@pytest.mark.parametrize(("brokers", "partitions", "replicas"), [(1, 4, 1), (2, 4, 1), (3, 12, 3), (9, 12, 3)])
def test_new_topics_are_replicated_or_else_synced(brokers, partitions, replicas):
    for name in policy.NAMES:
        topic = planned(name, brokers)
        assert (topic.partitions, topic.replicas, [*policy.problems(topic)]) == (partitions, replicas, [])
        assert topic.config.get("flush.messages") == ("1" if replicas == 1 else None)
        assert topic.max_batch_bytes > Limits().max_call_bytes


@pytest.mark.parametrize(
    ("name", "brokers", "setting", "value"),
    [
        (EVENTS, 3, "cleanup.policy", "compact,delete"),
        (EVENTS, 3, "message.timestamp.type", "CreateTime"),
        (EVENTS, 3, "max.compaction.lag.ms", str(2**63 - 1)),
        (EVENTS, 3, "unclean.leader.election.enable", "true"),
        (EVENTS, 3, "min.insync.replicas", "1"),
        (EVENTS, 1, "flush.messages", "1000"),
        ("memory.extracted", 3, "retention.ms", "-1"),
        ("memory.changes", 3, "cleanup.policy", "compact"),
        ("memory.changes", 3, "min.insync.replicas", "1"),
    ],
)
def test_an_unsafe_setting_is_named(name, brokers, setting, value):
    topic = planned(name, brokers)
    [problem] = policy.problems(replace(topic, config={**topic.config, setting: value}))
    assert setting in problem
