"""The journal of a partition that this replica has taken. It lasts until the first doubt that it is the only writer."""

import asyncio
from collections.abc import Callable, Sequence

from lorelog.errors import LimitError, LorelogError, UnavailableError
from lorelog.times import SECOND
from lorelog_common.limits import MIB
from lorelog_common.topics.kafka import policy, wire
from lorelog_common.topics.kafka.cluster import retrying
from lorelog_common.topics.kafka.partition import Partition, batches
from lorelog_common.topics.kafka.policy import Description
from lorelog_common.topics.kafka.topic import PATIENCE_SECONDS, too_large
from lorelog_common.topics.kafka.wire import BrokerError, Outgoing
from lorelog_session.kafka import records
from lorelog_session.kafka.index import Index
from lorelog_session.kafka.writer import Writer
from lorelog_session.store.store import Changes

_TOMBSTONES_AT_ONCE = 5000
_SAVE_EVERY_BYTES = MIB


class KafkaJournal:
    """Except for `confirm`, its methods are called under the shard's lock.

    The topic has every write, so the index saves many at once. What it loses unsaved is read from the topic again.
    """

    def __init__(
        self, partition: Partition, topic: Description, index: Index, writer: Writer, on_lost: Callable[[], None]
    ) -> None:
        self.origin = index.position
        """The offset at which the next batch must land."""
        self.lost: str | None = None
        """Why it can be used no more."""
        self._partition, self._topic, self._index = partition, topic, index
        self._writer, self._on_lost = writer, on_lost
        self._sending, self._checking = asyncio.Lock(), asyncio.Lock()
        self._next_check: asyncio.Task[LorelogError | None] | None = None
        self._unsaved_bytes = 0
        index.defer()

    def prepare(self) -> None:
        if not self._index.deferring:
            self._abandon("its index could not be written")
        self._require_sole()
        if self._unsaved_bytes >= _SAVE_EVERY_BYTES:
            self._save()

    def close(self) -> None:
        """Leaves the index for a standby to go on with."""
        try:
            if self._index.deferring:
                self._index.save(self.origin)
        finally:
            self._index.store.roll_back()

    def _save(self) -> None:
        self._index.save(self.origin)
        self._index.defer()
        self._unsaved_bytes = 0

    async def write(self, changes: Changes) -> None:
        if not changes.added:
            # A refusal, or the answer to a retry, is a read.
            await self.confirm()
            return
        batch = [records.event(log, event, self.origin) for log, event in changes.added]
        self._index.doom(changes.removed)
        await self._append(batch)

    def uncommitted(self) -> bool:
        self._abandon("its index could not be written")
        self._index.store.roll_back()
        return True

    def _abandon(self, why: str) -> None:
        if self.lost is None:
            self.lost = why
            self._on_lost()

    async def confirm(self) -> None:
        """A paused replica wakes believing that it is the owner, so this asks if the log has gone on without it."""
        self._require_sole()
        if self._next_check is None:
            self._next_check = asyncio.create_task(self._check())
        if failure := await asyncio.shield(self._next_check):
            raise UnavailableError(str(failure))

    async def scrub(self) -> int:
        while names := self._index.doomed(_TOMBSTONES_AT_ONCE):
            for batch in batches(map(records.tombstone, names), self._topic.max_batch_bytes):
                await self._append(batch)
            self._index.bury(names)
        self._index.save(self.origin)
        try:
            await self._index.scrub()
        finally:
            self._index.defer()
        return round(policy.erased_within(self._topic) * SECOND)

    async def tick(self) -> None:
        """Keeps the fence alive, and makes the broker close old segments: an idle partition is never compacted."""
        await self._append([records.tick()])
        self._save()

    async def _append(self, batch: Sequence[Outgoing]) -> None:
        self._require_sole()
        size = sum(map(wire.size_of, batch)) + wire.BATCH_OVERHEAD
        if size > self._topic.max_batch_bytes:
            raise too_large(size, self._topic)
        async with self._sending:
            try:
                offset = await self._writer.send(batch, size)
            except UnavailableError as error:
                if isinstance(error, BrokerError) and error.code in wire.TOO_LARGE:
                    raise LimitError(f"{error}: {size:,} bytes are past its limit (max.message.bytes)") from error
                self._abandon(str(error))
            except asyncio.CancelledError:
                self._abandon("a write was interrupted")
                raise
            else:
                if offset == self.origin:
                    self.origin += len(batch)
                    self._unsaved_bytes += size
                    return
                self._abandon("another replica has written to the partition")
        raise UnavailableError(f"the write may or may not have landed, so retry it with the same id: {self.lost}")

    async def _check(self) -> LorelogError | None:
        """One look at the log's end serves all who asked before it began."""
        async with self._checking:
            self._next_check = None
            try:
                end = await retrying(self._end, PATIENCE_SECONDS)
                if end > self.origin:
                    async with self._sending:  # It may be this replica's own batch, not yet acknowledged.
                        if end > self.origin:
                            self._abandon("another replica has written to the partition")
                self._require_sole()
            except UnavailableError as error:
                return error
            return None

    async def _end(self) -> int:
        known = self.origin
        end = await self._partition.end()
        if end < known:  # The broker was deposed and does not know it yet.
            self._partition.cluster.check(wire.LEADER_NOT_AVAILABLE, self._partition.topic)
        return end

    def _require_sole(self) -> None:
        if self.lost:
            raise UnavailableError(f"this replica no longer serves the session: {self.lost}")
