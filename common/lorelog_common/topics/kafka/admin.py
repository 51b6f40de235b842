"""Creating and describing topics."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from lorelog.errors import SetupError
from lorelog_common.limits import Limits
from lorelog_common.topics.kafka import policy, wire
from lorelog_common.topics.kafka.cluster import Cluster, retrying
from lorelog_common.topics.kafka.policy import Description
from lorelog_common.topics.kafka.wire import BrokerError

START_SECONDS = 20.0
_TOPIC_RESOURCE = 2


@contextmanager
def starting() -> Iterator[None]:
    """At the start, a broker that is absent or says no is a matter of setup."""
    try:
        yield
    except BrokerError as error:
        hint = (
            "check the user, its password and its ACLs" if error.code in wire.DENIED else "check --kafka, TLS and SASL"
        )
        raise SetupError(f"{error}: {hint}" if error.code in {None, *wire.DENIED} else str(error)) from error


async def describe(cluster: Cluster, names: Sequence[str]) -> dict[str, Description]:
    """Those of the topics that exist."""
    return await retrying(lambda: _describe(cluster, names), START_SECONDS)


async def ensure(cluster: Cluster, names: Sequence[str], limits: Limits) -> dict[str, Description]:
    """Creates what is missing, and refuses what is unsafe."""
    found = await create_missing(cluster, names, limits)
    for topic in found.values():
        if problems := [*policy.problems(topic)]:
            raise SetupError(f"the topic {topic.topic} is unsafe: {'; '.join(problems)}")
    return found


async def create_missing(cluster: Cluster, names: Sequence[str], limits: Limits) -> dict[str, Description]:
    async def all_there() -> dict[str, Description]:
        found = await _describe(cluster, names)
        for name in set(names) - found.keys():
            wire.check(wire.UNKNOWN_TOPIC, f"the new topic {name}")
        return found

    found = await describe(cluster, names)
    if not (missing := [name for name in names if name not in found]):
        return found
    await retrying(lambda: _create(cluster, missing, limits), START_SECONDS)
    return await retrying(all_there, START_SECONDS)


async def _describe(cluster: Cluster, names: Sequence[str]) -> dict[str, Description]:
    topics = {cluster.settings.topic_prefix + name: name for name in names}
    await cluster.refresh(topics)
    layouts = {topic: layout for topic in topics if (layout := cluster.layouts[topic]).error != wire.UNKNOWN_TOPIC}
    for topic, layout in layouts.items():
        wire.check(layout.error, f"the topic {topic}")
    if not layouts:
        return {}
    response = await cluster.ask(wire.DescribeConfigsRequest([(_TOPIC_RESOURCE, topic, None) for topic in layouts]))
    found = {}
    for code, message, _, topic, entries in response.resources:
        wire.check(code, f"the settings of the topic {topic}", message)
        layout, config = layouts[topic], {setting: value for setting, value, *_ in entries}
        found[topics[topic]] = Description(topics[topic], topic, len(layout.leaders), layout.replicas, config)
    return found


async def _create(cluster: Cluster, names: Sequence[str], limits: Limits) -> None:
    # A broker that is down for the moment must not leave a large cluster with unreplicated topics.
    brokers = max(len(cluster.brokers), min(3, len(set((cluster.settings.kafka or "").split(",")))))
    plans = [policy.plan(name, brokers, cluster.settings, limits) for name in names]
    rows = [(plan.topic, plan.partitions, plan.replicas, (), [*plan.config.items()]) for plan in plans]
    request = wire.CreateTopicsRequest(rows, int(START_SECONDS * 1000), False)
    for topic, code, message in (await cluster.ask(request, seconds=START_SECONDS)).topic_errors:
        if code != wire.TOPIC_EXISTS:
            wire.check(code, f"creating the topic {topic}", message)


async def groups(cluster: Cluster) -> list[str]:
    """The consumer groups that this user may see."""
    answers = await asyncio.gather(*(cluster.send(at, wire.ListGroupsRequest()) for at in cluster.brokers.values()))
    for answer in answers:
        wire.check(answer.error_code, "the list of groups")
    return sorted({name for answer in answers for name, kind in answer.groups if kind in ("consumer", "")})
