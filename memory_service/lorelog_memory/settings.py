"""Settings of the record."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from lorelog.times import SECOND
from lorelog.v1 import claims_pb2
from lorelog_common.limits import Seconds
from lorelog_common.settings import setting

Retention = Annotated[float, Meta(ge=0, le=1e11)]


@dataclass(frozen=True)
class RetentionSettings:
    semantic_retention: Retention = setting(0.0, "Seconds to keep a fact after it was last said. 0 is for ever.")
    preference_retention: Retention = setting(0.0, "The same for a preference.")
    episodic_retention: Retention = setting(0.0, "The same for an episode.")
    procedural_retention: Retention = setting(0.0, "The same for a skill.")
    memory_sweep_every: Seconds = setting(30.0, "Seconds between deletions of expired memories and values.")

    def said_before(self, now_us: int) -> dict[claims_pb2.MemoryType.ValueType, int]:
        """For each type that has a retention, the time before which a memory is too old."""
        kept = {
            claims_pb2.MEMORY_TYPE_SEMANTIC: self.semantic_retention,
            claims_pb2.MEMORY_TYPE_PREFERENCE: self.preference_retention,
            claims_pb2.MEMORY_TYPE_EPISODIC: self.episodic_retention,
            claims_pb2.MEMORY_TYPE_PROCEDURAL: self.procedural_retention,
        }
        return {kind: now_us - int(seconds * SECOND) for kind, seconds in kept.items() if seconds}


@dataclass(frozen=True)
class Neo4jSettings:
    neo4j: str = setting(
        "", "Neo4j's Bolt URL, as bolt://host:7687, or with +s for TLS. If unset, the embedded record."
    )
    neo4j_user: str = setting("neo4j", "The user for Neo4j.")
    neo4j_password: str = setting("", "The password for Neo4j.", secret=True)
    neo4j_database: str = setting("neo4j", "The database in Neo4j.")
    neo4j_tls_ca: str = setting("", "A PEM file of the authorities to trust for Neo4j. It turns TLS on.")
    neo4j_timeout: Seconds = setting(5.0, "Seconds for which Neo4j may be silent before calls to it fail.")
