"""An index follows the record, on either back end."""

import asyncio
import shutil

import pytest

from lorelog.errors import UnavailableError
from lorelog_memory.index import indexer
from lorelog_memory.index.base import Mark, Search
from lorelog_memory.record.sqlite import open_sqlite
from support.recall import WordEmbedder, ask, entry, filled, finding, new_user, say, texts

FACTS = ["Ana plays the oboe", "Ana lives in Graz", "Ana keeps bees"]


async def held(index, scope, term="ana"):
    """How many entries the index itself finds by keyword, and by vector."""
    hits = await index.search(scope.id, Search([term], WordEmbedder().vector(term)))
    return len(hits.keyword), len(hits.vector)


async def test_a_memory_is_in_the_index_once_sync_returns(record, index):
    ana = new_user()
    async with finding(record, index) as finder:
        await say(record, ana, *FACTS)
        await finder.sync(ana)
        assert await held(index, ana) == (3, 3)


async def test_recall_catches_up_with_a_write_that_no_one_indexed(record, index):
    ana = new_user()
    async with finding(record, index) as finder:
        await say(record, ana, *FACTS)
        found = await ask(finder, ana, "bees")
        assert (texts(found)[0], found.partial) == ("Ana keeps bees", False)


async def test_the_outbox_is_applied_and_acknowledged(record, index):
    ana = new_user()
    await say(record, ana, *FACTS)
    async with finding(record, index) as finder:
        await finder.upkeep.apply_outbox()
    assert await held(index, ana) == (3, 3)
    assert await record.unindexed(10) == []


async def test_without_a_model_keywords_work_and_vectors_catch_up(record, index):
    ana, embedder = new_user(), WordEmbedder()
    embedder.down = True
    async with finding(record, index, embedder) as finder:
        await say(record, ana, *FACTS)
        await finder.sync(ana)
        found = await ask(finder, ana, "oboe")
        assert (texts(found)[0], found.partial) == ("Ana plays the oboe", True)
        with pytest.raises(UnavailableError):
            await finder.upkeep.add_vectors()
        assert await held(index, ana) == (3, 0)
        embedder.down = False
        await finder.upkeep.add_vectors()
        assert await held(index, ana) == (3, 3)
        assert not (await ask(finder, ana, "oboe")).partial


async def test_a_process_that_only_recalls_adds_the_vectors_that_an_earlier_one_could_not(record, index):
    ana, broken = new_user(), WordEmbedder()
    broken.down = True
    await say(record, ana, *FACTS)
    async with finding(record, index, broken) as finder:
        await finder.sync(ana)
    async with finding(record, index) as finder:
        assert not (await ask(finder, ana, "oboe")).partial
    assert await held(index, ana) == (3, 3)


async def test_a_long_backlog_gets_keywords_first_and_embedding_resumes_after_a_restart(record, index, monkeypatch):
    monkeypatch.setattr(indexer, "_EMBEDDED_AT_ONCE", 10)
    ana, embedder = new_user(), WordEmbedder()
    await say(record, ana, *(f"Ana owns item{number}" for number in range(90)))
    async with finding(record, index, embedder) as finder:
        await finder.sync(ana)
        assert await held(index, ana) == (90, 0)
        await finder._indexer.embed_more(ana)
    async with finding(record, index, embedder) as finder:
        await finder.upkeep.compare()
        await finder.upkeep.add_vectors()
    assert await held(index, ana) == (90, 90)
    assert len(embedder.embedded) == 90


async def test_what_is_withdrawn_leaves_the_index(record, index):
    ana = new_user()
    async with finding(record, index) as finder:
        session = await say(record, ana, "Ana has locker QX7731")
        await say(record, ana, "Ana plays the oboe")
        await finder.sync(ana)
        await say(record, ana, session=session, retract=True)
        await finder.erase(ana)
        assert await held(index, ana, "qx7731") == (0, 1)


async def test_a_comparison_mends_what_is_missing_or_behind_and_drops_strangers(record, index):
    ana, ben = new_user(), new_user()
    async with finding(record, index) as finder:
        for user in (ana, ben):
            await say(record, user, *FACTS)
        await finder.upkeep.apply_outbox()
    await index.drop(ana.id)
    latest = await record.changes(ben, 1, 10)
    await index.apply(ben.id, (), [memory.id for memory in latest.memories], Mark(latest.head.epoch, 1, 1))
    stranger = await filled(index, entry("a", "oboe"))
    async with finding(record, index) as finder:
        await finder.upkeep.compare()
    assert await held(index, ana) == await held(index, ben) == (3, 3)
    assert stranger not in await index.marks()


async def test_an_index_that_is_ahead_of_a_restored_record_starts_again(index, tmp_path):
    ana, live, backup = new_user(), tmp_path / "live.db", tmp_path / "backup.db"
    async with open_sqlite(live) as record:
        await say(record, ana, FACTS[0])
    shutil.copy(live, backup)
    async with open_sqlite(live) as record, finding(record, index) as finder:
        await say(record, ana, *FACTS[1:])
        await finder.sync(ana)
    async with open_sqlite(backup) as record, finding(record, index) as finder:
        assert texts(await ask(finder, ana, "bees")) == [FACTS[0]]
        assert await held(index, ana) == (1, 1)


async def test_a_slow_replica_does_not_leave_its_older_state_behind(record, index):
    ana, embedding, go_on = new_user(), asyncio.Event(), asyncio.Event()

    class Slow(WordEmbedder):
        async def embed(self, texts):
            embedding.set()
            await go_on.wait()
            return await super().embed(texts)

    session = await say(record, ana, "Ana has locker QX7731")
    async with finding(record, index, Slow()) as slow, finding(record, index) as quick:
        late = asyncio.create_task(slow.sync(ana))
        await embedding.wait()
        await say(record, ana, session=session, retract=True)
        await quick.erase(ana)
        go_on.set()
        await late
        await slow.sync(ana)
    assert await held(index, ana, "qx7731") == (0, 0)


async def test_reindex_builds_everything_again_and_reports_progress(record, index):
    ana, ben, embedder = new_user(), new_user(), WordEmbedder()
    async with finding(record, index, embedder) as finder:
        for user in (ana, ben):
            await say(record, user, *FACTS)
            await finder.sync(user)
        await index.apply(ana.id, [entry("junk", "ana")], (), await index.mark(ana.id))
        assert [step async for step in finder.reindex([ana, ben])] == [(0, 6), (3, 6), (6, 6)]
        assert await held(index, ana) == (3, 3)
        embedder.down = True
        with pytest.raises(UnavailableError):
            await anext(finder.reindex([ana]))
        assert await held(index, ana) == (3, 3)
