import pytest

import lorelog
from lorelog_memory.store.filters import matches

NAMESPACES = [("a",), ("a", "b"), ("a", "b", "c"), ("a", "bb"), ("a/b",), ("a.b", "c"), ("ab",), ("é", "*")]


async def test_a_value_comes_back_exactly(either_record):
    store = either_record.client.store
    value = {"id": 2**53 + 1, "big": 2**70, "f": 1.0, "x": None, "10": 1, "2": [1, 2.5], "s": "a\0b\ud83d"}
    await store.put(("a",), "", value)
    await store.put("a", "null", None)
    assert repr(await store.get(("a",), "")) == repr(value)
    assert (await store.get("a", "null", "missing"), await store.get("a", "other", "missing")) == (None, "missing")
    with pytest.raises(lorelog.InvalidInputError, match=r"value\['tags'\]"):
        await store.put("a", "", {"tags": {1}})

    (first,) = await store.items([("a", "")])
    await store.put("a", "", 2)
    (second,) = await store.items([("a", "")])
    assert first.created_at == second.created_at < second.updated_at
    await store.delete("a", "")
    assert await store.items([("a", "")]) == [None]

    longest = ("x",) * 1400
    await store.put(longest, "k" * 200, 1, user="ana")
    assert await store.get(longest, "k" * 200) == 1
    with pytest.raises(lorelog.LimitError, match="3,000"):
        await store.put(longest, "k" * 201, 1)
    for namespace in ((), ("a", ""), ("a", 1)):
        with pytest.raises(lorelog.InvalidInputError):
            await store.put(namespace, "k", 1)


async def test_namespaces_are_matched_label_by_label(either_record):
    store = either_record.client.store
    await store.write([(namespace, key, 1) for namespace in NAMESPACES for key in "xy"])
    assert [item.namespace for item in await store.search(("a", "b"))] == [("a", "b")] * 2 + [("a", "b", "c")] * 2
    assert await store.namespaces() == sorted(NAMESPACES)
    assert await store.namespaces(("a",), max_depth=2) == [("a",), ("a", "b"), ("a", "bb")]
    assert await store.namespaces(("*", "b")) == [("a", "b"), ("a", "b", "c")]
    assert await store.namespaces(suffix=("c",), max_depth=1) == [("a",), ("a.b",)]
    assert await store.namespaces(limit=2, offset=3) == sorted(NAMESPACES)[3:5]
    assert await either_record.client_of(tenant="other").store.search() == []


async def test_a_search_pages_and_filters_past_many_values(embedded):
    store = embedded.client.store
    for start in range(0, 3000, 1000):
        await store.write([("n", f"{n:04}", {"n": n, "odd": n % 2 == 1}) for n in range(start, start + 1000)])
    assert len(await store.search("n")) == 3000
    assert [item.key for item in await store.search("n", offset=2500, limit=2)] == ["2500", "2501"]
    found = await store.search("n", filter={"odd": True, "n": {"$gte": 990}}, offset=4, limit=3)
    assert [item.value["n"] for item in found] == [999, 1001, 1003]
    with pytest.raises(lorelog.InvalidInputError, match=r"\$like"):
        await store.search("n", filter={"n": {"$like": 1}})


async def test_a_query_ranks_by_meaning_and_by_words(embedded):
    store = embedded.client.store
    notes = {"food": "She loves pizza and pasta", "work": "The quarterly report is late", "code": "Ticket QX-7731"}
    await store.write([("notes", key, {"text": [text]}) for key, text in notes.items()] + [("notes", "number", 7)])
    assert [item.key for item in await store.search("notes", "What should we cook for dinner?", limit=1)] == ["food"]
    ranked = await store.search("notes", "qx-7731")
    assert (ranked[0].key, len(ranked)) == ("code", 4)
    assert [item.score for item in ranked] == sorted((item.score for item in ranked), reverse=True)
    assert await store.search("notes", "qx-7731", offset=1, limit=2) == ranked[1:3]
    assert await store.search("empty", "anything") == []


@pytest.mark.parametrize(
    ("value", "wanted", "expected"),
    [
        ({"a": {"b": 1, "c": 2}}, {"a": {"b": 1}}, True),
        ({"a": 1}, {"a": True}, False),
        ({"a": 1}, {"a": 1.0, "b": None}, True),
        ({"a": [1, 2]}, {"a": [1]}, False),
        ({"a": "2025-03"}, {"a": {"$gt": "2025-01", "$ne": "x"}}, True),
        ({"a": None}, {"a": {"$lt": 3}}, False),
        (7, {"a": 7}, False),
    ],
)
def test_filters(value, wanted, expected):
    assert matches(value, wanted) == expected
