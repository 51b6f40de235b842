"""The memory service's settings."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from lorelog.times import SECOND
from lorelog.v1 import claims_pb2
from lorelog_common.limits import Count, Seconds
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


@dataclass(frozen=True)
class EmbeddingSettings:
    embedding_url: str = setting(
        "", "An OpenAI-compatible endpoint to embed with, as https://host/v1. If unset, the CPU."
    )
    embedding_model: str = setting("", "The model at that endpoint. Changing it embeds every memory again.")
    embedding_api_key: str = setting("", "The key for that endpoint.", secret=True)


@dataclass(frozen=True)
class IndexSettings:
    index_cache_mib: Count = setting(512, "How much of the embedded index is held in memory, in MiB.")
    index_check_every: Seconds = setting(30.0, "Seconds between comparisons of the whole index with the record.")


@dataclass(frozen=True)
class WeaviateSettings:
    weaviate: str = setting(
        "", "Weaviate's HTTP URL, as http://host:8080 or https://host. If unset, the embedded index."
    )
    weaviate_grpc: str = setting("", "Weaviate's gRPC address, as host:50051. If unset, the URL's host at port 50051.")
    weaviate_api_key: str = setting("", "The API key for Weaviate.", secret=True)
    weaviate_tls_ca: str = setting(
        "", "A PEM file of the authorities to trust for an https Weaviate, over HTTP and gRPC."
    )
    weaviate_prefix: str = setting("Lorelog", "Begins each collection's name. Each record needs a prefix of its own.")
    weaviate_idle_after: Seconds = setting(300.0, "Seconds without use after which a user leaves Weaviate's memory.")
    weaviate_max_active: Count = setting(500, "How many users each replica keeps in Weaviate's memory at most.")
    weaviate_timeout: Seconds = setting(3.0, "Seconds to wait for a search before recall answers from the record.")
