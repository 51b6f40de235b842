"""What the memory service holds in its own memory is bounded, and goes with a forgotten user."""

import gc

import numpy as np
import pytest

from lorelog.errors import UnavailableError
from lorelog_memory import caches
from lorelog_memory.index.base import Search
from lorelog_memory.index.embedded import EmbeddedIndex
from lorelog_memory.store import ranking


def cached(needle):
    """The keys of any dictionary in this process that hold the text."""
    gc.collect()
    keys = (key for held in gc.get_objects() if issubclass(type(held), dict) for key in list(dict.keys(held)))
    return [key for key in keys if isinstance(key, str | tuple) and needle in repr(key).lower()]


async def test_a_forgotten_users_words_leave_every_cache(embedded):
    session = await embedded.client.session("told", user="ana")
    for text in ("I live in Quorvath.", "I have been to Quorvath 3 times."):
        await session.append({"role": "user", "name": "Quorvana", "content": text})
    await session.complete(wait=True)
    assert "Quorvath" in (await embedded.client.recall("Where does Quorvana live?", user="ana")).text
    assert cached("quorva")
    await embedded.client.forget(user="ana")
    assert cached("quorva") == []
    assert not embedded.service.parts.finder._speakers


def test_a_cache_is_bounded_by_the_length_of_its_texts():
    worked_out = []
    length = caches.by_text(lambda text: worked_out.append(text[0]) or len(text))
    for letter in "aabacda":
        assert length(letter * (caches.CHARACTERS // 3)) == caches.CHARACTERS // 3
    assert worked_out == list("abcda")


async def test_the_stores_vectors_are_bounded_even_if_no_search_gets_to_its_end(monkeypatch):
    async def embed(texts):
        if 1 < len(texts) < 32:
            raise UnavailableError("the model is down")
        return np.ones((len(texts), 256), np.float32)

    monkeypatch.setattr(ranking, "_KEPT_BYTES", 50 * 1024)
    vectors = ranking.Vectors(embed)
    for search in range(5):
        await vectors.scores("note", [f"note {search} {n}" for n in range(40)])
    assert len(vectors._kept) == 50


@pytest.fixture
async def index(tmp_path):
    opened = EmbeddedIndex(tmp_path, "test", 1 << 26)
    yield opened
    await opened.close()


async def test_asking_about_a_user_without_memories_leaves_nothing_behind(index):
    await index.search("nobody-quixl", Search(["seat"]))
    assert cached("nobody-quixl") == []
