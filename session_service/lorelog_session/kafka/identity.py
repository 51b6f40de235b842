"""Each partition starts with a random identity, because a topic that was deleted and made again reads like the old."""

import secrets
from functools import partial

from lorelog.errors import SetupError
from lorelog_common.topics.kafka import wire
from lorelog_common.topics.kafka.admin import START_SECONDS
from lorelog_common.topics.kafka.cluster import retrying
from lorelog_common.topics.kafka.partition import Partition, Sender
from lorelog_common.topics.kafka.wire import BrokerError
from lorelog_session.kafka import records


async def read(partition: Partition, partitions: int) -> str | None:
    """None if the partition is empty. `partitions` is how many the topic has now."""
    try:
        data, _ = await retrying(partial(partition.fetch, 0, size=1), START_SECONDS)
    except BrokerError as error:
        if error.code != wire.OFFSET_OUT_OF_RANGE:
            raise
        raise SetupError(f"the topic {partition.topic} has lost its oldest records, by retention or deletion") from None
    first = next((record for batch, _ in wire.decode_batches(data, 0) for record in batch), None)
    if first is None:
        return None
    kind, rest = records.split(first)
    if kind != records.IDENTITY:
        raise SetupError(f"the topic {partition.topic} holds records that lorelog did not write")
    made_with, _, random = rest.decode().partition("/")
    if int(made_with) != partitions:
        raise SetupError(
            f"the topic {partition.topic} was made with {made_with} partitions and now has {partitions}, so its "
            "sessions would not be found. The partition count cannot change"
        )
    return random


async def create(sender: Sender, partition: Partition, partitions: int) -> None:
    """Replicas that start together may each write one. The first counts."""
    batch = wire.encode_batch([records.identity(partitions, secrets.token_hex(16))], 0, wire.Producer())
    await retrying(partial(sender.send, partition.number, batch), START_SECONDS)


def replaced(topic: str, index: object) -> SetupError:
    return SetupError(
        f"the topic {topic} is not the one that {index} was built from: it was deleted and made again, or --kafka "
        "names another cluster. The index may be the last copy of its sessions. To go on without them, delete it"
    )
