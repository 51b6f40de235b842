"""Writing and reading one partition. Each method makes one attempt, and raises `BrokerError`."""

import asyncio
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from lorelog_common.limits import MIB
from lorelog_common.topics.kafka import wire
from lorelog_common.topics.kafka.cluster import Cluster
from lorelog_common.topics.kafka.wire import Address, BrokerError, Outgoing, Producer

_ALL_REPLICAS = -1
_REPLICATION_MS = 10_000
_THREAD_FROM = MIB
_LATEST, _EARLIEST = -1, -2


async def encode(records: Iterable[Outgoing], size: int, producer: Producer) -> bytes:
    if size < _THREAD_FROM:
        return wire.encode_batch(records, size, producer)
    return await asyncio.to_thread(wire.encode_batch, records, size, producer)


def batches(records: Iterable[Outgoing], limit: int) -> Iterator[list[Outgoing]]:
    """Groups records in order, so that each group is within the limit unless it is one record."""
    batch: list[Outgoing] = []
    size = wire.BATCH_OVERHEAD
    for record in records:
        if batch and size + wire.size_of(record) > limit:
            yield batch
            batch, size = [], wire.BATCH_OVERHEAD
        batch.append(record)
        size += wire.size_of(record)
    if batch:
        yield batch


class Sender:
    """Puts the batches for one topic that are ready in the same turn of the loop into one request per broker."""

    def __init__(self, cluster: Cluster, topic: str) -> None:
        self.cluster, self.topic = cluster, topic
        self._gathering: dict[Address, dict[int, tuple[bytes, asyncio.Future[int]]]] = {}
        self._requests: set[asyncio.Task[None]] = set()

    async def send(self, partition: int, batch: bytes) -> int:
        """Returns the offset of the batch's first record, once every in-sync replica has it."""
        address = await self.cluster.leader(self.topic, partition)
        request = self._gathering.get(address)
        if request is None or partition in request or len(batch) > _THREAD_FROM:
            request = self._gathering[address] = {}
            task = asyncio.create_task(self._request(address, request))
            self._requests.add(task)
            task.add_done_callback(self._requests.discard)
        answer: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        request[partition] = batch, answer
        return await answer

    async def _request(self, address: Address, request: dict[int, tuple[bytes, asyncio.Future[int]]]) -> None:
        if self._gathering.get(address) is request:
            del self._gathering[address]
        topics = [(self.topic, [(partition, batch) for partition, (batch, _) in request.items()])]
        outcomes: dict[int, tuple[int, int]] = {}
        failure = None
        try:
            response = await self.cluster.send(
                address, wire.ProduceRequest(None, _ALL_REPLICAS, _REPLICATION_MS, topics)
            )
            outcomes = {partition: (code, offset) for partition, code, offset, *_ in response.topics[0][1]}
        except BrokerError as error:
            failure = error
        for partition, (_, answer) in request.items():
            if answer.done():
                continue
            try:
                if failure:
                    raise failure
                self.cluster.check(outcomes[partition][0], self.topic)
                answer.set_result(outcomes[partition][1])
            except BrokerError as error:
                answer.set_exception(error)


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
