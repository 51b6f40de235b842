"""Connections to brokers, and which of them leads what.

A broker answers one request at a time on a connection, so each request has one to itself, from a pool. A request may
take long, as a large one on a busy broker does. But while one is overdue the other brokers are asked who is alive, and
it is given up as soon as the cluster has given up its broker. So a frozen broker costs no more than a dead one.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from lorelog.backoff import pauses
from lorelog_common.topics.kafka import wire
from lorelog_common.topics.kafka.wire import Address, BrokerError
from lorelog_common.topics.settings import TopicSettings

T = TypeVar("T")

_REQUEST_SECONDS = 30.0
_QUICK_SECONDS = 2.0
"""For what any other broker could answer as well."""
_CONNECT_SECONDS = 5.0
_OVERDUE_SECONDS = 0.5


@dataclass(frozen=True, slots=True)
class Layout:
    """Where a topic's partitions are."""

    error: int
    leaders: dict[int, int]
    replicas: int
    """The fewest that any partition has."""


async def retrying(attempt: Callable[[], Awaitable[T]], seconds: float | None) -> T:
    """Waits out passing faults for so long, or for ever. Then raises `BrokerError`, like any other fault."""
    last = BrokerError(f"no answer from Kafka in {seconds} s")
    waits = pauses()
    try:
        async with asyncio.timeout(seconds):
            while True:
                try:
                    return await attempt()
                except BrokerError as error:
                    if error.code not in wire.PASSING:
                        raise
                    last = error
                await asyncio.sleep(next(waits))
    except TimeoutError:
        raise last from None


class Cluster:
    def __init__(self, settings: TopicSettings) -> None:
        self.settings = settings
        self.brokers: dict[int, Address] = {}
        self.layouts: dict[str, Layout] = {}
        self._connector = wire.Connector(settings, _REQUEST_SECONDS + settings.kafka_session_timeout)
        self._topics: set[str] = set()
        self._idle: defaultdict[Address, list[Any]] = defaultdict(list)
        self._busy: dict[Any, tuple[Address, float]] = {}
        self._failed: dict[Address, float] = {}
        self._stale = True
        self._refreshing = asyncio.Lock()
        self._watcher = asyncio.create_task(self._watch())

    async def aclose(self) -> None:
        self._watcher.cancel()
        await asyncio.wait([self._watcher])
        for connection in [*self._busy, *(c for idle in self._idle.values() for c in idle)]:
            connection.close()
        self._idle.clear()

    async def send(self, address: Address, request: object, *, waits: float = 0.0) -> Any:
        """One attempt. `waits` is how long the broker may rightly hold the answer."""
        connection = None
        try:
            idle = self._idle[address]
            while idle and not idle[-1].connected():
                idle.pop().close()
            if idle:
                connection = idle.pop()
            else:
                async with asyncio.timeout(_CONNECT_SECONDS):
                    connection = await self._connector.connect(address)
            self._busy[connection] = address, time.monotonic() + waits + _OVERDUE_SECONDS
            response = await connection.send(request)
        except BaseException as error:
            if connection:
                connection.close()
            if isinstance(error, wire.CONNECTION_ERRORS):
                self._failed[address], self._stale = time.monotonic(), True
                raise wire.connection_error(address, error) from error
            raise
        finally:
            self._busy.pop(connection, None)
        self._idle[address].append(connection)
        return response

    async def ask(self, request: object, *, seconds: float = _QUICK_SECONDS) -> Any:
        """Sends to any broker, trying first those that have not failed lately."""
        failure = BrokerError("no broker is known")
        addresses = dict.fromkeys([*self.brokers.values(), *self._connector.bootstrap])
        for address in sorted(addresses, key=lambda address: self._failed.get(address, 0.0)):
            try:
                async with asyncio.timeout(seconds):
                    return await self.send(address, request)
            except TimeoutError as error:
                self._failed[address] = time.monotonic()
                failure = wire.connection_error(address, error)
            except BrokerError as error:
                failure = error
        raise failure

    async def refresh(self, topics: Iterable[str] = ()) -> None:
        """Learns the brokers, and the layout of these topics and of all named before."""
        self._topics.update(topics)
        self._stale = True
        await self._freshen()

    async def leader(self, topic: str, partition: int) -> Address:
        if self._stale:
            await self._freshen()
        layout = self.layouts[topic]
        address = self.brokers.get(layout.leaders.get(partition, -1))
        if address is None:
            self.check(layout.error or wire.LEADER_NOT_AVAILABLE, topic)
        assert address
        return address

    def check(self, code: int, topic: str) -> None:
        """Raises for a leader's error code, after which its leadership is in doubt."""
        if code:
            self._stale = True
            wire.check(code, f"the topic {topic}")

    async def _freshen(self) -> None:
        async with self._refreshing:
            while self._stale or not self._topics <= self.layouts.keys():
                answer = await self.ask(wire.MetadataRequest(sorted(self._topics), allow_auto_topic_creation=False))
                self._stale = False
                if not answer.brokers:
                    self._stale = True
                    raise BrokerError("Kafka has no live broker")
                before = set(self.brokers.values())
                self.brokers = {node: (host, port) for node, host, port, *_ in answer.brokers}
                for error, topic, _, partitions in answer.topics:
                    leaders = {partition: leader for _, partition, leader, *_ in partitions}
                    self.layouts[topic] = Layout(error, leaders, min((len(p[3]) for p in partitions), default=0))
                self._give_up(before - set(self.brokers.values()))

    def _give_up(self, gone: set[Address]) -> None:
        for address in gone:
            self._failed[address] = time.monotonic()
            for connection in self._idle.pop(address, []):
                connection.close()
        for connection, (address, _) in [*self._busy.items()]:
            if address in gone:
                connection.close()

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(_OVERDUE_SECONDS)
            now = time.monotonic()
            if overdue := {address for address, due in self._busy.values() if due < now}:
                self._failed.update(dict.fromkeys(overdue, now))
                with suppress(BrokerError):
                    await self.refresh()
