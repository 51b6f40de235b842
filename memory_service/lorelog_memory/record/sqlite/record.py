"""`memory.db` has one connection that writes, one write at a time, and one that reads.

Reads use indexes and are short, so they run on the event loop: a thread would cost more than they do. Commits wait for
the disk, and run in a thread.
"""

import asyncio
import json
import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from lorelog.errors import UnavailableError
from lorelog.v1.claims_pb2 import Evidence, Mark, MemoryType
from lorelog_common import sqlite
from lorelog_memory.memory import Memory, entity_key, time_order, unpack
from lorelog_memory.record import base
from lorelog_memory.record.base import (
    AFTER_ALL,
    Changes,
    Gathered,
    Head,
    Revision,
    Selection,
    Shelf,
    Transaction,
    Value,
)
from lorelog_memory.record.sqlite import schema
from lorelog_memory.record.sqlite.schema import EACH, HEAD, IN_SCOPE, VALUE
from lorelog_memory.record.sqlite.transaction import SqliteTransaction
from lorelog_memory.scope import Scope, tenant_prefix

T = TypeVar("T")

_BY_ID = f"SELECT data FROM memories WHERE {IN_SCOPE} AND id IN {EACH}"
_NEAR = f"""SELECT data FROM memories WHERE {IN_SCOPE} AND incarnation = :incarnation
    AND seq BETWEEN :seq - :window AND :seq + :window ORDER BY abs(seq - :seq), said LIMIT {base.NEIGHBOURS}"""
_MENTIONING = f"""SELECT data FROM memories WHERE {IN_SCOPE} AND said IN (
    SELECT DISTINCT said FROM mentions WHERE {IN_SCOPE} AND entity IN {EACH} ORDER BY said DESC LIMIT :limit
    ) ORDER BY said DESC"""
_NOT_HUBS = f"""SELECT value FROM json_each(:each) WHERE NOT EXISTS (
    SELECT 1 FROM mentions WHERE {IN_SCOPE} AND entity = value LIMIT 1 OFFSET {base.HUB})"""


@asynccontextmanager
async def open_sqlite(path: Path) -> AsyncIterator["SqliteRecord"]:
    with (
        closing(await asyncio.to_thread(sqlite.connect, path, schema.MIGRATIONS)) as writer,
        closing(await asyncio.to_thread(sqlite.connect, path, schema.MIGRATIONS)) as reader,
    ):
        for db in (writer, reader):
            db.execute("PRAGMA cache_size = -32768")
        record = SqliteRecord(writer, reader)
        try:
            yield record
        finally:
            await record.finish()


@contextmanager
def _available() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise UnavailableError(f"memory.db cannot be used: {error}") from error


class SqliteRecord:
    def __init__(self, writer: sqlite3.Connection, reader: sqlite3.Connection) -> None:
        self._writer, self._reader = writer, reader
        self._turn = asyncio.Lock()
        self._writes: set[asyncio.Task[Any]] = set()

    def ready(self) -> bool:
        return True

    async def finish(self) -> None:
        await asyncio.gather(*self._writes, return_exceptions=True)

    async def _alone(self, job: Callable[[], Awaitable[T]]) -> T:
        """Once begun, a job runs to its end even if its caller gives up: a thread may be using the connection."""
        await self._turn.acquire()

        async def run() -> T:
            try:
                with _available():
                    return await job()
            finally:
                self._turn.release()

        task = asyncio.create_task(run())
        self._writes.add(task)
        task.add_done_callback(self._writes.discard)
        return await asyncio.shield(task)

    async def write(self, work: Callable[[Transaction], Awaitable[T]]) -> T:
        async def job() -> T:
            self._writer.execute("BEGIN IMMEDIATE")
            try:
                result = await work(SqliteTransaction(self._writer))
                await asyncio.to_thread(self._writer.commit)
                return result
            finally:
                self._writer.rollback()

        return await self._alone(job)

    async def _change(self, sql: str, **values: object) -> int:
        async def work(_: Transaction) -> int:
            return self._writer.execute(sql, values).rowcount

        return await self.write(work)

    async def scrub(self) -> None:
        def rewrite() -> None:
            sqlite.rewrite(self._writer)
            sqlite.scrub(self._writer)

        await self._alone(lambda: asyncio.to_thread(rewrite))
        self._rows("PRAGMA shrink_memory")

    @contextmanager
    def _snapshot(self) -> Iterator[sqlite3.Connection]:
        with _available(), self._reader:
            self._reader.execute("BEGIN")
            yield self._reader

    def _rows(self, sql: str, **values: object) -> list[Any]:
        with _available():
            return self._reader.execute(sql, values).fetchall()

    def _column(self, sql: str, scope: Scope, each: Collection[Any] = (), **values: object) -> list[Any]:
        with _available():
            return schema.column(self._reader, sql, scope, each, **values)

    # Memories

    async def get(self, scope: Scope, ids: Collection[str]) -> list[Memory]:
        return [unpack(data) for data in self._column(_BY_ID, scope, ids)]

    async def select(self, scope: Scope, selection: Selection, limit: int, before: str = "") -> list[Memory]:
        tests = [IN_SCOPE, "said >= :first AND said < :last"]
        if selection.shelf != Shelf.ALL:
            tests.append(selection.shelf.value)
        elif not selection.history:
            tests.append("current")
        if selection.types:
            tests.append(f"type IN {EACH}")
        sql = f"""SELECT data FROM memories INDEXED BY memories_{selection.shelf.value}
            WHERE {" AND ".join(tests)} ORDER BY said DESC LIMIT :limit"""
        first, last = time_order(selection.said_from_us), min(time_order(selection.said_until_us), before or AFTER_ALL)
        return [unpack(data) for data in self._column(sql, scope, selection.types, first=first, last=last, limit=limit)]

    async def gather(
        self,
        scope: Scope,
        ids: Collection[str],
        *,
        seeds: Collection[str] = (),
        window: int = 0,
        entities: Collection[str] = (),
        links: int = 0,
    ) -> Gathered:
        with self._snapshot():
            neighbours, linked, keys = [], [], set(map(entity_key, entities))
            for seed in map(unpack, self._column(_BY_ID, scope, seeds)):
                keys.update(seed.entity_keys())
                if window:
                    said = seed.latest
                    neighbours += self._column(_NEAR, scope, incarnation=said.incarnation, seq=said.seq, window=window)
            if keys and links:
                linked = self._column(_MENTIONING, scope, self._column(_NOT_HUBS, scope, keys), limit=links)
            return Gathered.of(schema.head(self._reader, scope), self._column(_BY_ID, scope, ids), neighbours, linked)

    async def mentioning(self, scope: Scope, entity: str, limit: int) -> list[Memory]:
        return [unpack(data) for data in self._column(_MENTIONING, scope, [entity_key(entity)], limit=limit)]

    async def predecessors(self, scope: Scope, ids: Collection[str], limit: int) -> list[Memory]:
        sql = f"""SELECT data FROM memories INDEXED BY memories_by_successor
            WHERE {IN_SCOPE} AND superseded_by IN {EACH} ORDER BY said DESC LIMIT :limit"""
        return [unpack(data) for data in self._column(sql, scope, ids, limit=limit)]

    async def due(
        self, now_us: int, said_before: Mapping[MemoryType.ValueType, int], limit: int
    ) -> list[tuple[Scope, str]]:
        sql = "SELECT tenant, ref, m.id FROM memories m CROSS JOIN scopes ON no = scope WHERE {} LIMIT :limit"
        rows = self._rows(sql.format("expires_us <= :now"), now=now_us, limit=limit)
        for kind, cutoff in said_before.items():
            old = sql.format("type = :kind AND retained_from_us < :cutoff")
            rows += self._rows(old, kind=kind, cutoff=cutoff, limit=limit)
        return [(Scope(tenant, ref), name) for tenant, ref, name in dict.fromkeys(rows)][:limit]

    # Evidence and marks

    async def scan_evidence(self, scope: Scope, limit: int, after: str = "") -> list[Evidence]:
        with _available():
            return schema.scan_evidence(self._reader, scope, limit, after)

    async def scan_marks(self, scope: Scope, limit: int, after: str = "") -> list[Mark]:
        sql = f"SELECT data FROM marks WHERE {IN_SCOPE} AND origin > :after ORDER BY origin LIMIT :limit"
        return [Mark.FromString(data) for data in self._column(sql, scope, after=after, limit=limit)]

    async def mark(self, scope: Scope, origin: str) -> Mark | None:
        with _available():
            return next(iter(schema.marks(self._reader, scope, [origin])), None)

    async def family(self, tenant: str, family: str) -> list[Mark]:
        rows = self._rows("SELECT data FROM marks WHERE family = :family", family=tenant_prefix(tenant) + family)
        return [Mark.FromString(data) for (data,) in rows]

    # Positions and the outbox

    async def changes(self, scope: Scope, after: int, limit: int) -> Changes:
        sql = f"SELECT position, id, {{}} FROM {{}} WHERE {IN_SCOPE} AND position > :after ORDER BY 1 LIMIT :limit"
        with self._snapshot():
            rows = [
                row
                for source in (("data", "memories"), ("NULL", "removed"))
                for row in self._rows(sql.format(*source), scope=scope.id, after=after, limit=limit)
            ]
            return Changes.of(schema.head(self._reader, scope), rows, limit)

    async def heads(self, limit: int, after: str = "", tenant: str | None = None) -> list[Head]:
        prefix = "" if tenant is None else tenant_prefix(tenant)
        sql = f"{HEAD} WHERE id > :after AND id < :end ORDER BY id LIMIT :limit"
        return [Head.of(row) for row in self._rows(sql, after=max(after, prefix), end=prefix + AFTER_ALL, limit=limit)]

    async def unindexed(self, limit: int) -> list[Head]:
        return [Head.of(row) for row in self._rows(f"{HEAD} WHERE indexed_to < position LIMIT :limit", limit=limit)]

    async def mark_indexed(self, scope: Scope, position: int) -> None:
        sql = "UPDATE scopes SET indexed_to = :position WHERE id = :scope AND indexed_to < :position"
        await self._change(sql, scope=scope.id, position=position)

    async def unpublished(self, limit: int) -> list[Scope]:
        sql = f"{HEAD} WHERE no IN (SELECT DISTINCT scope FROM revisions LIMIT :limit)"
        return [Head.of(row).scope for row in self._rows(sql, limit=limit)]

    async def revisions(self, scope: Scope, limit: int) -> list[Revision]:
        sql = f"SELECT first, data FROM revisions WHERE {IN_SCOPE} ORDER BY first LIMIT :limit"
        return [Revision.unpack(*row) for row in self._rows(sql, scope=scope.id, limit=limit)]

    async def drop_revisions(self, scope: Scope, through: int) -> None:
        await self._change(f"DELETE FROM revisions WHERE {IN_SCOPE} AND first <= :last", scope=scope.id, last=through)

    # The store

    async def values(self, paths: Collection[str]) -> list[Value]:
        return [Value(*row) for row in self._rows(f"{VALUE} WHERE path IN {EACH}", each=json.dumps(list(paths)))]

    async def scan_values(self, prefix: str, limit: int, after: str = "", owner: str | None = None) -> list[Value]:
        owned = "" if owner is None else "owner != '' AND owner = :owner AND"
        sql = f"{VALUE} WHERE {owned} path > :after AND path < :end ORDER BY path LIMIT :limit"
        bounds = {"after": max(after, prefix), "end": prefix + AFTER_ALL, "owner": owner, "limit": limit}
        values, size = [], 0
        with _available(), closing(self._reader.execute(sql, bounds)) as rows:
            for row in rows:
                values.append(Value(*row))
                if (size := size + len(row[1])) >= base.PAGE_BYTES:
                    break
        return values

    async def change_values(self, paths: Collection[str], change: Callable[[list[Value]], Sequence[Value]]) -> None:
        async def work(_: Transaction) -> None:
            rows = self._writer.execute(f"{VALUE} WHERE path IN {EACH}", {"each": json.dumps(list(paths))})
            values = change([Value(*row) for row in rows])
            self._writer.executemany("DELETE FROM store WHERE path = ?", [(value.path,) for value in values])
            self._writer.executemany(
                f"INSERT INTO store ({', '.join(Value._fields)}) VALUES (?, ?, ?, ?, ?, ?, ?)",
                [value for value in values if value.json],
            )

        await self.write(work)

    async def drop_values(self, owner: str, limit: int) -> int:
        return await self._drop_values("owner != '' AND owner = :given", owner, limit)

    async def expire_values(self, now_us: int, limit: int) -> int:
        return await self._drop_values("expires_us > 0 AND expires_us <= :given", now_us, limit)

    async def _drop_values(self, test: str, given: object, limit: int) -> int:
        sql = f"DELETE FROM store WHERE rowid IN (SELECT rowid FROM store WHERE {test} LIMIT :limit)"
        return await self._change(sql, given=given, limit=limit)
