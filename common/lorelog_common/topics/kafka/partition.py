"""Writing and reading one partition. Each method makes one attempt, and raises `BrokerError`."""

import asyncio
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from lorelog import batching
from lorelog_common.limits import MIB
from lorelog_common.topics.kafka import wire
from lorelog_common.topics.kafka.cluster import Cluster
from lorelog_common.topics.kafka.policy import Description
from lorelog_common.topics.kafka.wire import Address, Outgoing, Producer

_ALL_REPLICAS = -1
_REPLICATION_MS = 10_000
_THREAD_FROM = MIB
_LATEST, _EARLIEST = -1, -2

_Outcomes = dict[int, tuple[int, int]]
"""The error code and offset for each partition."""


async def encode(records: Iterable[Outgoing], size: int, producer: Producer) -> bytes:
    if size < _THREAD_FROM:
        return wire.encode_batch(records, size, producer)
    return await asyncio.to_thread(wire.encode_batch, records, size, producer)


def batches(records: Iterable[Outgoing], limit: int) -> Iterator[list[Outgoing]]:
    """Groups records in order, so that each group is within the limit unless it is one record."""
    return batching.batches(records, limit - wire.BATCH_OVERHEAD, wire.size_of)


class Sender:
    """Puts the batches for one topic that are ready in the same turn of the loop into one request per broker.

    Not so for a synced topic: a broker syncs the partitions of a request one after another, and separate requests
    side by side.
    """

    def __init__(self, cluster: Cluster, topic: Description) -> None:
        self.cluster, self._topic = cluster, topic.topic
        self._synced = topic.synced
        self._gathering: dict[Address, tuple[dict[int, bytes], asyncio.Task[_Outcomes]]] = {}

    async def send(self, partition: int, batch: bytes) -> int:
        """Returns the offset of the batch's first record, once every in-sync replica has it."""
        address = await self.cluster.leader(self._topic, partition)
        batches, request = self._gathering.get(address, ({}, None))
        if self._synced or partition in batches or len(batch) > _THREAD_FROM:
            outcomes = await self._request(address, {partition: batch})
        else:
            batches[partition] = batch
            if request is None:
                request = asyncio.create_task(self._gathered(address))
                request.add_done_callback(lambda done: done.cancelled() or done.exception())  # All may have left.
                self._gathering[address] = batches, request
            outcomes = await asyncio.shield(request)
        code, offset = outcomes[partition]
        self.cluster.check(code, self._topic)
        return offset

    async def _gathered(self, address: Address) -> _Outcomes:
        return await self._request(address, self._gathering.pop(address)[0])

    async def _request(self, address: Address, batches: Mapping[int, bytes]) -> _Outcomes:
        request = wire.ProduceRequest(None, _ALL_REPLICAS, _REPLICATION_MS, [(self._topic, [*batches.items()])])
        response = await self.cluster.send(address, request)
        return {partition: (code, offset) for partition, code, offset, *_ in response.topics[0][1]}


@dataclass(frozen=True, slots=True)
class Partition:
    cluster: Cluster
    topic: str
    number: int

    async def fetch(self, position: int, *, wait: float = 0.0, size: int = MIB) -> tuple[bytes, int]:
        """About `size` bytes for `wire.decode_batches`, but at least one batch; and the partition's end."""
        request = wire.FetchRequest(int(wait * 1000), 1, size, 0, [(self.topic, [(self.number, position, size)])])
        response = await self.cluster.send(await self.cluster.leader(self.topic, self.number), request, waits=wait)
        self.cluster.check(response.error_code, self.topic)
        _, code, end, *_, data = response.topics[0][1][0]
        self.cluster.check(code, self.topic)
        return data or b"", end

    async def start(self) -> int:
        return await self._offset(_EARLIEST)

    async def end(self) -> int:
        """The offset after the last record that every in-sync replica has."""
        return await self._offset(_LATEST)

    async def _offset(self, which: int) -> int:
        request = wire.OffsetRequest(-1, 0, [(self.topic, [(self.number, which)])])
        response = await self.cluster.send(await self.cluster.leader(self.topic, self.number), request)
        _, code, _, offset = response.topics[0][1][0]
        self.cluster.check(code, self.topic)
        return int(offset)
