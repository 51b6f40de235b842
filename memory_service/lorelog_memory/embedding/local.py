"""The default embedder, on this machine's CPU."""

import asyncio
from collections.abc import Sequence

from lorelog.workers import Workers
from lorelog_common.models import ModelSettings, minilm
from lorelog_memory.embedding.base import Vector

_TEXTS_PER_TURN = 16


class LocalEmbedder:
    model_id = "all-MiniLM-L6-v2/int8"
    latin_only = True

    def __init__(self, settings: ModelSettings) -> None:
        self._model = minilm(settings)
        # A query is one text. It has threads of its own, so that it never waits behind indexing or extraction.
        self._queries = Workers(4, "lorelog-query")

    async def embed(self, texts: Sequence[str]) -> list[Vector | None]:
        if len(texts) == 1:
            return [*await asyncio.wrap_future(self._queries.submit(self._model.embed, texts))]
        vectors: list[Vector | None] = []
        # A thread cannot be cancelled, so each gets little to do, and a stop is quick.
        for start in range(0, len(texts), _TEXTS_PER_TURN):
            vectors.extend(await asyncio.to_thread(self._model.embed, texts[start : start + _TEXTS_PER_TURN]))
        return vectors

    async def close(self) -> None:
        self._queries.shutdown(wait=False)
