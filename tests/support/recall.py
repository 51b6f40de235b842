"""What the tests of the index and of recall share."""

import asyncio
import time
import uuid
import zlib
from contextlib import asynccontextmanager

import numpy as np

from lorelog.errors import UnavailableError
from lorelog.v1 import claims_pb2
from lorelog.v1.topics_pb2 import ExtractedRecord
from lorelog_common import settings
from lorelog_common.clock import wall_clock
from lorelog_memory import intake
from lorelog_memory.index.analysis import terms
from lorelog_memory.index.base import FOREVER, Entry, Mark, Span
from lorelog_memory.recall.finder import Finder, Query
from lorelog_memory.scope import Scope
from lorelog_memory.settings import WeaviateSettings

DAY = 86_400_000_000
NOW = 20_500 * DAY
"""Midnight on 16 February 2026."""


class WordEmbedder:
    """Texts are as alike as their words. It counts its texts, and can be taken down."""

    latin_only = False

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


def claim(text, *, day=0, seq=1, type=claims_pb2.MEMORY_TYPE_SEMANTIC, subject="ana", **more):
    source = claims_pb2.Source(seq=seq, quote=text, said_at_us=NOW + int(day * DAY))
    return claims_pb2.Claim(type=type, text=text, subject=subject, source=source, **more)


async def say(record, scope, *claims, session=None, retract=False):
    """Applies claims, or texts, as one session's. With `retract`, it withdraws all that the session said."""
    session = session or uuid.uuid4().hex
    made = [claim(each, seq=10 * at + 1) if isinstance(each, str) else each for at, each in enumerate(claims)]
    whole = {"first": 1, "last": 10**7}
    hand_off = {"range": {"first": 10**7 + 1, "last": 10**7 + 1}, "retracted": [whole]} if retract else {"range": whole}
    extracted = ExtractedRecord(
        tenant=scope.tenant, user=scope.name, session_id=session, incarnation=session, hand_off=hand_off, claims=made
    )
    await intake.apply(record, extracted)
    return session


def new_user():
    return Scope.of_user("default", uuid.uuid4().hex)


@asynccontextmanager
async def finding(record, index, embedder=None, clock=lambda: NOW):
    """A finder with no upkeep running, so that a test says when each job happens."""
    finder = Finder(record, index, embedder or WordEmbedder(), clock)
    try:
        yield finder
    finally:
        await finder.close()


async def ask(finder, scope, text, budget=500, **more):
    return await finder.recall(Query(text, [scope], budget, **more))


def texts(found):
    return [hit.memory.text for hit in found.hits]
