"""Checking the topic and this replica's indexes, and joining the other replicas."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, closing
from pathlib import Path

from lorelog.errors import SetupError
from lorelog.transport.targets import is_address
from lorelog_common.component import Environment
from lorelog_common.limits import Limits
from lorelog_common.topics import TopicSettings
from lorelog_common.topics.base import EVENTS
from lorelog_common.topics.kafka import admin
from lorelog_common.topics.kafka.cluster import Cluster
from lorelog_common.topics.kafka.group import Group
from lorelog_common.topics.kafka.partition import Partition, Sender
from lorelog_common.topics.kafka.policy import Description
from lorelog_common.topics.kafka.wire import Address
from lorelog_session.kafka import identity
from lorelog_session.kafka.index import Index
from lorelog_session.kafka.placement import KafkaPlacement
from lorelog_session.kafka.replica import Surroundings
from lorelog_session.kafka.settings import ReplicaSettings
from lorelog_session.placement import INDEX_FOLDER, STORE_FILE, Placement
from lorelog_session.settings import SessionSettings
from lorelog_session.shard import OnHandOff, Shard


@asynccontextmanager
async def on_kafka(env: Environment, settings: SessionSettings, on_hand_off: OnHandOff) -> AsyncIterator[Placement]:
    topics, own = env.settings(TopicSettings), env.settings(ReplicaSettings)
    if (env.folder / STORE_FILE).exists():
        raise SetupError(
            f"{env.folder} holds sessions, which --kafka would hide. Move them with `lorelog copy`, or change --data"
        )
    address = own.advertise or env.address
    if address is None or not is_address(address):
        raise SetupError(f"--advertise must be the HOST:PORT at which other replicas reach this one, not {address!r}")
    folder = env.folder / INDEX_FOLDER / (topics.topic_prefix + EVENTS)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    async with aclosing(Cluster(topics)) as cluster:
        with admin.starting():
            topic = await _checked_topic(cluster, folder, settings, env.settings(Limits))
        address = await reachable(address, next(iter(cluster.brokers.values())))
        around = Surroundings(
            topic,
            Sender(cluster, topic),
            folder,
            settings,
            lambda store, journal: Shard(store, journal, settings, env.clock, on_hand_off),
        )
        placement = KafkaPlacement(Group(cluster, f"{topics.topic_prefix}session"), address, env.replica, around)
        async with placement.running(own.hand_over_timeout):
            yield placement


async def reachable(address: str, broker: Address) -> str:
    """In place of "every interface", the one that leads to Kafka: the other replicas are on that network too."""
    host, _, port = address.rpartition(":")
    if host not in ("0.0.0.0", "[::]"):
        return address
    family = socket.AF_INET if host == "0.0.0.0" else socket.AF_UNSPEC
    try:
        route, _ = await asyncio.get_running_loop().create_datagram_endpoint(
            asyncio.DatagramProtocol, remote_addr=broker, family=family
        )
    except OSError as error:
        raise SetupError(f"cannot tell this replica's own address ({error}): set --advertise") from error
    with closing(route):  # Nothing is sent.
        own = route.get_extra_info("sockname")[0]
    return f"[{own}]:{port}" if ":" in own else f"{own}:{port}"


async def _checked_topic(cluster: Cluster, folder: Path, settings: SessionSettings, limits: Limits) -> Description:
    indexed = {}
    for path in folder.glob("[0-9]*.db"):
        with closing(Index(path, settings)) as index:
            if index.identity:
                indexed[int(path.stem)] = index.identity
    if indexed and not await admin.describe(cluster, [EVENTS]):
        raise identity.replaced(cluster.settings.topic_prefix + EVENTS, folder)
    topic = (await admin.ensure(cluster, [EVENTS], limits))[EVENTS]
    partitions = [Partition(cluster, topic.topic, number) for number in range(topic.partitions)]
    found = {partition.number: await identity.read(partition, topic.partitions) for partition in partitions}
    if not indexed.items() <= found.items():
        raise identity.replaced(topic.topic, folder)
    for partition in partitions:
        if found[partition.number] is None:
            await identity.create(Sender(cluster, topic), partition, topic.partitions)
    return topic
