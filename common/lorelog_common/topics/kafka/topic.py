"""`Topics` on Kafka."""

import asyncio
import zlib
from collections import defaultdict
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager
from functools import partial
from typing import NoReturn

from lorelog.errors import LimitError, UnavailableError
from lorelog_common.limits import Limits
from lorelog_common.topics.base import Handler, Record, TopicName, headers_for
from lorelog_common.topics.kafka import admin, claims, policy, wire
from lorelog_common.topics.kafka.cluster import Cluster, retrying
from lorelog_common.topics.kafka.consumer import Consumer, records
from lorelog_common.topics.kafka.group import Group
from lorelog_common.topics.kafka.partition import Partition, Sender, batches, encode
from lorelog_common.topics.kafka.policy import Description
from lorelog_common.topics.kafka.wire import BrokerError, Outgoing
from lorelog_common.topics.settings import TopicSettings

PATIENCE_SECONDS = 10.0
"""How long a call waits out a fault before it fails."""


def partition_of(key: bytes, partitions: int) -> int:
    return zlib.crc32(key) % partitions


def too_large(size: int, topic: Description) -> LimitError:
    return LimitError(
        f"{size:,} bytes are past the limit of {topic.max_batch_bytes:,} on the topic {topic.topic} (max.message.bytes)"
    )


@asynccontextmanager
async def open_kafka_topics(settings: TopicSettings, limits: Limits) -> AsyncIterator["KafkaTopics"]:
    async with aclosing(Cluster(settings)) as cluster:
        with admin.starting():
            found = await admin.ensure(cluster, [*TopicName], limits)
        yield KafkaTopics(cluster, found)


class KafkaTopics:
    def __init__(self, cluster: Cluster, found: Mapping[str, Description]) -> None:
        self.cluster = cluster
        self._topics = {name: KafkaTopic(cluster, found[name]) for name in TopicName}

    def __getitem__(self, name: TopicName) -> "KafkaTopic":
        return self._topics[name]

    def claim(self, role: str, *, shared: bool, refusal: str) -> AbstractAsyncContextManager[None]:
        return claims.claim(Group(self.cluster, f"{self.cluster.settings.topic_prefix}role.{role}"), shared, refusal)


class KafkaTopic:
    def __init__(self, cluster: Cluster, description: Description) -> None:
        self._cluster, self._description, self._topic = cluster, description, description.topic
        self._prefix = cluster.settings.topic_prefix
        self._sender = Sender(cluster, description)
        self._partitions = [Partition(cluster, self._topic, number) for number in range(description.partitions)]

    async def publish(self, records: Sequence[Record]) -> None:
        shares: defaultdict[int, list[Outgoing]] = defaultdict(list)
        for record in records:
            headers = headers_for(TopicName(self._description.name), record)
            outgoing = record.key.encode(), record.value, [(name, value.encode()) for name, value in headers.items()]
            if (size := wire.size_of(outgoing) + wire.BATCH_OVERHEAD) > self._description.max_batch_bytes:
                raise too_large(size, self._description)
            shares[partition_of(outgoing[0], len(self._partitions))].append(outgoing)
        for outcome in await asyncio.gather(*map(self._send, shares, shares.values()), return_exceptions=True):
            if outcome:
                raise outcome

    async def _send(self, number: int, share: list[Outgoing]) -> None:
        for batch in batches(share, self._description.max_batch_bytes):
            data = await encode(batch, sum(map(wire.size_of, batch)), wire.Producer())
            try:
                await retrying(partial(self._sender.send, number, data), PATIENCE_SECONDS)
            except BrokerError as error:
                if error.code in wire.TOO_LARGE:
                    raise LimitError(str(error)) from error
                raise

    async def consume(self, group: str, handle: Handler, *, concurrency: int = 1) -> NoReturn:
        await Consumer(self._group(group), self._topic, handle, concurrency).run()

    async def drain(self, group: str, handle: Handler) -> int:
        named, count = self._group(group), 0
        positions = await self._positions(named)
        for partition, end in [(p, await retrying(p.end, PATIENCE_SECONDS)) for p in self._partitions]:
            async for offset, record in records(partition, positions.get(partition.number, 0), end, PATIENCE_SECONDS):
                await handle(record)
                try:
                    await retrying(partial(named.commit, self._topic, {partition.number: offset + 1}), PATIENCE_SECONDS)
                except BrokerError as error:
                    if error.code != wire.UNKNOWN_MEMBER:
                        raise
                    raise UnavailableError(
                        f"another member of the group {group!r} is consuming {self._topic}"
                    ) from None
                count += 1
        return count

    async def read(self, group: str | None = None, *, follow: bool = False) -> AsyncGenerator[Record, None]:
        positions = await self._positions(self._group(group)) if group else {}
        ends = [None if follow else await retrying(partition.end, PATIENCE_SECONDS) for partition in self._partitions]
        streams = [
            records(partition, positions.get(partition.number, 0), end, None if follow else PATIENCE_SECONDS)
            for partition, end in zip(self._partitions, ends, strict=True)
        ]
        waiting = {asyncio.ensure_future(anext(stream, None)): stream for stream in streams}
        try:
            while waiting:
                for task in (await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED))[0]:
                    stream = waiting.pop(task)
                    if found := task.result():
                        yield found[1]
                        waiting[asyncio.ensure_future(anext(stream, None))] = stream
        finally:
            for task in waiting:
                task.cancel()
            await asyncio.gather(*waiting, return_exceptions=True)

    async def lag(self, *groups: str) -> dict[str, int]:
        return await retrying(partial(self._lag, groups), PATIENCE_SECONDS)

    async def _lag(self, groups: Sequence[str]) -> dict[str, int]:
        spans = [(await partition.start(), await partition.end()) for partition in self._partitions]
        lags = dict.fromkeys(groups, sum(end - start for start, end in spans))
        for name in await admin.groups(self._cluster):
            if positions := await Group(self._cluster, name).positions(self._topic, [*range(len(spans))]):
                behind = (end - max(start, positions.get(number, 0)) for number, (start, end) in enumerate(spans))
                lags[name.removeprefix(self._prefix)] = sum(max(count, 0) for count in behind)
        return lags

    async def erase(self, matches: Callable[[Record], bool]) -> float:
        # Dead letters are few and kept long, so it is worth looking whether their bound applies.
        if self._description.name == TopicName.DEAD_LETTERS and not [r async for r in self.read() if matches(r)]:
            return 0.0
        return policy.erased_within(self._description)

    def _group(self, name: str) -> Group:
        return Group(self._cluster, self._prefix + name)

    async def _positions(self, group: Group) -> dict[int, int]:
        numbers = [*range(len(self._partitions))]
        return await retrying(partial(group.positions, self._topic, numbers), PATIENCE_SECONDS)
