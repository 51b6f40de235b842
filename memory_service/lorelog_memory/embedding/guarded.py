"""Going on without vectors while the model is down."""

import asyncio
from collections.abc import Sequence

from lorelog.errors import UnavailableError
from lorelog_common.logs import get_logger
from lorelog_memory.embedding.base import Embedder, Vector

log = get_logger(__name__)


class GuardedEmbedder:
    """After one failure, callers who can do without are not kept waiting until a call to `embed` has worked again."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self.down = False

    async def embed(self, texts: Sequence[str]) -> list[Vector | None]:
        if not texts:
            return []
        try:
            vectors = await self._embedder.embed(texts)
        except UnavailableError as error:
            self._fail(str(error))
            raise
        self.down = False
        return vectors

    async def try_embed(self, texts: Sequence[str], patience: float) -> list[Vector | None] | None:
        if self.down:
            return None
        try:
            async with asyncio.timeout(patience):
                return await self.embed(texts)
        except TimeoutError:
            self._fail(f"the embedder gave no answer within {patience:g} s")
        except UnavailableError:
            pass
        return None

    async def check(self) -> None:
        await self.embed(["hello"])

    def _fail(self, reason: str) -> None:
        if not self.down:
            log.warning("recall goes by keyword until vectors are back", reason=reason)
        self.down = True
