"""The graph's constraints, indexes and format version, and the properties of its nodes.

Every indexed string begins with the tenant's and the scope's hashes, so no look-up or range can leave its scope.
"""

from typing import Any

from lorelog.errors import SetupError
from lorelog.memories import type_name
from lorelog.v1.claims_pb2 import Evidence, EvidenceKind, Mark
from lorelog_memory.memory import Memory, pack, time_order
from lorelog_memory.record.base import Shelf
from lorelog_memory.record.neo4j.connection import Connection
from lorelog_memory.scope import Scope, digest

FORMAT = 1

_UNIQUE = ("Lorelog", "Scope", "Session", "Evidence", "Memory", "Entity", "Removed", "Revision", "Value")
_INDEXED = {
    "Scope": ["unindexed"],
    "Session": ["family"],
    "Evidence": ["origin"],
    "Memory": [*Shelf, "change", "place, seq", "successor", "expires_us", "age"],
    "Removed": ["change"],
    "Value": ["owned", "expires_us"],
}

HEAD = "[s.tenant, s.ref, s.name, s.epoch, s.position, s.indexed, s.memories]"


async def prepare(connection: Connection) -> None:
    """Replicas that start together may all run this: each statement can be repeated, and the version comes last."""
    found = await connection.one("MATCH (n:Lorelog {id: 'format'}) RETURN n.version")
    if found is not None and found > FORMAT:
        raise SetupError(f"the graph in Neo4j has format {found}, and this release reads up to {FORMAT}: upgrade")
    if found == FORMAT:
        return
    for label in _UNIQUE:
        name = f"lorelog_{label.lower()}_id"
        await connection.one(f"CREATE CONSTRAINT {name} IF NOT EXISTS FOR (n:{label}) REQUIRE n.id IS UNIQUE")
    for label, indexes in _INDEXED.items():
        for index in indexes:
            names = index.split(", ")
            name, properties = f"lorelog_{label.lower()}_{names[0]}", ", ".join(f"n.{each}" for each in names)
            await connection.one(f"CREATE INDEX {name} IF NOT EXISTS FOR (n:{label}) ON ({properties})")
    await connection.one("CALL db.awaitIndexes(100)")
    await connection.one("MERGE (n:Lorelog {id: 'format'}) SET n.version = $version", version=FORMAT)


def positioned(scope: Scope, position: int) -> str:
    return f"{scope.id}-{position:016x}"


def entity_id(scope: Scope, key: str) -> str:
    return f"{scope.id}-{key}"


def age(kind: int, said_us: int) -> str:
    return f"{kind}-{time_order(said_us)}"


def _given(**properties: Any) -> dict[str, Any]:
    return {name: value for name, value in properties.items() if value not in (None, "")}


def memory_node(scope: Scope, memory: Memory, position: int) -> dict[str, Any]:
    """`data` is what the service reads. The rest is for indexes, and for people."""
    said, latest = f"{scope.id}-{memory.order}", memory.latest
    return _given(
        id=scope.stored(memory.id),
        data=pack(memory),
        type=type_name(memory.type),
        text=memory.text,
        subject=memory.subject,
        attribute=memory.attribute,
        value=memory.value,
        skill=memory.skill and memory.skill.name,
        current=memory.current,
        pinned=memory.pinned,
        mentions=memory.mentions,
        said_at_us=memory.said_us,
        expires_us=memory.expires_us or None,
        said=said,
        permanent=said if memory.permanent else None,
        standing=said if memory.standing else None,
        profile=said if memory.in_profile else None,
        change=positioned(scope, position),
        place=latest.incarnation and f"{scope.id}-{digest(16, latest.incarnation)}",
        seq=latest.seq,
        successor=memory.superseded_by and scope.stored(memory.superseded_by),
        age=None if memory.pinned else age(memory.type, memory.said_us),
    )


def evidence_node(scope: Scope, item: Evidence) -> dict[str, Any]:
    claim = item.claim
    return _given(
        id=scope.stored(item.id),
        data=item.SerializeToString(),
        kind=EvidenceKind.Name(item.kind).removeprefix("EVIDENCE_KIND_").lower(),
        origin=item.origin and scope.stored(item.origin),
        text=claim.text,
        quote=claim.source.quote,
        session_id=claim.source.session_id,
        seq=claim.source.seq or None,
        said_at_us=claim.source.said_at_us or None,
    )


def session_node(scope: Scope, mark: Mark) -> dict[str, Any]:
    return _given(
        id=scope.stored(mark.origin),
        data=mark.SerializeToString(),
        family=scope.stored(mark.family),
        erased=mark.erased,
    )
