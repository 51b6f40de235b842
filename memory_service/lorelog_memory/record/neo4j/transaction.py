"""One write to the graph."""

import secrets
from collections.abc import Collection

from lorelog.v1.claims_pb2 import Evidence, Mark
from lorelog_memory.memory import Memory, entity_key, unpack
from lorelog_memory.record.base import Edit, Head, Revision
from lorelog_memory.record.neo4j import schema
from lorelog_memory.record.neo4j.connection import Connection, Statements
from lorelog_memory.record.neo4j.schema import AFTER_ALL, HEAD
from lorelog_memory.rules.evidence import is_shown
from lorelog_memory.scope import Scope

_LOCK = """
MERGE (s:Scope {id: $id})
ON CREATE SET s += {tenant: $tenant, ref: $ref, name: '', epoch: '', position: 0, indexed: 0, memories: 0}
SET s.locked = true REMOVE s.locked"""

_UNDER = """
UNWIND $prefixes AS prefix MATCH (n:%(label)s) USING INDEX n:%(label)s(id) WHERE n.id STARTS WITH prefix
RETURN collect(n.data)"""

_PUT_SESSIONS = "UNWIND $rows AS row MERGE (n:Session {id: row.id}) SET n = row"

_UNLINK_MEMORIES = """
UNWIND $ids AS id MATCH (:Memory {id: id})-[link:MENTIONS|SUPERSEDED_BY]->() DELETE link"""

_REMOVE_MEMORIES = """
UNWIND $rows AS row MATCH (m:Memory {id: row.id}) DETACH DELETE m CREATE (r:Removed) SET r = row"""

_UPDATE_MEMORIES = "UNWIND $rows AS row MATCH (m:Memory {id: row.id}) SET m = row"

_ADD_MEMORIES = """
MATCH (s:Scope {id: $scope}) UNWIND $rows AS row CREATE (s)-[:HOLDS]->(m:Memory) SET m = row
WITH row MATCH (r:Removed {id: row.id}) DELETE r"""

_MENTION = """
UNWIND $rows AS row MERGE (e:Entity {id: row[0]}) SET e.name = row[1]
WITH e, row UNWIND row[2] AS id MATCH (m:Memory {id: id}) CREATE (m)-[:MENTIONS]->(e)"""

_DROP_ENTITIES = """
UNWIND $ids AS id MATCH (e:Entity {id: id}) WHERE NOT EXISTS { (e)<-[:MENTIONS]-() } DELETE e"""

_SUPERSEDE = """
UNWIND $ids AS id MATCH (old:Memory {id: id}) MATCH (new:Memory {id: old.successor})
CREATE (old)-[:SUPERSEDED_BY]->(new)"""

_DROP_EVIDENCE = "UNWIND $ids AS id MATCH (e:Evidence {id: id}) DETACH DELETE e"

_ADD_EVIDENCE = """
UNWIND $rows AS row CREATE (e:Evidence) SET e = row[0]
WITH e, row MATCH (m:Memory {id: row[1]}) CREATE (e)-[:SUPPORTS]->(m)
WITH e MATCH (s:Session {id: e.origin}) CREATE (e)-[:SAID_IN]->(s)"""

_ADVANCE = """
MATCH (s:Scope {id: $scope})
SET s.position = s.position + $changes, s.memories = s.memories + $growth, s.unindexed = true,
    s.name = $name, s.epoch = $epoch
CREATE (:Revision {id: $id, scope: $scope, first: $first, data: $data})"""

_DROP_REMOVED = """
MATCH (r:Removed) USING INDEX r:Removed(id) WHERE r.id STARTS WITH $scope DELETE r"""


async def read_head(source: Connection | Statements, scope: Scope) -> Head:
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

    async def lock(self, scope: Scope) -> None:
        await self._tx.one(_LOCK, id=scope.id, tenant=scope.tenant, ref=scope.ref)

    async def head(self, scope: Scope) -> Head:
        return await read_head(self._tx, scope)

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

    async def _each(self, cypher: str, scope: Scope, **lists: Collection[object]) -> None:
        if any(lists.values()):
            await self._tx.one(cypher, scope=scope.id, **{name: list(items) for name, items in lists.items()})

    async def save(self, scope: Scope, edit: Edit) -> None:
        await self._each(_PUT_SESSIONS, scope, rows=[schema.session_node(scope, mark) for mark in edit.marks])
        if edit.changes:
            head = await self.head(scope)
            await self._save_memories(scope, edit, edit.positions(head.position))
            await self._link_memories(scope, edit)
            await self._advance(scope, edit, head)
        gone = [*edit.dropped_evidence, *(item.id for item in edit.evidence)]
        await self._each(_DROP_EVIDENCE, scope, ids=stored(scope, gone))
        rows = [
            [schema.evidence_node(scope, item), scope.stored(item.memory_id) if is_shown(item) else None]
            for item in edit.evidence
        ]
        await self._each(_ADD_EVIDENCE, scope, rows=rows)

    async def _save_memories(self, scope: Scope, edit: Edit, positions: dict[str, int]) -> None:
        old = {memory.id for memory in edit.replaced}
        nodes = {memory.id: schema.memory_node(scope, memory, positions[memory.id]) for memory in edit.memories}
        removed = [{"id": scope.stored(id), "change": schema.positioned(scope, positions[id])} for id in edit.removed()]
        await self._each(_UNLINK_MEMORIES, scope, ids=stored(scope, old & nodes.keys()))
        await self._each(_REMOVE_MEMORIES, scope, rows=removed)
        await self._each(_UPDATE_MEMORIES, scope, rows=[node for id, node in nodes.items() if id in old])
        await self._each(_ADD_MEMORIES, scope, rows=[node for id, node in nodes.items() if id not in old])

    async def _link_memories(self, scope: Scope, edit: Edit) -> None:
        mentions: dict[str, tuple[str, list[str]]] = {}
        for memory in edit.memories:
            for key, name in {entity_key(name): name for name in memory.entities}.items():
                mentions.setdefault(key, (name, []))[1].append(scope.stored(memory.id))
        lost = {key for memory in edit.replaced for key in memory.entity_keys()} - mentions.keys()
        superseded = [memory.id for memory in edit.memories if memory.superseded_by]
        await self._each(_MENTION, scope, rows=[[schema.entity_id(scope, key), *row] for key, row in mentions.items()])
        await self._each(_DROP_ENTITIES, scope, ids=[schema.entity_id(scope, key) for key in lost])
        await self._each(_SUPERSEDE, scope, ids=stored(scope, superseded))

    async def _advance(self, scope: Scope, edit: Edit, head: Head) -> None:
        name, epoch = head.scope.name, head.epoch
        if edit.forgotten:
            name = epoch = ""
            await self._tx.one(_DROP_REMOVED, scope=scope.id)
        elif edit.memories:
            name, epoch = name or scope.name, epoch or secrets.token_hex(8)
        await self._tx.one(
            _ADVANCE,
            scope=scope.id,
            changes=len(edit.changes),
            growth=edit.growth(),
            name=name,
            epoch=epoch,
            id=schema.positioned(scope, head.position + 1),
            first=head.position + 1,
            data=Revision.pack(edit.changes),
        )
