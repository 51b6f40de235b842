"""What only the embedded topics promise."""

import asyncio
import random

from lorelog_common.topics import Record, TopicName, open_topics, sqlite


async def test_erasing_leaves_no_bytes_even_of_consumed_records(tmp_path):
    async def done(record):
        pass

    rng = random.Random(1)
    records = [Record("key", rng.choice([b"forget-me ", b"keep-me "]) * rng.randint(1, 1500)) for _ in range(400)]
    async with open_topics(tmp_path, {}) as topics:
        queue = topics[TopicName.EXTRACTED]
        await queue.publish(records)
        await queue.drain("memory", done)
        await queue.publish(records)
        assert await queue.erase(lambda record: b"forget-me" in record.value) == 0
        on_disk = b"".join(path.read_bytes() for path in tmp_path.glob("topics.db*"))
        assert b"forget-me" not in on_disk
        assert [r.value async for r in queue.read()] == [r.value for r in records if b"keep-me" in r.value]


async def test_a_consumer_in_the_same_process_needs_no_poll(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "POLL_SECONDS", 3600)
    handled = asyncio.Queue()
    async with open_topics(tmp_path, {}) as topics, asyncio.timeout(60):
        consumer = asyncio.create_task(topics[TopicName.HAND_OFFS].consume("compactor", handled.put))
        for value in (b"1", b"2", b"3"):
            await topics[TopicName.HAND_OFFS].publish([Record("key", value)])
            assert (await handled.get()).value == value
        consumer.cancel()
        await asyncio.wait([consumer])


async def test_changes_that_nobody_consumes_are_bounded_by_age_and_number(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "MOST_CHANGES", 3)
    now = 0
    async with open_topics(tmp_path, {"changes_retention": 10}, lambda: now) as topics:
        changes = topics[TopicName.CHANGES]
        await topics[TopicName.DEAD_LETTERS].publish([Record("key", b"dead")])
        await changes.publish([Record("key", b"old")])
        now = 11_000_000
        await changes.publish([Record("key", b"new")])
        assert [record.value async for record in changes.read()] == [b"new"]
        await changes.publish([Record("key", b"%d" % n) for n in range(5)])
        assert [record.value async for record in changes.read()] == [b"2", b"3", b"4"]
        assert [record.value async for record in topics[TopicName.DEAD_LETTERS].read()] == [b"dead"]


async def test_a_hand_off_that_is_sent_again_waits_only_once(tmp_path):
    async with open_topics(tmp_path, {}) as topics:
        for _ in range(3):
            await topics[TopicName.HAND_OFFS].publish([Record("key", b"first"), Record("key", b"second")])
        assert await topics[TopicName.HAND_OFFS].lag("compactor") == {"compactor": 2}
