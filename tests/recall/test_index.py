"""The suite that every index passes."""

import math
import uuid

import pytest

from lorelog.errors import UnavailableError
from lorelog_memory.index.analysis import terms
from lorelog_memory.index.base import FOREVER, Hits, Mark, Search, Span
from support.recall import DAY, entry, filled, vector


def asking(text, **more):
    return Search(terms(text), vector(text), **more)


async def test_finds_by_keyword_and_by_vector_best_first(index):
    scope = await filled(
        index, entry("a", "plays the oboe"), entry("b", "oboe reeds from Graz"), entry("c", "likes tea")
    )
    hits = await index.search(scope, asking("oboe reeds"))
    assert list(hits.keyword) == ["b", "a"]
    assert list(hits.vector) == ["b", "a", "c"]
    assert hits.vector["b"] == pytest.approx(vector("oboe reeds") @ vector("oboe reeds from Graz"), abs=0.002)
    assert hits.mark == Mark("epoch", 3, 3)


async def test_keyword_scores_are_bm25(index):
    fillers = [entry(f"f{number}", f"filler{number} word") for number in range(98)]
    scope = await filled(index, entry("a", "oboe oboe cane"), entry("b", "oboe reed"), *fillers)
    rarity = math.log(1 + 98.5 / 2.5)
    expected = {"a": rarity * 2 / 3.2, "b": rarity / 2.2}
    assert (await index.search(scope, asking("oboe"))).keyword == pytest.approx(expected, rel=0.02)


async def test_one_scope_neither_shows_in_another_nor_moves_its_scores(index):
    scope = await filled(index, entry("a", "oboe lessons"), entry("b", "tea lessons"), entry("c", "tea time"))
    before = await index.search(scope, asking("oboe tea"))
    await filled(index, *(entry(f"x{number}", "oboe") for number in range(50)))
    assert await index.search(scope, asking("oboe tea")) == before


async def test_an_unknown_scope_is_empty_and_takes_no_write(index):
    scope = uuid.uuid4().hex
    with pytest.raises(UnavailableError):
        await index.apply(scope, [entry("a", "oboe")], (), Mark("epoch", 1, 1))
    assert await index.search(scope, asking("oboe")) == Hits()
    assert await index.mark(scope) == Mark()
    assert scope not in await index.marks()
    await index.drop(scope)


async def test_replaces_and_removes_entries(index):
    scope = await filled(index, entry("a", "oboe"), entry("b", "oboe"), entry("c", "oboe"))
    await index.search(scope, asking("oboe"))
    await index.apply(scope, [entry("a", "cello")], ["b", "never there"], Mark("epoch", 5, 4))
    hits = await index.search(scope, asking("oboe"))
    assert (list(hits.keyword), list(hits.vector)) == (["c"], ["c", "a"])
    assert hits.mark == await index.mark(scope) == (await index.marks())[scope] == Mark("epoch", 5, 4)


async def test_a_dropped_scope_is_gone_and_a_late_write_does_not_bring_it_back(index):
    scope = await filled(index, entry("a", "oboe"))
    await index.search(scope, asking("oboe"))
    await index.drop(scope)
    await index.scrub(scope)
    with pytest.raises(UnavailableError):
        await index.apply(scope, [entry("a", "oboe")], (), Mark("epoch", 1, 1))
    assert await index.search(scope, asking("oboe")) == Hits()
    assert scope not in await index.marks()


async def test_a_second_replica_creating_a_scope_takes_nothing_away(index):
    scope = await filled(index, entry("a", "oboe"))
    await index.create(scope, "epoch")
    assert list((await index.search(scope, asking("oboe"))).keyword) == ["a"]


async def test_filters_by_type_and_by_when_it_was_current(index):
    late = 1_800_000_000_000_001
    scope = await filled(
        index,
        entry("porto", "lives", current=(-5, late)),
        entry("graz", "lives", current=(late, FOREVER)),
        entry("liking", "lives", type=2, current=(late + 5, FOREVER)),
    )
    for search, expected in [
        (asking("lives"), {"graz", "liking"}),
        (asking("lives", types=frozenset({2, 3})), {"liking"}),
        (asking("lives", as_of=late - 1), {"porto"}),
        (asking("lives", as_of=late), {"graz"}),
        (asking("lives", as_of=-5), {"porto"}),
        (asking("lives", as_of=-6), set()),
    ]:
        hits = await index.search(scope, search)
        assert set(hits.keyword) == set(hits.vector) == expected


@pytest.mark.parametrize("asked", [vector("race"), None], ids=["with a vector", "without"])
async def test_finds_what_was_said_or_happened_on_the_dates(index, asked):
    scope = await filled(
        index,
        entry("said", "tea", day=10),
        entry("happened", "race", day=30, happened=(8, 11)),
        entry("before", "race", day=30, happened=(8, 10)),
        entry("after", "race", day=11),
    )
    assert set((await index.search(scope, Search(vector=asked, dates=Span(10 * DAY, 11 * DAY)))).dated) == {
        "said",
        "happened",
    }


async def test_an_entry_without_a_vector_is_found_by_keyword_and_gets_one_later(index):
    scope = await filled(index, entry("a", "oboe", embedded=False))
    hits = await index.search(scope, asking("oboe"))
    assert (list(hits.keyword), hits.vector) == (["a"], {})
    await index.apply(scope, [entry("a", "oboe")], (), Mark("epoch", 1, 1))
    assert list((await index.search(scope, asking("oboe"))).vector) == ["a"]


async def test_lists_are_bounded_and_hold_the_latest_write(index):
    scope = await filled(index, *(entry(str(number), f"common w{number}") for number in range(300)))
    await index.apply(scope, [entry("new", "rare common")], (), Mark("epoch", 301, 301))
    hits = await index.search(scope, asking("common rare", limit=7))
    assert (len(hits.keyword), len(hits.vector)) == (7, 7)
    assert next(iter(hits.keyword)) == next(iter(hits.vector)) == "new"


async def test_asking_nothing_finds_nothing(index):
    scope = await filled(index, entry("a", "oboe"), entry("b", "the"))
    assert await index.search(scope, Search()) == Hits(Mark("epoch", 2, 2))


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("writes C++ (draft)", 'C++ (draft) AND "*'),
        ("我住在北京，喜欢喝茶", "北京在哪里"),
        ("東京タワーが好きです", "タワー"),
        ("서울에서 살아요", "서울"),
        ("Она живёт в Москве", "москва"),
        ("मुझे किताबें पसंद हैं", "किताब"),
        ("Wohnt in Köln", "koln"),
    ],
)
async def test_any_script_and_any_punctuation_is_plain_text(index, text, query):
    scope = await filled(index, entry("a", text), entry("b", "writes C and 上海"))
    assert list((await index.search(scope, Search(terms(query)))).keyword) == ["a"]
