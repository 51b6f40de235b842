"""What the tests of the index and of recall share."""

import asyncio
import time
import uuid
import zlib
from contextlib import asynccontextmanager

import numpy as np

from lorelog.errors import UnavailableError
from lorelog_common import settings
from lorelog_common.clock import wall_clock
from lorelog_memory.index.analysis import terms
from lorelog_memory.index.base import FOREVER, Entry, Mark, Span
from lorelog_memory.recall.settings import WeaviateSettings

DAY = 86_400_000_000


class WordEmbedder:
    """Texts are as alike as their words. It counts its texts, and can be taken down."""

    def __init__(self, model_id="words", dimensions=64):
        self.model_id, self.dimensions, self.down, self.embedded = model_id, dimensions, False, []

    def vector(self, text):
        seeds = [zlib.crc32(f"{self.model_id} {term}".encode()) for term in terms(text)] or [0]
        total = sum(np.random.default_rng(seed).normal(size=self.dimensions) for seed in seeds)
        return (total / np.linalg.norm(total)).astype(np.float32)

    async def embed(self, texts):
        if self.down:
            raise UnavailableError("the model is down")
        self.embedded += texts
        return [self.vector(text) for text in texts]

    async def close(self):
        pass


vector = WordEmbedder().vector


def entry(name, text, *, type=1, current=(0, FOREVER), day=0, happened=None, embedded=True):
    span = Span(*(at * DAY for at in happened)) if happened else Span(day * DAY, day * DAY + 1)
    return Entry(name, terms(text), vector(text) if embedded else None, type, Span(*current), day * DAY, span)


async def filled(index, *entries):
    """A new scope that holds these entries."""
    scope = uuid.uuid4().hex
    await index.create(scope, "epoch")
    await index.apply(scope, entries, (), Mark("epoch", len(entries), len(entries)))
    return scope


@asynccontextmanager
async def open_weaviate(flags, flavour="test", clock=wall_clock, **more):
    from lorelog_memory.index.weaviate.index import WeaviateIndex

    patient = {"weaviate_timeout": 20, "weaviate_prefix": f"T{uuid.uuid4().hex[:8]}"}
    index = WeaviateIndex(settings.load(WeaviateSettings, flags | patient | more), flavour, clock)
    try:
        await index.start()
        yield index
    finally:
        await index.close()


async def eventually(check, seconds=60):
    """Waits until the coroutine function `check` gives something true, through any outage."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if result := await check():
                return result
        except UnavailableError:
            pass
        assert time.monotonic() < deadline, "it did not come true in time"
        await asyncio.sleep(0.05)


def files_holding(folder, needle):
    found = []
    for path in folder.rglob("*"):
        try:
            if path.is_file() and needle in path.read_bytes():
                found.append(path)
        except FileNotFoundError:
            pass
    return found
