"""Makes a finder from the settings: its embedder, its index and its work in the background."""

import asyncio
import importlib
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from lorelog.errors import SetupError
from lorelog_common.component import Environment
from lorelog_common.limits import MIB
from lorelog_common.models import ModelSettings
from lorelog_common.tasks import in_background
from lorelog_memory.embedding.base import Embedder
from lorelog_memory.embedding.local import LocalEmbedder
from lorelog_memory.index.base import MemoryIndex
from lorelog_memory.index.embedded import EmbeddedIndex, delete_files
from lorelog_memory.recall.finder import Finder, flavour
from lorelog_memory.record.base import MemoryRecord
from lorelog_memory.settings import EmbeddingSettings, IndexSettings, WeaviateSettings

_CACHED_FOR = 600.0


@asynccontextmanager
async def open_finder(env: Environment, record: MemoryRecord) -> AsyncIterator[Finder]:
    async with AsyncExitStack() as stack:
        embedder = _embedder(env)
        stack.push_async_callback(embedder.close)
        index = await _index(env, flavour(embedder), stack)
        finder = Finder(record, index, embedder, env.clock)
        stack.push_async_callback(finder.close)
        check_every = env.settings(IndexSettings).index_check_every
        async with finder.upkeep.running(check_every), in_background(lambda: _clear_caches(finder)):
            yield finder


async def _clear_caches(finder: Finder) -> None:
    """A replica is not told of a `forget` that another one served."""
    while True:
        await asyncio.sleep(_CACHED_FOR)
        finder.clear_caches()


def _embedder(env: Environment) -> Embedder:
    settings = env.settings(EmbeddingSettings)
    if bool(settings.embedding_url) != bool(settings.embedding_model):
        raise SetupError("set both --embedding-url and --embedding-model, or neither")
    if not settings.embedding_url:
        return LocalEmbedder(env.settings(ModelSettings))
    from lorelog_common.openai_api import OpenAIApi
    from lorelog_memory.embedding.remote import RemoteEmbedder

    api = OpenAIApi(settings.embedding_url, settings.embedding_api_key, timeout=30)
    return RemoteEmbedder(api, settings.embedding_model)


async def _index(env: Environment, built_with: str, stack: AsyncExitStack) -> MemoryIndex:
    settings = env.settings(WeaviateSettings)
    if not settings.weaviate:
        cache_bytes = env.settings(IndexSettings).index_cache_mib * MIB
        embedded = await asyncio.to_thread(EmbeddedIndex, env.folder, built_with, cache_bytes)
        stack.push_async_callback(embedded.close)
        return embedded
    try:
        await asyncio.to_thread(importlib.import_module, "weaviate")  # It takes a second.
        from lorelog_memory.index.weaviate.index import WeaviateIndex
    except ModuleNotFoundError as error:
        raise SetupError(f"--weaviate needs {error.name}: install lorelog's `cluster` extra") from None
    weaviate = WeaviateIndex(settings, built_with, env.clock)
    stack.push_async_callback(weaviate.close)
    await weaviate.start()
    # An embedded index from before would keep what is forgotten from now on.
    delete_files(env.folder)
    return weaviate
