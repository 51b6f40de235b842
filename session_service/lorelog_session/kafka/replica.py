"""This replica's part in one partition: it follows the log as a standby, and takes the partition when told to."""

import asyncio
import sqlite3
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal, NoReturn

from lorelog.backoff import pauses
from lorelog.errors import LorelogError, SetupError, UnavailableError
from lorelog_common.limits import MIB
from lorelog_common.logs import get_logger
from lorelog_common.topics.kafka import wire
from lorelog_common.topics.kafka.cluster import retrying
from lorelog_common.topics.kafka.group import Member
from lorelog_common.topics.kafka.partition import Partition, Sender
from lorelog_common.topics.kafka.policy import Description
from lorelog_common.topics.kafka.topic import PATIENCE_SECONDS
from lorelog_session.journal import Journal
from lorelog_session.kafka import identity, index, records, writer
from lorelog_session.kafka.index import Index
from lorelog_session.kafka.journal import KafkaJournal
from lorelog_session.settings import SessionSettings
from lorelog_session.shard import Shard
from lorelog_session.store.store import Store

logger = get_logger(__name__)

Role = Literal["owner", "standby"] | None

_FETCH_BYTES = 2 * MIB
_POLL_SECONDS = 5.0
_STANDBY_PAUSE = 0.1
"""A standby reads many commits at once, which costs it and the broker far less than reading each."""
_SLICE_SECONDS = 0.005
_LONGEST_TICK = 60.0


@dataclass(frozen=True)
class Surroundings:
    """What the partitions of one replica share."""

    topic: Description
    sender: Sender
    folder: Path
    settings: SessionSettings
    make_shard: Callable[[Store, Journal], Shard]
    folding: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Indexes catch up one at a time and in slices, so that the partitions being served hardly notice."""

    def path(self, partition: int) -> Path:
        return self.folder / f"{partition}.db"


class PartitionReplica:
    def __init__(self, number: int, around: Surroundings, member: Member) -> None:
        self.shard: Shard | None = None
        """Set while it serves."""
        self.warm = False
        """Its index has caught up, so it can take the partition at once."""
        self.problem = ""
        self._around, self._member = around, member
        self._partition = Partition(around.sender.cluster, around.topic.topic, number)
        self._path = around.path(number)
        self._role: Role = None
        self._changed = asyncio.Event()

    def become(self, role: Role) -> None:
        if role != self._role or role is None:  # The first table may leave out an index from an earlier start.
            self._role = role
            self._changed.set()

    async def run(self) -> NoReturn:
        while True:
            await self._changed.wait()
            if self._role:
                self._index = Index(self._path, self._around.settings)
                try:
                    await self._hold()
                finally:
                    self._set_warm(False)
                    self._index.close()
                    self._changed.set()
            # It would go stale, and keep what is erased later.
            index.delete(self._path)
            if not self._role:
                self._changed.clear()

    async def _hold(self) -> None:
        """Returns when the index is not wanted, or is damaged."""
        waits = pauses(0.075, 1.5)
        while self._role:
            try:
                await self._check_identity()
                while self._role and not (self._role == "owner" and self.warm and self._member.current):
                    await self._follow()
                if self._role:
                    journal = await self._take()
                    waits, self.problem = pauses(0.075, 1.5), ""
                    await self._serve(journal)
            except (LorelogError, sqlite3.OperationalError) as error:
                if str(error) != self.problem:
                    self.problem = str(error)
                    logger.warning(
                        "a partition is out of service", partition=self._partition.number, error=self.problem
                    )
                if not isinstance(error, UnavailableError):
                    self._set_warm(False)
                # The jitter keeps two replicas that both think it theirs from fencing each other for ever.
                await asyncio.sleep(next(waits))
            except sqlite3.DatabaseError as error:
                logger.error("an index is damaged, and will be rebuilt", path=str(self._path), error=str(error))
                await asyncio.sleep(1)
                return

    def _set_warm(self, warm: bool) -> None:
        if warm != self.warm:
            self.warm = warm
            self._member.rejoin()

    async def _check_identity(self) -> None:
        found = await identity.read(self._partition, self._around.topic.partitions)
        if found is None or self._index.identity not in (None, found):
            raise identity.replaced(self._partition.topic, self._path)
        if self._index.identity is None:
            self._index.identify(found)

    async def _follow(self) -> None:
        """Reads what has come, or waits a while for it."""
        self._changed.clear()
        resting = self.warm and self._role == "standby"
        fetch = asyncio.create_task(self._fetch(_POLL_SECONDS if resting else 0.0))
        await self._until_changed(fetch)
        if fetch.cancelled():
            return
        data, end = fetch.result()
        await self._fold(data)
        await self._index.scrub()
        if not data or self._index.position >= end:
            was_warm = self.warm
            self._set_warm(True)
            if was_warm:
                await self._until_changed(asyncio.sleep(_STANDBY_PAUSE))

    async def _until_changed(self, work: Awaitable[object]) -> None:
        tasks = [asyncio.ensure_future(work), asyncio.ensure_future(self._changed.wait())]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _fetch(self, wait: float) -> tuple[bytes, int]:
        """One attempt: after a fault the identity is checked again, since the topic may be another by then."""
        position = self._index.position
        try:
            return await self._partition.fetch(position, wait=wait, size=_FETCH_BYTES)
        except wire.BrokerError as error:
            if error.code != wire.OFFSET_OUT_OF_RANGE:
                raise
            raise SetupError(
                f"{self._path} has records up to offset {position}, and the topic {self._partition.topic} has lost "
                "some of them. To go on without them, delete the index"
            ) from None

    async def _fold(self, data: bytes) -> None:
        if not data:
            return
        async with self._around.folding:
            with self._index.store.transaction():
                position, pause_at = self._index.position, time.monotonic() + _SLICE_SECONDS
                for batch, position in wire.decode_batches(data, self._index.position):  # noqa: B007
                    self._index.fold(batch)
                    if time.monotonic() > pause_at:
                        await asyncio.sleep(0)
                        pause_at = time.monotonic() + _SLICE_SECONDS
                self._index.move_to(position)

    async def _read_through(self, offset: int) -> None:
        while self._index.position <= offset:
            data, _ = await retrying(partial(self._fetch, 1.0), PATIENCE_SECONDS)
            await self._fold(data)

    async def _take(self) -> KafkaJournal:
        """Claims the partition in the log, fences those who claimed it before, and reads all that they wrote."""
        sender, number = self._around.sender, self._partition.number
        own = await writer.new_writer(sender, number)
        await self._read_through(await own.send([records.claim(own.producer)], 0))
        owners = self._index.owners()
        if owners[-1:] == [own.producer]:
            for producer in owners[:-1]:
                fenced_at = await writer.fence(sender, number, producer)
                # If it was fenced before, the broker gives that offset again, and this index may have missed it.
                self._index.drop_owner(producer)
                await self._read_through(fenced_at)
        if self._index.owners() != [own.producer]:
            raise UnavailableError("another replica claimed the partition meanwhile")
        return KafkaJournal(self._partition, self._around.topic, self._index, own, self._changed.set)

    async def _serve(self, journal: KafkaJournal) -> None:
        period = min(_LONGEST_TICK, self._around.topic.seconds("max.compaction.lag.ms") / 4)
        self.shard = shard = self._around.make_shard(self._index.store, journal)
        logger.info("serving a partition", partition=self._partition.number)
        try:
            while self._role == "owner" and not journal.lost:
                self._changed.clear()
                await shard.scrub()  # An earlier owner, or a failed call, may have left an erasure half done.
                with suppress(TimeoutError):
                    async with asyncio.timeout(period):
                        await self._changed.wait()
                        continue
                await shard.between_commits(journal.tick)
        finally:
            self.shard = None
            await shard.close()
            journal.close()
        if journal.lost:
            raise UnavailableError(journal.lost)
