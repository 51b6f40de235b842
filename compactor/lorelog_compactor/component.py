"""Starts the compactor."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from lorelog.errors import SetupError
from lorelog_common.component import Environment
from lorelog_common.limits import Limits
from lorelog_common.models import ModelSettings, minilm
from lorelog_common.topics import Handler, TopicName
from lorelog_compactor.extractor import Extractor
from lorelog_compactor.settings import CompactorSettings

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
    settings = env.settings(CompactorSettings)
    if bool(settings.llm_url) != bool(settings.llm_model):
        raise SetupError("--llm-url (LORELOG_LLM_URL) and --llm-model (LORELOG_LLM_MODEL) go together")
    async with AsyncExitStack() as stack:
        handle = await asyncio.to_thread(_handler, env, settings, stack)
        hand_offs = env.topics[TopicName.HAND_OFFS]
        consuming = asyncio.create_task(hand_offs.consume(GROUP, handle, concurrency=settings.compact_concurrency))
        try:
            yield Compactor(consuming)
        finally:
            consuming.cancel()
            await asyncio.wait([consuming])


def _handler(env: Environment, settings: CompactorSettings, stack: AsyncExitStack) -> Handler:
    """Its imports are slow, so it runs in a thread."""
    from lorelog_compactor.extraction import Extraction
    from lorelog_compactor.worker import Worker

    extractor: Extractor
    if settings.llm_url:
        from lorelog_common.openai_api import OpenAIApi
        from lorelog_compactor.llm import LlmExtractor

        api = OpenAIApi(settings.llm_url, settings.llm_api_key, timeout=settings.extract_timeout, clock=env.clock)
        stack.push_async_callback(api.close)
        extractor = LlmExtractor(api, settings.llm_model)
        size, at_once = settings.llm_piece_chars, settings.compact_concurrency
    else:
        from lorelog_compactor.local import LocalExtractor

        extractor = LocalExtractor(minilm(env.settings(ModelSettings)))
        size, at_once = LOCAL_PIECE_CHARS, LOCAL_PIECES_AT_ONCE
    return Worker(env, Extraction(extractor, size, settings.extract_timeout, asyncio.Semaphore(at_once))).handle
