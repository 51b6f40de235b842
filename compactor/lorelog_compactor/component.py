"""Starts the compactor."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from lorelog.errors import SetupError
from lorelog_common.component import Environment
from lorelog_common.limits import Limits
from lorelog_common.models import ModelSettings, minilm
from lorelog_common.topics import TopicName
from lorelog_compactor.settings import CompactorSettings

if TYPE_CHECKING:
    from lorelog_compactor.extractor import Extractor

SETTINGS: tuple[type, ...] = (CompactorSettings, ModelSettings, Limits)

GROUP = "compactor"
LOCAL_PIECE_CHARS = 20_000
LOCAL_PIECES_AT_ONCE = 3


@dataclass(frozen=True)
class Compactor:
    consuming: asyncio.Task[None]

    def ready(self) -> bool:
        return not self.consuming.done()


@asynccontextmanager
async def run(env: Environment) -> AsyncIterator[Compactor]:
    from lorelog_compactor.extraction import Extraction
    from lorelog_compactor.worker import Worker

    settings = env.settings(CompactorSettings)
    async with AsyncExitStack() as stack:
        size = settings.llm_piece_chars if settings.llm_url else LOCAL_PIECE_CHARS
        places = asyncio.Semaphore(settings.compact_concurrency if settings.llm_url else LOCAL_PIECES_AT_ONCE)
        worker = Worker(env, Extraction(_extractor(env, settings, stack), size, settings.extract_timeout, places))
        hand_offs = env.topics[TopicName.HAND_OFFS]
        consuming = asyncio.create_task(
            hand_offs.consume(GROUP, worker.handle, concurrency=settings.compact_concurrency)
        )
        try:
            yield Compactor(consuming)
        finally:
            consuming.cancel()
            await asyncio.wait([consuming])


def _extractor(env: Environment, settings: CompactorSettings, stack: AsyncExitStack) -> "Extractor":
    if bool(settings.llm_url) != bool(settings.llm_model):
        raise SetupError("--llm-url (LORELOG_LLM_URL) and --llm-model (LORELOG_LLM_MODEL) go together")
    if not settings.llm_url:
        from lorelog_compactor.local import LocalExtractor

        return LocalExtractor(minilm(env.settings(ModelSettings)))

    from lorelog_common.openai_api import OpenAIApi
    from lorelog_compactor.llm import LlmExtractor

    api = OpenAIApi(settings.llm_url, settings.llm_api_key, timeout=settings.extract_timeout, clock=env.clock)
    stack.push_async_callback(api.close)
    return LlmExtractor(api, settings.llm_model)
