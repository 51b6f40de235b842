"""What every implementation of `Topic` does."""

import asyncio
import os
from contextlib import aclosing, asynccontextmanager

import pytest

from lorelog.errors import LimitError, SetupError
from lorelog_common.topics import Record, TopicName, open_topics
from support.backends import new_prefix
from support.deployments import until

QUEUE, CHANGES, DEAD = TopicName.HAND_OFFS, TopicName.CHANGES, TopicName.DEAD_LETTERS


@pytest.fixture(params=["sqlite", "kafka"])
def connect(request, tmp_path):
    """Each call opens the same topics again, as another process would."""
    flags = {"max_call_bytes": 1 << 20}
    if request.param == "kafka":
        flags |= {**request.getfixturevalue("kafka"), "topic_prefix": new_prefix(), "kafka_partitions": 2}
    return lambda: open_topics(tmp_path, flags)


@pytest.fixture
async def topics(connect):
    async with connect() as opened:
        yield opened


def numbered(count, keys=3, first=0):
    return [Record(f"key-{n % keys}", b"%d" % n) for n in range(first, first + count)]


def numbers(records):
    return [int(record.value) for record in records]


@asynccontextmanager
async def consuming(topic, group="workers", handle=None, **options):
    handled = []

    async def keep(record):
        if handle:
            await handle(record)
        handled.append(record)

    task = asyncio.create_task(topic.consume(group, keep, **options))
    try:
        yield handled
    finally:
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task


async def caught_up(topic, group="workers"):
    return (await topic.lag()).get(group) == 0


async def test_records_arrive_in_order_per_key_with_type_and_version(topics):
    await topics[QUEUE].publish([*numbered(100), Record("é\0", b"100", {"trace": "ü"})])
    async with consuming(topics[QUEUE]) as handled:
        await topics[QUEUE].publish(numbered(50, first=101))
        await until(lambda: len(handled) == 151)
    for key in range(3):
        mine = numbers(record for record in handled if record.key == f"key-{key}")
        assert mine == [n for n in range(151) if n % 3 == key and n != 100]
    headers = {"lorelog-type": "lorelog.v1.HandOffRecord", "lorelog-version": "1", "trace": "ü"}
    assert Record("é\0", b"100", headers) in handled


async def test_a_record_whose_handler_fails_is_tried_again(topics):
    attempts = []

    async def flaky(record):
        attempts.append(record)
        if len(attempts) < 3:
            raise RuntimeError

    await topics[QUEUE].publish(numbered(2, keys=1))
    async with consuming(topics[QUEUE], handle=flaky) as handled:
        await until(lambda: len(handled) == 2)
    assert numbers(attempts) == [0, 0, 0, 1]


@pytest.mark.parametrize("name", [QUEUE, CHANGES])
async def test_a_stuck_record_holds_up_no_other_and_goes_to_the_next_member(connect, name):
    async def stick(record):
        if record.value == b"3":
            await asyncio.Future()

    async with connect() as first:
        await first[name].publish(numbered(20, keys=1))
        async with consuming(first[name], handle=stick, concurrency=2) as handled:
            await until(lambda: len(handled) == 19)
    async with connect() as second, consuming(second[name]) as handled:
        await until(lambda: caught_up(second[name]))
    assert numbers(handled)[0] == 3


async def test_no_more_than_the_concurrency_is_handled_at_once(topics):
    running, peaks, release = set(), [], asyncio.Event()

    async def slow(record):
        running.add(record.value)
        peaks.append(len(running))
        await release.wait()
        running.remove(record.value)

    await topics[QUEUE].publish(numbered(30, keys=10))
    async with consuming(topics[QUEUE], handle=slow, concurrency=4) as handled:
        await until(lambda: len(running) == 4)
        release.set()
        await until(lambda: len(handled) == 30)
    assert max(peaks) == 4


async def test_members_of_a_group_miss_nothing_when_one_leaves(connect):
    async with connect() as one, connect() as other, consuming(other[QUEUE]) as stayed:
        async with consuming(one[QUEUE]) as left:
            await one[QUEUE].publish(numbered(40, keys=20))
            await until(lambda: len(set(numbers(left + stayed))) == 40)
        await one[QUEUE].publish(numbered(40, keys=20, first=40))
        await until(lambda: set(numbers(left + stayed)) == set(range(80)))


async def test_each_group_gets_every_change(topics):
    await topics[CHANGES].publish(numbered(10))
    for group in ("search", "billing"):
        async with consuming(topics[CHANGES], group) as handled:
            await until(lambda group=group: caught_up(topics[CHANGES], group))
        assert sorted(numbers(handled)) == [*range(10)]
    await topics[CHANGES].publish(numbered(4))
    assert await topics[CHANGES].lag("new") == {"search": 4, "billing": 4, "new": 14}


async def test_dead_letters_stay_until_they_are_drained(topics):
    async def fail_at_two(record):
        if record.value == b"2":
            raise KeyError

    async def accept(record):
        pass

    await topics[DEAD].publish(numbered(5, keys=1))
    assert numbers([record async for record in topics[DEAD].read("replay")]) == [0, 1, 2, 3, 4]
    with pytest.raises(KeyError):
        await topics[DEAD].drain("replay", fail_at_two)
    assert numbers([record async for record in topics[DEAD].read("replay")]) == [2, 3, 4]
    assert await topics[DEAD].drain("replay", accept) == 3
    assert await topics[DEAD].drain("replay", accept) == 0


async def test_draining_ends_though_records_keep_coming_back(topics):
    await topics[DEAD].publish(numbered(6, keys=6))
    assert await topics[DEAD].drain("replay", lambda record: topics[DEAD].publish([record])) == 6


async def test_following_sees_what_another_process_publishes(connect):
    async with connect() as one, connect() as other, aclosing(one[CHANGES].read(follow=True)) as followed:
        for n in range(2):
            coming = asyncio.ensure_future(anext(followed))
            await other[CHANGES].publish(numbered(1, first=n))
            assert int((await coming).value) == n


async def test_large_records_go_through_up_to_the_limit(topics):
    large = [Record("key", os.urandom(1_000_000)) for _ in range(5)]
    await topics[QUEUE].publish(large)
    with pytest.raises(LimitError, match="past the limit"):
        await topics[QUEUE].publish([Record("key", b"small"), Record("key", bytes(3 << 20))])
    assert [record.value async for record in topics[QUEUE].read()] == [record.value for record in large]


@pytest.mark.parametrize(("first", "second"), [(False, False), (False, True), (True, False)])
async def test_a_role_that_one_side_wants_alone_is_refused_until_it_is_free(connect, first, second):
    async with connect() as one, connect() as other:
        async with one.claim("memory", shared=first, refusal="taken"):
            with pytest.raises(SetupError, match="taken"):
                async with other.claim("memory", shared=second, refusal="taken"):
                    pass
        async with other.claim("memory", shared=second, refusal="taken"):
            pass


async def test_a_shared_role_has_many_holders(connect):
    async with (
        connect() as one,
        connect() as other,
        one.claim("memory", shared=True, refusal="taken"),
        other.claim("memory", shared=True, refusal="taken"),
    ):
        with pytest.raises(SetupError):
            async with other.claim("memory", shared=False, refusal="taken"):
                pass
