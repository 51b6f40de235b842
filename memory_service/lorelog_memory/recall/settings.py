"""Settings of the embedder and the index."""

from dataclasses import dataclass

from lorelog_common.limits import Count, Seconds
from lorelog_common.models import ModelSettings
from lorelog_common.settings import setting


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


SETTINGS = (ModelSettings, EmbeddingSettings, IndexSettings, WeaviateSettings)
