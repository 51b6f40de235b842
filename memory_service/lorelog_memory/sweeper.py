"""Deletes what has expired, and what is past its type's retention."""

import asyncio
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress

from lorelog.errors import UnavailableError
from lorelog.v1.claims_pb2 import Evidence
from lorelog_memory import ledger
from lorelog_memory.parts import Parts
from lorelog_memory.record import Transaction
from lorelog_memory.rules import retention
from lorelog_memory.scope import Scope, key_of
from lorelog_memory.settings import RetentionSettings

_BATCH = 200


class Sweeper:
    def __init__(self, parts: Parts, settings: RetentionSettings) -> None:
        self._parts, self._settings = parts, settings

    async def run(self) -> None:
        while True:
            with suppress(UnavailableError):  # the next round finds the same
                await self.sweep()
            await asyncio.sleep(self._settings.memory_sweep_every)

    async def sweep(self) -> None:
        record, now = self._parts.record, self._parts.clock()
        while due := await record.due(now, self._settings.said_before(now), _BATCH):
            by_scope: defaultdict[Scope, list[str]] = defaultdict(list)
            for scope, memory_id in due:
                by_scope[scope].append(memory_id)
            for scope, ids in by_scope.items():
                await self._parts.changed(await self._delete(scope, ids, now))
        while await record.expire_values(now, _BATCH):
            pass

    async def _delete(self, scope: Scope, ids: Collection[str], now_us: int) -> set[Scope]:
        cutoffs = self._settings.said_before(now_us)

        async def work(tx: Transaction) -> set[Scope]:
            await tx.lock(scope)
            memories = await tx.memories(scope, set(map(key_of, ids)))  # one may have been said again, or pinned, since
            doomed: list[Evidence] = []
            for memory_id in retention.due(memories, ids, now_us, cutoffs):
                doomed += await ledger.evidence_of(tx, scope, memory_id)
            return (await ledger.erase(tx, scope, doomed)).scopes

        return await self._parts.record.write(work)
