"""One write to the graph."""

import secrets
from collections.abc import Collection
from dataclasses import replace

from lorelog.v1.claims_pb2 import Evidence, Mark
from lorelog_memory.memory import Memory, entity_key, unpack
from lorelog_memory.record.base import AFTER_ALL, Edit, Head, Revision
from lorelog_memory.record.neo4j import schema
from lorelog_memory.record.neo4j.connection import Connection, Statements
from lorelog_memory.record.neo4j.schema import HEAD
from lorelog_memory.rules.evidence import is_shown
from lorelog_memory.scope import Scope

_LOCK = f"""
MERGE (s:Scope {{id: $id}})
ON CREATE SET s += {{tenant: $tenant, ref: $ref, name: '', epoch: '', position: 0, indexed: 0, memories: 0}}
SET s.locked = true REMOVE s.locked RETURN {HEAD}"""

_UNDER = """
UNWIND $prefixes AS prefix MATCH (n:%(label)s) USING INDEX n:%(label)s(id) WHERE n.id STARTS WITH prefix
RETURN collect(n.data)"""

# One statement, since a round trip costs as much as writing several claims. A step with an empty list does nothing.
# The lists travel in one map: Neo4j plans a statement anew for each combination of its parameters' sizes.
_SAVE = """
CALL () { UNWIND $all.sessions AS row MERGE (n:Session {id: row.id}) SET n = row }
CALL () { UNWIND $all.dropped AS id MATCH (e:Evidence {id: id}) DETACH DELETE e }
CALL () { UNWIND $all.removed AS row MATCH (m:Memory {id: row.id}) DETACH DELETE m CREATE (r:Removed) SET r = row }
CALL () {
    UNWIND $all.updated AS row MATCH (m:Memory {id: row.id}) SET m = row
    WITH m MATCH (m)-[link:MENTIONS|SUPERSEDED_BY]->() DELETE link
}
CALL () {
    MATCH (s:Scope {id: $all.scope}) UNWIND $all.added AS row CREATE (s)-[:HOLDS]->(m:Memory) SET m = row
    WITH row MATCH (r:Removed {id: row.id}) DELETE r
}
CALL () {
    UNWIND $all.mentions AS row MERGE (e:Entity {id: row[0]}) SET e.name = row[1]
    WITH e, row UNWIND row[2] AS id MATCH (m:Memory {id: id}) CREATE (m)-[:MENTIONS]->(e)
}
CALL () { UNWIND $all.unmentioned AS id MATCH (e:Entity {id: id}) WHERE NOT EXISTS { (e)<-[:MENTIONS]-() } DELETE e }
CALL () {
    UNWIND $all.superseded AS row MATCH (old:Memory {id: row[0]}) MATCH (new:Memory {id: row[1]})
    CREATE (old)-[:SUPERSEDED_BY]->(new)
}
CALL () {
    UNWIND $all.evidence AS row CREATE (e:Evidence) SET e = row[0]
    WITH e, row MATCH (m:Memory {id: row[1]}) CREATE (e)-[:SUPPORTS]->(m)
    WITH e, row MATCH (s:Session {id: row[0].origin}) CREATE (e)-[:SAID_IN]->(s)
}
CALL () {
    UNWIND $all.revisions AS row MATCH (s:Scope {id: $all.scope}) SET s += row[0] CREATE (r:Revision) SET r = row[1]
}
"""

_DROP_REMOVED = "MATCH (r:Removed) USING INDEX r:Removed(id) WHERE r.id STARTS WITH $scope DELETE r"


async def read_head(source: Connection, scope: Scope) -> Head:
    row = await source.one(f"MATCH (s:Scope {{id: $id}}) RETURN {HEAD}", id=scope.id)
    return head_of(scope, row)


def head_of(scope: Scope, row: list[object] | None) -> Head:
    return Head.of(row) if row else Head(Scope(scope.tenant, scope.ref))


async def read_marks(source: Connection | Statements, scope: Scope, origins: Collection[str]) -> list[Mark]:
    cypher = "UNWIND $ids AS id MATCH (n:Session {id: id}) RETURN collect(n.data)"
    return [Mark.FromString(data) for data in await source.one(cypher, ids=stored(scope, origins))]


async def scan(source: Connection | Statements, label: str, scope: Scope, limit: int, after: str) -> list[bytes]:
    cypher = f"""MATCH (n:{label}) USING INDEX n:{label}(id) WHERE n.id > $after AND n.id < $end
        WITH n ORDER BY n.id LIMIT $limit RETURN collect(n.data)"""
    first = scope.stored(max(after, scope.ref))
    return list(await source.one(cypher, after=first, end=scope.id + AFTER_ALL, limit=limit))


def stored(scope: Scope, ids: Collection[str]) -> list[str]:
    return [scope.stored(name) for name in ids]


class Neo4jTransaction:
    def __init__(self, tx: Statements) -> None:
        self._tx = tx
        self._heads: dict[Scope, Head] = {}

    async def lock(self, scope: Scope) -> None:
        self._heads[scope] = Head.of(await self._tx.one(_LOCK, id=scope.id, tenant=scope.tenant, ref=scope.ref))

    async def head(self, scope: Scope) -> Head:
        return self._heads[scope]

    async def marks(self, scope: Scope, origins: Collection[str]) -> list[Mark]:
        return await read_marks(self._tx, scope, origins)

    async def evidence(self, scope: Scope, prefixes: Collection[str]) -> list[Evidence]:
        return [Evidence.FromString(data) for data in await self._under("Evidence", scope, prefixes)]

    async def evidence_from(self, scope: Scope, origins: Collection[str]) -> list[Evidence]:
        cypher = (
            "UNWIND $ids AS id MATCH (n:Evidence {origin: id}) USING INDEX n:Evidence(origin) RETURN collect(n.data)"
        )
        found = await self._tx.one(cypher, ids=stored(scope, set(origins))) if origins else []
        return [Evidence.FromString(data) for data in found]

    async def scan_evidence(self, scope: Scope, limit: int, after: str = "") -> list[Evidence]:
        return [Evidence.FromString(data) for data in await scan(self._tx, "Evidence", scope, limit, after)]

    async def memories(self, scope: Scope, prefixes: Collection[str]) -> list[Memory]:
        return [unpack(data) for data in await self._under("Memory", scope, prefixes)]

    async def _under(self, label: str, scope: Scope, prefixes: Collection[str]) -> list[bytes]:
        return await self._tx.one(_UNDER % {"label": label}, prefixes=stored(scope, prefixes)) if prefixes else []

    async def save(self, scope: Scope, edit: Edit) -> None:
        before = self._heads[scope]
        self._heads[scope] = after = _advanced(before, scope.name, edit)
        lists = dict(
            scope=scope.id,
            sessions=[schema.session_node(scope, mark) for mark in edit.marks],
            dropped=stored(scope, edit.dropped_evidence),
            evidence=[
                [schema.evidence_node(scope, item), scope.stored(item.memory_id) if is_shown(item) else None]
                for item in edit.evidence
            ],
            revisions=[_revision(before, after, edit)] if edit.changes else [],
            **_memory_rows(scope, edit, edit.positions(before.position)),
            **_link_rows(scope, edit),
        )
        await self._tx.one(_SAVE, all=lists)
        if edit.forgotten:
            await self._tx.one(_DROP_REMOVED, scope=scope.id)


def _advanced(head: Head, given_name: str, edit: Edit) -> Head:
    name, epoch = ("", "") if edit.forgotten else (head.scope.name, head.epoch)
    if edit.memories:
        name, epoch = name or given_name, epoch or secrets.token_hex(8)
    position, memories = head.position + len(edit.changes), head.memories + edit.growth()
    return Head(replace(head.scope, name=name), epoch, position, head.indexed, memories)


def _revision(before: Head, after: Head, edit: Edit) -> list[dict[str, object]]:
    """The scope's new properties, and the entry of the outbox."""
    scope, first = after.scope, before.position + 1
    counts = {"position": after.position, "memories": after.memories, "unindexed": True}
    entry = {"id": schema.positioned(scope, first), "scope": scope.id, "first": first}
    return [{"name": scope.name, "epoch": after.epoch, **counts}, {**entry, "data": Revision.pack(edit.changes)}]


def _memory_rows(scope: Scope, edit: Edit, positions: dict[str, int]) -> dict[str, object]:
    old = {memory.id for memory in edit.replaced}
    nodes = {memory.id: schema.memory_node(scope, memory, positions[memory.id]) for memory in edit.memories}
    return {
        "removed": [
            {"id": scope.stored(id), "change": schema.positioned(scope, positions[id])} for id in edit.removed()
        ],
        "updated": [node for id, node in nodes.items() if id in old],
        "added": [node for id, node in nodes.items() if id not in old],
    }


def _link_rows(scope: Scope, edit: Edit) -> dict[str, object]:
    mentions: dict[str, tuple[str, list[str]]] = {}
    for memory in edit.memories:
        for key, name in {entity_key(name): name for name in memory.entities}.items():
            mentions.setdefault(key, (name, []))[1].append(scope.stored(memory.id))
    lost = {key for memory in edit.replaced for key in memory.entity_keys()} - mentions.keys()
    return {
        "mentions": [[schema.entity_id(scope, key), *row] for key, row in mentions.items()],
        "unmentioned": [schema.entity_id(scope, key) for key in lost],
        "superseded": [stored(scope, (each.id, each.superseded_by)) for each in edit.memories if each.superseded_by],
    }
