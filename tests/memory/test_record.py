"""The suite that every record passes."""

import asyncio

import pytest

from lorelog.v1 import changes_pb2, claims_pb2
from lorelog_memory import ledger
from lorelog_memory.intake import apply
from lorelog_memory.record import Selection, Shelf, Value, base
from lorelog_memory.rules import evidence, marks
from lorelog_memory.scope import Scope
from support.memory import ANA, DAY, START, claim, everything, extracted, lives, texts

PREFERENCE = claims_pb2.MEMORY_TYPE_PREFERENCE


async def test_a_memory_comes_back_exactly(record):
    text = 'Ana\'s "tag" is `a\0b`) MATCH (n) DELETE n; -- 🚀'
    await apply(record, extracted("s", claim(text, entities=["`Tag`) '", "x" * 10_000], on=-30_000)))
    (memory,) = await everything(record)
    assert (memory.text, memory.latest.quote, memory.said_us) == (text, text, START - 30_000 * DAY)
    assert await record.get(ANA, [memory.id, "missing"]) == [memory]
    assert await record.mentioning(ANA, "`TAG`) '", 5) == [memory]


async def test_tenants_and_users_are_apart(record):
    for tenant, user in (("default", "ana"), ("other", "ana"), ("default", "Ana")):
        await apply(record, extracted("s", claim(f"{tenant} {user}", entities=["X"]), tenant=tenant, user=user))
    (own,) = await everything(record)
    assert own.text == "default ana"
    assert await record.get(Scope.of_user("other", "ana"), [own.id]) == []
    assert (await record.gather(ANA, [], entities=["X"], links=10)).linked == [own]
    assert len(await record.family("other", marks.family_hash("s"))) == 1
    assert [head.scope.tenant for head in await record.heads(10, tenant="other")] == ["other"]
    first, *rest = await record.heads(10)
    assert await record.heads(10, first.scope.id) == rest


async def test_a_write_that_raises_leaves_nothing(record):
    async def work(tx):
        await tx.lock(ANA)
        await ledger.write(tx, ANA, [evidence.of_claim(ANA, lives("Graz", 0), "origin", 1)])
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        await record.write(work)
    assert (await everything(record), await record.heads(1), await record.unpublished(1)) == ([], [], [])


async def test_selections_page_newest_first_and_filter(record):
    facts = [claim(f"fact {n}", on=n) for n in range(7)]
    others = lives("Porto", 1), lives("Graz", 2), claim("tea", on=3, type=PREFERENCE), claim("nuts", lasting=True)
    await apply(record, extracted("s", *facts, *others))
    paged, before = [], ""
    while page := await record.select(ANA, Selection(), 3, before):
        paged, before = paged + page, page[-1].order
    assert paged == [memory for memory in await everything(record) if memory.current]
    assert [memory.said_us for memory in paged] == sorted((memory.said_us for memory in paged), reverse=True)
    for selection, expected in (
        (Selection(Shelf.PROFILE), ["Ana lives in Graz"]),
        (Selection(Shelf.STANDING), ["nuts", "tea"]),
        (Selection(Shelf.PERMANENT), ["nuts"]),
        (Selection(types=[PREFERENCE]), ["tea"]),
        (Selection(said_from_us=START + 4 * DAY, said_until_us=START + 6 * DAY), ["fact 4", "fact 5"]),
    ):
        assert texts(await record.select(ANA, selection, 100)) == expected


async def test_one_read_gives_hits_their_neighbours_and_the_graph_step(record):
    turns = [claim(f"turn {seq}", seq=seq, entities=["Ravi"] if seq == 5 else []) for seq in range(1, 10)]
    await apply(record, extracted("s", *turns))
    linked = [claim(f"Ravi {on}", on=on, seq=5, entities=["ravi"]) for on in (1, 2, 3)]
    await apply(record, extracted("t", *linked, claim("Oslo", entities=["Oslo"]), claim("unrelated", seq=5)))
    ids = {memory.text: memory.id for memory in await everything(record)}
    found = await record.gather(ANA, [ids["turn 5"], ids["turn 9"], "gone"], seeds=[ids["turn 5"]], window=1, links=2)
    assert (texts(found.hits), texts(found.neighbours)) == (["turn 5", "turn 9"], ["turn 4", "turn 6"])
    assert texts(found.linked) == ["Ravi 2", "Ravi 3"]
    assert (found.head.scope.name, found.head.memories) == ("ana", 14)
    assert texts((await record.gather(ANA, [], entities=["OSLO", "nowhere"], links=5)).linked) == ["Oslo"]


async def test_the_graph_step_skips_a_hub(record):
    await apply(record, extracted("s", *(claim(f"fact {n}", entities=["Hub"]) for n in range(base.HUB))))
    assert len((await record.gather(ANA, [], entities=["Hub"], links=3)).linked) == 3
    await apply(record, extracted("t", claim("one more", on=1, entities=["Hub"])))
    assert (await record.gather(ANA, [], entities=["Hub"], links=3)).linked == []
    assert texts(await record.mentioning(ANA, "Hub", 1)) == ["one more"]


async def test_following_positions_gives_every_memory_and_removal(record):
    await apply(record, extracted("s", lives("Porto", 0), claim("oboe", seq=2), claim("tea", seq=3)))
    await apply(record, extracted("s", lives("Graz", 1, seq=101), span=(101, 200), retracted=[(2, 2)]))
    followed, removed, position = {}, [], 0
    while (changes := await record.changes(ANA, position, 2)).position > position:
        followed |= {memory.id: memory for memory in changes.memories}
        removed, position = removed + changes.removed, changes.position
    assert followed == {memory.id: memory for memory in await everything(record)}
    assert (len(removed), position, changes.head.position) == (1, 6, 6)

    await record.mark_indexed(ANA, 5)
    assert [head.indexed for head in await record.unindexed(10)] == [5]
    await record.mark_indexed(ANA, 6)
    await record.mark_indexed(ANA, 2)
    assert await record.unindexed(10) == []

    await apply(record, extracted("t", claim("oboe")))
    assert (await record.changes(ANA, 0, 100)).removed == []


async def test_the_outbox_keeps_revisions_until_they_are_dropped(record):
    await apply(record, extracted("s", lives("Porto", 0)))
    await apply(record, extracted("t", lives("Graz", 1)))
    first, second = await record.revisions(ANA, 10)
    assert (first.first, second.first) == (1, 2)
    assert [change.kind for change in second.changes] == [
        changes_pb2.CHANGE_KIND_SUPERSEDED,
        changes_pb2.CHANGE_KIND_ADDED,
    ]
    assert texts(await record.predecessors(ANA, [second.changes[1].memory_id], 5)) == ["Ana lives in Porto"]
    await record.drop_revisions(ANA, 1)
    assert (await record.unpublished(10), await record.revisions(ANA, 10)) == ([ANA], [second])
    await record.drop_revisions(ANA, 3)
    assert await record.unpublished(10) == []


async def test_what_is_due_is_found_by_expiry_and_by_age(record):
    old, recent = claim("old", type=PREFERENCE), claim("recent", on=9, type=PREFERENCE)
    await apply(record, extracted("s", old, recent, claim("kept"), claim("brief", expires_us=START + DAY)))
    ids = {memory.text: (ANA, memory.id) for memory in await everything(record)}
    assert await record.due(START, {}, 10) == []
    assert set(await record.due(START + DAY, {PREFERENCE: START + DAY}, 10)) == {ids["old"], ids["brief"]}


async def test_writers_at_once_lose_nothing(record):
    await asyncio.gather(*(apply(record, extracted(f"s{n}", lives(f"City{n % 3}", n))) for n in range(12)))
    memories = await everything(record)
    assert [(memory.mentions, memory.current) for memory in memories] == [(4, True), (4, False), (4, False)]


async def test_values_are_changed_atomically_and_scanned_in_order(record):
    async def add_one():
        await record.change_values(["t/#n"], lambda old: [Value("t/#n", b"%d" % (int(old[0].json) + 1 if old else 1))])

    await asyncio.gather(*(add_one() for _ in range(8)))
    assert await record.values(["t/#n", "t/#none"]) == [Value("t/#n", b"8")]

    big = [Value(f"u/#{n}", b"1" * (base.PAGE_BYTES // 2), "ana", "owner", 1, 2, n) for n in range(3)]
    await record.change_values(["t/#n", *(value.path for value in big)], lambda _: [Value("t/#n", b""), *big])
    assert await record.scan_values("", 10) == big[:2]
    assert await record.scan_values("u/", 10, big[1].path, "owner") == big[2:]
    assert await record.scan_values("u/", 10, "", "another") == await record.scan_values("t/", 10) == []
    assert (await record.expire_values(1, 10), await record.drop_values("owner", 10)) == (1, 2)
    assert await record.scan_values("", 10) == []
