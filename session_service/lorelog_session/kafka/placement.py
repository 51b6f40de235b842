"""Sessions spread over the partitions of the events topic, and those over the replicas of a group."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import NoReturn

import msgspec

from lorelog.errors import UnavailableError
from lorelog.transport import Transport
from lorelog_common.caller import Caller
from lorelog_common.logs import get_logger
from lorelog_common.tasks import in_background
from lorelog_common.topics.kafka.group import Group, Member
from lorelog_common.topics.kafka.topic import partition_of
from lorelog_session.kafka import assignment
from lorelog_session.kafka.assignment import Candidate, Table
from lorelog_session.kafka.replica import PartitionReplica, Surroundings
from lorelog_session.rules.access import root_of
from lorelog_session.shard import Shard

logger = get_logger(__name__)


class KafkaPlacement:
    kind = "lorelog-sessions"

    def __init__(self, group: Group, address: str, reach: Callable[[str], Transport], around: Surroundings) -> None:
        self.partitions = around.topic.partitions
        self.table = Table()
        self._id, self._address, self._reach = secrets.token_hex(8), address, reach
        self._around = around
        self._member = member = Member(group, self)
        self._replicas = [PartitionReplica(number, around, member) for number in range(self.partitions)]
        self._peers: dict[str, Transport] = {}
        self._departed: asyncio.Queue[Transport] = asyncio.Queue()
        self._leaving = False
        self._assigned = asyncio.Event()

    def partition(self, tenant: str, session_id: str) -> int:
        return partition_of(f"{tenant}\0{root_of(session_id)}".encode(), self.partitions)

    def owner(self, partition: int, caller: Caller) -> Shard | Transport:
        if shard := self._replicas[partition].shard:
            return shard
        peer = self._peers.get(self.table.seats[partition].owner) if self.table.seats else None
        if peer is None or caller.forwarded:
            why = self._replicas[partition].problem or "its owner is changing or catching up"
            raise UnavailableError(f"partition {partition} is not being served yet: {why}")
        return peer.acting(tenant=caller.tenant, token=caller.token)

    def shards(self) -> Sequence[Shard]:
        return [replica.shard for replica in self._replicas if replica.shard]

    def ready(self) -> bool:
        return self._member.current and not self._leaving and all(self._replicas[at].shard for at in self._owned())

    def _owned(self) -> list[int]:
        return [partition for partition, seat in enumerate(self.table.seats) if seat.owner == self._id]

    def describe(self) -> bytes:
        warm = frozenset(number for number, replica in enumerate(self._replicas) if replica.warm)
        stored = frozenset(number for number in range(self.partitions) if self._around.path(number).exists())
        return msgspec.msgpack.encode((self._id, Candidate(self._address, self.table, warm, stored, self._leaving)))

    def assign(self, members: Mapping[str, bytes]) -> Mapping[str, bytes]:
        replicas = dict(msgspec.msgpack.decode(said, type=tuple[str, Candidate]) for said in members.values())
        return dict.fromkeys(members, msgspec.msgpack.encode(assignment.assign(replicas, self.partitions)))

    def accept(self, assignment: bytes) -> None:
        self.table = table = msgspec.msgpack.decode(assignment, type=Table)
        for replica, seat in zip(self._replicas, table.seats, strict=False):
            # A replica that is stopping keeps its indexes, for a quick return.
            keeps = self._id in seat.holders or (self._leaving and replica.warm)
            replica.become("owner" if seat.owner == self._id else "standby" if keeps else None)
        # Calls to a replica that the group has given up must fail now, so that they are retried at its successor.
        for gone in self._peers.keys() - table.addresses.keys():
            self._departed.put_nowait(self._peers.pop(gone))
        for new in table.addresses.keys() - self._peers.keys() - {self._id}:
            self._peers[new] = self._reach(table.addresses[new])
        if len(set(table.addresses.values())) < len(table.addresses):
            addresses = sorted(table.addresses.values())
            logger.error(
                "replicas advertise the same address, so calls cannot reach them: set --advertise", at=addresses
            )
        self._assigned.set()

    @asynccontextmanager
    async def running(self, hand_over_timeout: float) -> AsyncIterator[None]:
        try:
            async with self._member.joined(), in_background(self._hang_up, *(each.run for each in self._replicas)):
                try:
                    yield
                finally:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(hand_over_timeout):
                            await self._hand_over()
        finally:
            for peer in self._peers.values():
                await peer.close()

    async def _hand_over(self) -> None:
        """Serves each partition until another replica has it warm, if there is another that stays."""
        self._leaving = True
        self._member.rejoin()
        while self._member.current and self._peers and self._owned():
            self._assigned.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(1):
                    await self._assigned.wait()
            if self.table.closing:
                return

    async def _hang_up(self) -> NoReturn:
        while True:
            await (await self._departed.get()).close()
