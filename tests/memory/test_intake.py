"""The consumer of extracted records, and the topic of changes."""

import asyncio

import lorelog
from lorelog.v1 import changes_pb2, events_pb2
from lorelog.v1.topics_pb2 import DeadLetter
from lorelog_common.topics import Record, TopicName
from lorelog_memory import intake
from support.deployments import until
from support.memory import claim, extracted, lives, mirror, texts


async def dead_letters(deployment):
    return [DeadLetter.FromString(record.value) async for record in deployment.topics[TopicName.DEAD_LETTERS].read()]


async def test_the_first_record_for_a_range_wins(either_record):
    await either_record.deliver(extracted("s", claim("first")))
    await either_record.service.intake.handle(Record("", extracted("s", claim("second")).SerializeToString()))
    assert texts(await either_record.client.memories(user="ana")) == ["first"]


async def test_a_record_that_keeps_failing_is_a_dead_letter_until_a_replay_works(either_record):
    await either_record.topics[TopicName.EXTRACTED].publish([Record("junk", b"\xff\xff")])
    failed = await either_record.deliver(extracted("s", claim("private words", type=0)))
    assert (failed.outcome, "no known type" in failed.error) == (events_pb2.COMPACTION_OUTCOME_FAILED, True)

    async def both():
        return len(letters := await dead_letters(either_record)) >= 2 and letters

    letters = await until(both)  # The two records are handled side by side.
    assert sorted((letter.stage, letter.hand_off.session_id) for letter in letters) == [("memory", ""), ("memory", "s")]
    assert "private" not in repr(letters)

    replayed = await either_record.deliver(extracted("s", claim("mended")), failed_after_us=either_record.clock())
    assert (replayed.outcome, replayed.claims) == (events_pb2.COMPACTION_OUTCOME_DONE, 1)


async def test_an_outage_of_the_record_makes_no_dead_letter(embedded, monkeypatch):
    record, outages = embedded.service.parts.record, intake.ATTEMPTS + 1
    write = record.write

    async def flaky(work):
        nonlocal outages
        if (outages := outages - 1) >= 0:
            raise lorelog.UnavailableError("down")
        return await write(work)

    monkeypatch.setattr(record, "write", flaky)
    assert (await embedded.deliver(extracted("s", claim("kept")))).claims == 1
    assert await dead_letters(embedded) == []


async def test_changes_tell_of_each_memory_in_order_and_wait_out_an_outage(either_record, monkeypatch):
    async def down(_):
        raise lorelog.UnavailableError("down")

    with monkeypatch.context() as patch:
        patch.setattr(either_record.topics[TopicName.CHANGES], "publish", down)
        for n, said in enumerate((lives("Porto", 0), lives("Porto", 1), lives("Graz", 2))):
            await either_record.deliver(extracted(f"s{n}", said))
        await either_record.deliver(extracted("s2", span=(101, 101), retracted=[(1, 100)]))
    changes = list({change.position: change for change in await either_record.changes()}.values())
    kinds = [changes_pb2.ChangeKind.Name(change.kind).removeprefix("CHANGE_KIND_") for change in changes]
    assert kinds == ["ADDED", "UPDATED", "SUPERSEDED", "ADDED", "FORGOTTEN", "ADDED"]
    assert [(change.position, change.user) for change in changes] == [(n, "ana") for n in range(1, 7)]
    assert [list(memories.values()) for memories in mirror(changes + changes[:3]).values()] == [["Ana lives in Porto"]]


async def test_a_backlog_of_changes_is_published_whole_and_in_order_while_there_are_recalls(embedded):
    claims = [claim(f"Ana owns stamp {n}", seq=n + 1) for n in range(250)]
    await embedded.deliver(extracted("stamps", *claims, span=(1, 250)))
    changes, *_ = await asyncio.gather(
        embedded.changes(), *(embedded.client.recall("stamps", user="ana") for _ in range(5))
    )
    assert list(dict.fromkeys(change.position for change in changes)) == list(range(1, 251))
