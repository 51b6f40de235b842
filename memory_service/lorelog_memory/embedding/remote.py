"""An embedder on any OpenAI-compatible endpoint."""

from collections.abc import Sequence

import numpy as np

from lorelog.errors import UnavailableError
from lorelog_common.openai_api import ModelError, OpenAIApi
from lorelog_memory.embedding.base import Vector

_TEXTS_PER_CALL = 32
_MAX_CHARACTERS = 2000
"""About 500 tokens, which is all that many embedding models take."""


class RemoteEmbedder:
    latin_only = False

    def __init__(self, api: OpenAIApi, model: str) -> None:
        self._api, self._model = api, model
        self.model_id = f"openai-compatible/{model}"

    async def embed(self, texts: Sequence[str]) -> list[Vector | None]:
        cut = [text[:_MAX_CHARACTERS].strip() or "." for text in texts]
        vectors: list[Vector | None] = []
        for start in range(0, len(cut), _TEXTS_PER_CALL):
            batch = cut[start : start + _TEXTS_PER_CALL]
            try:
                vectors += await self._ask(batch)
            except ModelError:
                await self._check_that_plain_text_works()
                vectors += [await self._ask_alone(text) for text in batch]
        return vectors

    async def close(self) -> None:
        await self._api.close()

    async def _ask(self, texts: Sequence[str]) -> list[Vector]:
        vectors = [np.asarray(row, np.float32) for row in await self._api.embed(self._model, texts)]
        lengths = [np.linalg.norm(vector) for vector in vectors]
        if not all(0 < length < np.inf for length in lengths) or len({len(vector) for vector in vectors}) > 1:
            raise ModelError("the model endpoint gave vectors that are empty or of unequal size")
        return [vector / length for vector, length in zip(vectors, lengths, strict=True)]

    async def _ask_alone(self, text: str) -> Vector | None:
        try:
            return (await self._ask([text]))[0]
        except ModelError:
            return None

    async def _check_that_plain_text_works(self) -> None:
        """An endpoint that refuses everything is an outage, or else every memory would go without a vector for good."""
        try:
            await self._ask(["hello"])
        except ModelError as error:
            raise UnavailableError(f"{error}: check --embedding-model (LORELOG_EMBEDDING_MODEL)") from None
