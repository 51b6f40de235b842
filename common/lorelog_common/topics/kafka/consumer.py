"""One member of a group that shares a topic's records."""

import asyncio
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing, suppress
from typing import NoReturn

from lorelog_common.logs import get_logger
from lorelog_common.topics.base import Handler, Record
from lorelog_common.topics.delivery import until_done
from lorelog_common.topics.kafka import wire
from lorelog_common.topics.kafka.cluster import retrying
from lorelog_common.topics.kafka.group import Group, Member
from lorelog_common.topics.kafka.partition import Partition
from lorelog_common.topics.kafka.wire import BrokerError

logger = get_logger(__name__)

_POLL_SECONDS = 5.0
_COMMIT_SECONDS = 0.2
_LAST_COMMIT_SECONDS = 2.0


async def records(
    partition: Partition, position: int, end: int | None, patience: float | None
) -> AsyncGenerator[tuple[int, Record], None]:
    """Offsets and records from `position` to `end`, or for ever. What retention has taken is skipped."""
    while end is None or position < end:
        try:
            data, _ = await retrying(lambda: partition.fetch(position, wait=_POLL_SECONDS), patience)  # noqa: B023
        except BrokerError as error:
            if error.code != wire.OFFSET_OUT_OF_RANGE:
                raise
            position = await retrying(partition.start, patience)
            continue
        for batch, after in wire.decode_batches(data, position):
            for stored in batch:
                if end is None or stored.offset < end:
                    headers = {name: (value or b"").decode(errors="replace") for name, value in stored.headers}
                    yield (
                        stored.offset,
                        Record((stored.key or b"").decode(errors="replace"), stored.value or b"", headers),
                    )
            position = after


class Consumer:
    """Speaks the standard consumer protocol, so that Kafka's own tools show its lag."""

    kind = "consumer"

    def __init__(self, group: Group, topic: str, handle: Handler, concurrency: int) -> None:
        self._group, self._topic, self._handle = group, topic, handle
        self._member = Member(group, self)
        self._room = asyncio.Semaphore(concurrency)
        self._readers: dict[int, asyncio.Task[None]] = {}
        self._tasks = asyncio.TaskGroup()
        self._done: dict[int, int] = {}
        """For each partition, the position before which everything is done, until that is committed."""
        self._progress = asyncio.Event()

    def describe(self) -> bytes:
        return bytes(wire.ConsumerProtocolMemberMetadata(0, [self._topic], b"").encode())

    def assign(self, members: Mapping[str, bytes]) -> dict[str, bytes]:
        partitions = sorted(self._group.cluster.layouts[self._topic].leaders)
        shares = {member: partitions[place :: len(members)] for place, member in enumerate(sorted(members))}
        return {
            member: wire.ConsumerProtocolMemberAssignment(0, [(self._topic, share)], b"").encode()
            for member, share in shares.items()
        }

    def accept(self, assignment: bytes) -> None:
        share = {part.partition for part in wire.ConsumerProtocolMemberAssignment.decode(assignment).partitions()}
        for number in self._readers.keys() - share:
            self._readers.pop(number).cancel()
        for number in share - self._readers.keys():
            self._readers[number] = self._tasks.create_task(self._read(number))

    async def run(self) -> NoReturn:
        async with self._tasks, self._member.joined(checked=False):
            try:
                while True:
                    await self._progress.wait()
                    await asyncio.sleep(_COMMIT_SECONDS)
                    with suppress(BrokerError):  # It is tried again.
                        await self._commit()
                        if not self._done:
                            self._progress.clear()
            finally:
                with suppress(BrokerError):
                    await retrying(self._commit, _LAST_COMMIT_SECONDS)

    async def _commit(self) -> None:
        if done := dict(self._done):
            await self._group.commit(self._topic, done, self._member.generation, self._member.id)
            self._done = dict(self._done.items() - done.items())

    async def _read(self, number: int) -> None:
        partition = Partition(self._group.cluster, self._topic, number)
        running: dict[int, None] = {}
        position: int | None = None

        async def work(offset: int, record: Record) -> None:
            await until_done(self._topic, lambda: self._handle(record))
            del running[offset]
            self._done[number] = next(iter(running), position or 0)
            self._progress.set()

        async with asyncio.TaskGroup() as handlers:
            while True:
                try:
                    if position is None:
                        committed = await retrying(lambda: self._group.positions(self._topic, [number]), None)
                        position = committed.get(number, 0)
                    async with aclosing(records(partition, position, None, None)) as incoming:
                        async for offset, record in incoming:
                            await self._room.acquire()
                            running[offset], position = None, offset + 1
                            task = handlers.create_task(work(offset, record))
                            task.add_done_callback(lambda _: self._room.release())
                except BrokerError as error:
                    logger.error("cannot read a topic", topic=self._topic, partition=number, error=str(error))
                    await asyncio.sleep(_POLL_SECONDS)
