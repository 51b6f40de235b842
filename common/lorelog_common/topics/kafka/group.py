"""Membership of a Kafka group, by the classic protocol: one member computes everybody's assignment."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any, NoReturn, Protocol

from lorelog.backoff import pauses
from lorelog.errors import SetupError
from lorelog_common.logs import get_logger
from lorelog_common.topics.kafka import wire
from lorelog_common.topics.kafka.cluster import Cluster, retrying
from lorelog_common.topics.kafka.wire import Address, BrokerError

logger = get_logger(__name__)

_HEARTBEAT_SECONDS = 0.3
"""Also how long the others take to hear that a member wants a new assignment."""
_LEAVE_SECONDS = 2.0
_CHECK_SECONDS = 30.0


class Strategy(Protocol):
    """What a group is for. A new assignment interrupts nobody: each member acts on it when it arrives."""

    kind: str

    def describe(self) -> bytes:
        """What this member tells the one that assigns."""
        ...

    def assign(self, members: Mapping[str, bytes]) -> Mapping[str, bytes]: ...

    def accept(self, assignment: bytes) -> None: ...


class Group:
    def __init__(self, cluster: Cluster, name: str) -> None:
        self.cluster, self.name = cluster, name
        self._coordinator: Address | None = None

    async def send(self, request: object, *, waits: float = 0.0) -> Any:
        if self._coordinator not in self.cluster.brokers.values():
            found = await self.cluster.ask(wire.FindCoordinatorRequest(self.name, 0))
            self.check(found.error_code)
            self._coordinator = found.host, found.port
            if self._coordinator not in self.cluster.brokers.values():
                await self.cluster.refresh()
        if (address := self._coordinator) is None:
            raise BrokerError(f"the coordinator of the group {self.name} has moved")
        try:
            return await self.cluster.send(address, request, waits=waits)
        except BrokerError:
            self._coordinator = None
            raise

    def check(self, code: int) -> None:
        if code in wire.PASSING:
            self._coordinator = None
        wire.check(code, f"the group {self.name}")

    async def positions(self, topic: str, partitions: list[int]) -> dict[int, int]:
        """The committed ones."""
        response = await self.send(wire.OffsetFetchRequest(self.name, [(topic, partitions)]))
        self.check(response.error_code)
        rows = [row for _, rows in response.topics for row in rows]
        for *_, code in rows:
            self.check(code)
        return {partition: offset for partition, offset, *_ in rows if offset >= 0}

    async def commit(self, topic: str, positions: Mapping[int, int], generation: int = -1, member: str = "") -> None:
        """Without a member, this works only while the group has none."""
        rows = [(partition, position, "") for partition, position in positions.items()]
        response = await self.send(wire.OffsetCommitRequest(self.name, generation, member, -1, [(topic, rows)]))
        for _, code in response.topics[0][1]:
            self.check(code)


class Member:
    def __init__(self, group: Group, strategy: Strategy) -> None:
        self.group = group
        self.id, self.generation = "", -1
        self._strategy = strategy
        self._timeout = group.cluster.settings.kafka_session_timeout
        self._heard = -math.inf
        self._changed = asyncio.Event()
        self._answered: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    @property
    def current(self) -> bool:
        """Whether the last assignment still stands: the group cannot have gone on without this member."""
        return time.monotonic() - self._heard < self._timeout

    def rejoin(self) -> None:
        """Asks for a new assignment, since this member's description has changed."""
        self._changed.set()

    @asynccontextmanager
    async def joined(self, *, checked: bool = True) -> AsyncIterator[None]:
        """Stays a member through any outage. If `checked`, a broker that turns it down at first is a `SetupError`."""
        task = asyncio.create_task(self._run())
        try:
            if checked:
                await asyncio.wait([self._answered], timeout=_CHECK_SECONDS)
            if not self._answered.done():
                self._answered.set_result(None)
            self._answered.result()
            yield
        finally:
            task.cancel()
            await asyncio.wait([task])
            self._heard = -math.inf
            if self.id:
                with suppress(BrokerError):
                    request = wire.LeaveGroupRequest(self.group.name, self.id)
                    await retrying(lambda: self.group.send(request), _LEAVE_SECONDS)

    async def _run(self) -> NoReturn:
        waits, joined, complaint = pauses(0.05, 0.5), False, ""
        while True:
            try:
                if not joined or self._changed.is_set():
                    joined = False
                    await self._join()
                    joined = True
                await self._beat()
                waits, complaint = pauses(0.05, 0.5), ""
            except BrokerError as error:
                if error.code in (wire.UNKNOWN_MEMBER, wire.ILLEGAL_GENERATION):
                    self._heard = -math.inf
                if error.code == wire.UNKNOWN_MEMBER:
                    self.id = ""
                if error.code in (wire.UNKNOWN_MEMBER, wire.ILLEGAL_GENERATION, wire.REBALANCING):
                    joined = False
                    continue
                if error.code not in wire.PASSING and not self._answered.done():
                    hint = " (--kafka-session-timeout)" if error.code == wire.INVALID_SESSION_TIMEOUT else ""
                    self._answered.set_exception(SetupError(f"{error}{hint}"))
                if self._answered.done() and str(error) != complaint:
                    logger.warning("cannot reach a Kafka group", group=self.group.name, error=(complaint := str(error)))
                await asyncio.sleep(next(waits))

    async def _join(self) -> None:
        self._changed.clear()
        name, timeout = self.group.name, int(self._timeout * 1000)
        while True:
            protocols = [("lorelog", self._strategy.describe())]
            request = wire.JoinGroupRequest(name, timeout, timeout, self.id, None, self._strategy.kind, protocols)
            joined = await self.group.send(request)
            if joined.error_code != wire.MEMBER_ID_REQUIRED:
                self.group.check(joined.error_code)
            self.id = joined.member_id
            if not self._answered.done():
                self._answered.set_result(None)
            if not joined.error_code:
                break
        self.generation = joined.generation_id
        members = {member: description for member, *_, description in joined.members}
        assignments = [*self._strategy.assign(members).items()] if joined.leader_id == self.id else []
        began = time.monotonic()
        synced = await self.group.send(wire.SyncGroupRequest(name, self.generation, self.id, None, assignments))
        self.group.check(synced.error_code)
        self._heard = began
        self._strategy.accept(synced.member_assignment)

    async def _beat(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(min(_HEARTBEAT_SECONDS, self._timeout / 4)):
                await self._changed.wait()
                return
        began = time.monotonic()
        answer = await self.group.send(wire.HeartbeatRequest(self.group.name, self.generation, self.id))
        self.group.check(answer.error_code)
        self._heard = began
