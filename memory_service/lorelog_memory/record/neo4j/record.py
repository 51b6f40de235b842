"""The record's reads and writes, in Cypher. Users' text is only ever a parameter."""

from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager
from typing import Any, TypeVar

from lorelog.memories import type_name
from lorelog.v1.claims_pb2 import Evidence, Mark, MemoryType
from lorelog_common.tasks import in_background
from lorelog_memory.memory import Memory, entity_key, time_order, unpack
from lorelog_memory.record import base
from lorelog_memory.record.base import AFTER_ALL, Changes, Gathered, Head, Revision, Selection, Transaction, Value
from lorelog_memory.record.neo4j import schema
from lorelog_memory.record.neo4j.connection import Connection, Statements
from lorelog_memory.record.neo4j.schema import HEAD
from lorelog_memory.record.neo4j.transaction import Neo4jTransaction, head_of, read_head, read_marks, scan, stored
from lorelog_memory.scope import Scope, tenant_prefix
from lorelog_memory.settings import Neo4jSettings

T = TypeVar("T")

# The lists travel in one map: Neo4j plans a statement anew for each combination of its parameters' sizes.
_GATHER = f"""
WITH COLLECT {{ UNWIND $all.seeds AS id MATCH (m:Memory {{id: id}}) RETURN m }} AS seeds
WITH seeds, $all.entities + COLLECT {{ UNWIND seeds AS seed MATCH (seed)-[:MENTIONS]->(e) RETURN e.id }} AS entities
RETURN [
    head(COLLECT {{ MATCH (s:Scope {{id: $scope}}) RETURN {HEAD} }}),
    COLLECT {{ UNWIND $all.ids AS id MATCH (m:Memory {{id: id}}) RETURN m.data }},
    COLLECT {{
        UNWIND seeds AS seed WITH seed WHERE $window > 0
        UNWIND COLLECT {{
            MATCH (m:Memory) USING INDEX m:Memory(place, seq)
            WHERE m.place = seed.place AND m.seq >= seed.seq - $window AND m.seq <= seed.seq + $window
            RETURN m ORDER BY abs(m.seq - seed.seq), m.said LIMIT {base.NEIGHBOURS}
        }} AS m
        WITH DISTINCT m WHERE NOT m.id IN $all.ids RETURN m.data
    }},
    COLLECT {{
        UNWIND entities AS id WITH DISTINCT id
        MATCH (e:Entity {{id: id}}) WITH e, COUNT {{ (e)<-[:MENTIONS]-() }} AS links WHERE links <= {base.HUB}
        MATCH (e)<-[:MENTIONS]-(m) WITH DISTINCT m ORDER BY m.said DESC LIMIT $links
        WITH m WHERE NOT m.id IN $all.ids RETURN m.data
    }}
]"""

# Without its scope's lock, a read can see a part of a commit. Whoever follows positions must not, or it would skip.
_SETTLED = "MATCH (s:Scope {id: $scope}) SET s.locked = true REMOVE s.locked WITH s"

_CHANGES = f"""{_SETTLED} RETURN [{HEAD}] + COLLECT {{
    MATCH (n:Memory) USING INDEX n:Memory(change) WHERE n.change > $after AND n.change < $end
    RETURN [n.change, n.id, n.data] ORDER BY n.change LIMIT $limit
}} + COLLECT {{
    MATCH (n:Removed) USING INDEX n:Removed(change) WHERE n.change > $after AND n.change < $end
    RETURN [n.change, n.id, null] ORDER BY n.change LIMIT $limit
}}"""

_VALUE = "[v.id, v.json, v.user, v.owner, v.created_us, v.updated_us, coalesce(v.expires_us, 0)]"
_TENANT = len(tenant_prefix(""))


@asynccontextmanager
async def open_neo4j(settings: Neo4jSettings) -> AsyncIterator["Neo4jRecord"]:
    """It opens while the server is down too, and is ready once that answers."""
    async with aclosing(Connection(settings, schema.prepare)) as connection:
        await connection.probe()
        async with in_background(connection.watch):
            yield Neo4jRecord(connection)


class Neo4jRecord:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._one = connection.one

    def ready(self) -> bool:
        return self._connection.outage is None

    async def write(self, work: Callable[[Transaction], Awaitable[T]]) -> T:
        return await self._connection.transaction(lambda tx: work(Neo4jTransaction(tx)))

    async def scrub(self) -> None:
        """Neo4j reuses freed space on its own schedule, and overwriting a value first does not help."""

    # Memories

    async def _memories(self, cypher: str, **values: Any) -> list[Memory]:
        return [unpack(data) for data in await self._one(f"{cypher} RETURN collect(m.data)", **values)]

    async def get(self, scope: Scope, ids: Collection[str]) -> list[Memory]:
        return await self._memories("UNWIND $ids AS id MATCH (m:Memory {id: id})", ids=stored(scope, set(ids)))

    async def select(self, scope: Scope, selection: Selection, limit: int, before: str = "") -> list[Memory]:
        shelf = selection.shelf.value
        return await self._memories(
            f"""MATCH (m:Memory) USING INDEX m:Memory({shelf}) WHERE m.{shelf} >= $first AND m.{shelf} < $last
            AND ($history OR m.current) AND ($types = [] OR m.type IN $types)
            WITH m ORDER BY m.{shelf} DESC LIMIT $limit""",
            first=f"{scope.id}-{time_order(selection.said_from_us)}",
            last=f"{scope.id}-{min(time_order(selection.said_until_us), before or AFTER_ALL)}",
            history=selection.history,
            types=[type_name(kind) for kind in selection.types],
            limit=limit,
        )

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
        head, *lists = await self._one(
            _GATHER,
            scope=scope.id,
            all={
                "ids": stored(scope, ids),
                "seeds": stored(scope, seeds),
                "entities": [schema.entity_id(scope, entity_key(name)) for name in entities],
            },
            window=window,
            links=links,
        )
        return Gathered.of(head_of(scope, head), *(filter(None, packed) for packed in lists))

    async def mentioning(self, scope: Scope, entity: str, limit: int) -> list[Memory]:
        cypher = "MATCH (:Entity {id: $id})<-[:MENTIONS]-(m) WITH m ORDER BY m.said DESC LIMIT $limit"
        return await self._memories(cypher, id=schema.entity_id(scope, entity_key(entity)), limit=limit)

    async def predecessors(self, scope: Scope, ids: Collection[str], limit: int) -> list[Memory]:
        cypher = """UNWIND $ids AS id MATCH (m:Memory {successor: id}) USING INDEX m:Memory(successor)
            WITH m ORDER BY m.said DESC LIMIT $limit"""
        return await self._memories(cypher, ids=stored(scope, ids), limit=limit)

    async def due(
        self, now_us: int, said_before: Mapping[MemoryType.ValueType, int], limit: int
    ) -> list[tuple[Scope, str]]:
        rows = await self._one(
            """UNWIND COLLECT {
                MATCH (m:Memory) USING INDEX m:Memory(expires_us) WHERE m.expires_us <= $now RETURN m LIMIT $limit
            } + COLLECT {
                UNWIND $ages AS ages MATCH (m:Memory) USING INDEX m:Memory(age)
                WHERE m.age >= ages[0] AND m.age < ages[1] RETURN m LIMIT $limit
            } AS m
            WITH DISTINCT m LIMIT $limit MATCH (s)-[:HOLDS]->(m) RETURN collect([s.tenant, s.ref, m.id])""",
            now=now_us,
            ages=[[schema.age(kind, -(2**63)), schema.age(kind, cutoff)] for kind, cutoff in said_before.items()],
            limit=limit,
        )
        return [(Scope(tenant, ref), name[_TENANT:]) for tenant, ref, name in rows]

    # Evidence and marks

    async def scan_evidence(self, scope: Scope, limit: int, after: str = "") -> list[Evidence]:
        return [Evidence.FromString(data) for data in await scan(self._connection, "Evidence", scope, limit, after)]

    async def scan_marks(self, scope: Scope, limit: int, after: str = "") -> list[Mark]:
        return [Mark.FromString(data) for data in await scan(self._connection, "Session", scope, limit, after)]

    async def mark(self, scope: Scope, origin: str) -> Mark | None:
        return next(iter(await read_marks(self._connection, scope, [origin])), None)

    async def family(self, tenant: str, family: str) -> list[Mark]:
        cypher = "MATCH (n:Session {family: $family}) USING INDEX n:Session(family) RETURN collect(n.data)"
        return [Mark.FromString(data) for data in await self._one(cypher, family=tenant_prefix(tenant) + family)]

    # Positions and the outbox

    async def changes(self, scope: Scope, after: int, limit: int) -> Changes:
        if (head := await read_head(self._connection, scope)).position <= after:
            return Changes.of(head, (), limit)
        first, end = schema.positioned(scope, after), scope.id + AFTER_ALL
        settled, *rows = await self._one(_CHANGES, scope=scope.id, after=first, end=end, limit=limit)
        found = [(int(change[-16:], 16), name[_TENANT:], data) for change, name, data in rows]
        return Changes.of(Head.of(settled), found, limit)

    async def _heads(self, cypher: str, **values: Any) -> list[Head]:
        return [Head.of(row) for row in await self._one(f"{cypher} RETURN collect({HEAD})", **values)]

    async def heads(self, limit: int, after: str = "", tenant: str | None = None) -> list[Head]:
        prefix = "" if tenant is None else tenant_prefix(tenant)
        cypher = "MATCH (s:Scope) WHERE s.id > $after AND s.id < $end WITH s ORDER BY s.id LIMIT $limit"
        return await self._heads(cypher, after=max(after, prefix), end=prefix + AFTER_ALL, limit=limit)

    async def unindexed(self, limit: int) -> list[Head]:
        return await self._heads("MATCH (s:Scope {unindexed: true}) WITH s LIMIT $limit", limit=limit)

    async def mark_indexed(self, scope: Scope, position: int) -> None:
        cypher = f"""{_SETTLED} WHERE s.indexed < $position
            SET s.indexed = $position, s.unindexed = CASE WHEN $position < s.position THEN true END"""
        await self._one(cypher, scope=scope.id, position=position)

    async def unpublished(self, limit: int) -> list[Scope]:
        cypher = "MATCH (r:Revision) WITH DISTINCT r.scope AS id LIMIT $limit MATCH (s:Scope {id: id})"
        return [head.scope for head in await self._heads(cypher, limit=limit)]

    async def revisions(self, scope: Scope, limit: int) -> list[Revision]:
        cypher = f"""{_SETTLED} MATCH (r:Revision) USING INDEX r:Revision(id) WHERE r.id STARTS WITH $scope
            WITH r ORDER BY r.id LIMIT $limit RETURN collect([r.first, r.data])"""
        return [Revision.unpack(*row) for row in await self._one(cypher, scope=scope.id, limit=limit)]

    async def drop_revisions(self, scope: Scope, through: int) -> None:
        cypher = f"""{_SETTLED} MATCH (r:Revision) USING INDEX r:Revision(id)
            WHERE r.id > $scope AND r.id <= $last DELETE r"""
        await self._one(cypher, scope=scope.id, last=schema.positioned(scope, through))

    # The store

    async def values(self, paths: Collection[str]) -> list[Value]:
        cypher = f"UNWIND $paths AS path MATCH (v:Value {{id: path}}) RETURN collect({_VALUE})"
        return _values(await self._one(cypher, paths=list(set(paths))))

    async def scan_values(self, prefix: str, limit: int, after: str = "", owner: str | None = None) -> list[Value]:
        by = "id" if owner is None else "owned"
        cypher = f"""MATCH (v:Value) USING INDEX v:Value({by}) WHERE v.{by} > $after AND v.{by} < $end
            WITH v ORDER BY v.{by} LIMIT $limit WITH collect(v) AS found
            WITH found, reduce(sofar = [0, 0], v IN found |
                CASE WHEN sofar[1] < $bytes THEN [sofar[0] + 1, sofar[1] + coalesce(v.size, 0)] ELSE sofar END) AS fit
            RETURN [v IN found[..fit[0]] | {_VALUE}]"""
        first, end = (owner or "") + max(after, prefix), (owner or "") + prefix + AFTER_ALL
        return _values(await self._one(cypher, after=first, end=end, limit=limit, bytes=base.PAGE_BYTES))

    async def change_values(self, paths: Collection[str], change: Callable[[list[Value]], Sequence[Value]]) -> None:
        async def work(tx: Statements) -> None:
            lock = "UNWIND $paths AS path MERGE (v:Value {id: path}) SET v.locked = true REMOVE v.locked"
            values = change(_values(await tx.one(f"{lock} RETURN collect({_VALUE})", paths=sorted(paths))))
            await tx.one("UNWIND $rows AS row MATCH (v:Value {id: row.id}) SET v = row", rows=list(map(_node, values)))
            drop = "UNWIND $paths AS path MATCH (v:Value {id: path}) WHERE v.json IS NULL DELETE v"
            await tx.one(drop, paths=sorted(paths))

        await self._connection.transaction(work)

    async def drop_values(self, owner: str, limit: int) -> int:
        return await self._drop_values("owned", "STARTS WITH", owner, limit)

    async def expire_values(self, now_us: int, limit: int) -> int:
        return await self._drop_values("expires_us", "<=", now_us, limit)

    async def _drop_values(self, name: str, test: str, given: object, limit: int) -> int:
        cypher = f"""MATCH (v:Value) USING INDEX v:Value({name}) WHERE v.{name} {test} $given WITH v LIMIT $limit
            SET v.locked = true REMOVE v.locked WITH v WHERE v.{name} {test} $given DELETE v RETURN count(*)"""
        return int(await self._one(cypher, given=given, limit=limit))


def _values(rows: list[list[Any]]) -> list[Value]:
    return [Value(*row) for row in rows if row[1]]


def _node(value: Value) -> dict[str, object]:
    return {
        "id": value.path,
        "json": value.json or None,
        "size": len(value.json),
        "user": value.user,
        "owner": value.owner,
        "owned": value.owner + value.path if value.owner else None,
        "created_us": value.created_us,
        "updated_us": value.updated_us,
        "expires_us": value.expires_us or None,
    }
