"""Publishes the outbox to `memory.changes`.

A revision is dropped only after it is published, and every publisher starts from the oldest that is left. So two
replicas, or one that was killed, may repeat a run of changes, but the first copy of each is in order.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from lorelog.errors import UnavailableError
from lorelog.v1.changes_pb2 import CHANGE_KIND_FORGOTTEN, MemoryChange
from lorelog_common.clock import Clock
from lorelog_common.logs import get_logger
from lorelog_common.topics import Record, Topic
from lorelog_memory import observing, wire
from lorelog_memory.record import MemoryRecord
from lorelog_memory.scope import Scope

_SCOPES, _REVISIONS, _BATCH = 100, 20, 100
_GATHER, _POLL = 0.25, 2.0
_REST = 4
"""While there are recalls, each batch of a backlog is followed by a rest so many times as long as it took."""
_LONGEST_REST = 0.25

log = get_logger(__name__)


class Announcer:
    def __init__(self, record: MemoryRecord, topic: Topic, clock: Clock) -> None:
        self._record, self._topic, self._clock = record, topic, clock
        self._woken = asyncio.Event()
        self._publishing = asyncio.Lock()
        self._others_wait = False

    def wake(self) -> None:
        self._woken.set()

    def make_way(self) -> None:
        """Somebody waits for an answer, and nobody does for a change."""
        self._others_wait = True

    async def run(self) -> None:
        failing = False
        while True:
            try:
                await self.publish()
                failing = False
            except UnavailableError as error:
                if not failing:
                    log.warning("changes wait in the outbox", error=str(error))
                failing = True
            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL):
                    await self._woken.wait()
            await asyncio.sleep(_GATHER)  # nobody waits for a change, so a burst of writes can share a round
            self._woken.clear()

    async def publish(self) -> None:
        """Empties the outbox."""
        while scopes := await self._record.unpublished(_SCOPES):
            for scope in scopes:
                await self._publish(scope)

    async def erase(self, matches: Callable[[MemoryChange], bool]) -> float:
        """Waits for what is being published, which may have been read before it was forgotten."""
        async with self._publishing:
            return await self._topic.erase(lambda record: matches(MemoryChange.FromString(record.value)))

    async def _publish(self, scope: Scope) -> None:
        changes = [
            MemoryChange(tenant=scope.tenant, scope=scope.id, position=position, kind=kind, memory_id=memory_id)
            for revision in await self._record.revisions(scope, _REVISIONS)
            for position, (kind, memory_id) in enumerate(revision.changes, revision.first)
        ]
        loop = asyncio.get_running_loop()
        for start in range(0, len(changes), _BATCH):
            began = loop.time()
            async with self._publishing:
                await self._topic.publish(await self._filled(scope, changes[start : start + _BATCH]))
            if self._others_wait and start + _BATCH < len(changes):
                self._others_wait = False
                await asyncio.sleep(min(_REST * (loop.time() - began), _LONGEST_REST))
        if changes:
            await self._record.drop_revisions(scope, changes[-1].position)
            observing.announced(changes)

    async def _filled(self, scope: Scope, changes: list[MemoryChange]) -> list[Record]:
        wanted = {change.memory_id for change in changes if change.kind != CHANGE_KIND_FORGOTTEN}
        found = await self._record.gather(scope, wanted)
        memories, now = {memory.id: memory for memory in found.hits}, self._clock()
        for change in changes:
            if scope.shared:
                change.agent = found.head.scope.name
            else:
                change.user = found.head.scope.name
            if change.kind != CHANGE_KIND_FORGOTTEN and change.memory_id in memories:
                change.memory.CopyFrom(wire.memory(memories[change.memory_id], now))
        return [Record(scope.id, change.SerializeToString()) for change in changes]
