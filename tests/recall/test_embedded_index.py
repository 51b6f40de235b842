"""What only the embedded index has to get right: its file and its cache."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from lorelog_memory.index import table
from lorelog_memory.index.base import Mark, Search
from lorelog_memory.index.embedded import FILE, EmbeddedIndex
from lorelog_memory.index.table import Table, to_row
from support.recall import WordEmbedder, ask, entry, files_holding, filled, finding, new_user, say, texts, vector


async def test_a_change_of_model_embeds_again_even_at_the_same_size(record, tmp_path):
    ana = new_user()
    await say(record, ana, "Ana plays the oboe", "Ana lives in Graz")
    for name, dimensions, expected in [("a", 8, 2), ("a", 8, 0), ("b", 16, 2), ("c", 8, 2), ("a", 8, 2)]:
        embedder, index = WordEmbedder(name, dimensions), EmbeddedIndex(tmp_path, name, 1 << 20)
        async with finding(record, index, embedder) as finder:
            await finder.upkeep.compare()
            assert len(embedder.embedded) == expected
            hits = await index.search(ana.id, Search(vector=embedder.vector("Ana plays the oboe")))
            assert max(hits.vector.values()) > 0.999
        await index.close()


async def test_nothing_of_a_removed_entry_is_left_in_any_file(tmp_path):
    index, secret = EmbeddedIndex(tmp_path, "test", 1 << 20), entry("secret-id", "locker qx7731")
    scope = await filled(index, *(entry(f"a{number}", f"word{number}") for number in range(300)), secret)
    await index.apply(
        scope, [entry(f"z{number}", f"word{number}") for number in range(600)], (), Mark("epoch", 901, 901)
    )
    traces = [b"secret-id", to_row(secret).terms, to_row(secret).vector]
    assert all(files_holding(tmp_path, trace) for trace in traces)
    await index.apply(scope, (), ["secret-id"], Mark("epoch", 902, 902))
    await index.scrub(scope)
    assert not any(files_holding(tmp_path, trace) for trace in [*traces, b"qx7731"])
    await index.close()


async def test_a_damaged_file_is_built_again(record, tmp_path):
    ana = new_user()
    await say(record, ana, "Ana plays the oboe")
    (tmp_path / FILE).write_bytes(b"not a database" * 100)
    index = EmbeddedIndex(tmp_path, "test", 1 << 20)
    async with finding(record, index) as finder:
        assert texts(await ask(finder, ana, "oboe")) == ["Ana plays the oboe"]
    await index.close()


async def test_scopes_take_turns_in_a_small_cache(tmp_path):
    index = EmbeddedIndex(tmp_path, "test", 20_000)
    scopes = [await filled(index, entry(str(number), "oboe")) for number in range(12)]
    for number, scope in [*enumerate(scopes)] * 2:
        assert list((await index.search(scope, Search(["obo"], vector("oboe")))).vector) == [str(number)]
    assert 1 <= len(index._tables) < 6
    await index.close()


_TEXT = st.lists(st.sampled_from(["oboe", "tea", "graz", "bees", "red"]), max_size=4).map(" ".join)
_BATCH = st.dictionaries(st.sampled_from("abcdefg"), st.none() | _TEXT, max_size=4)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(_BATCH, max_size=6))
def test_any_history_of_writes_scores_as_its_end_state_would(batches):
    grown, fresh, state, limit = Table(Mark()), Table(Mark()), {}, table._UNSORTED
    table._UNSORTED = 3
    try:
        for batch in batches:
            rows = [to_row(entry(name, text)) for name, text in batch.items() if text is not None]
            grown.apply(rows, [name for name, text in batch.items() if text is None], Mark())
            state |= batch
    finally:
        table._UNSORTED = limit
    fresh.apply([to_row(entry(name, text)) for name, text in state.items() if text is not None], (), Mark())
    got, expected = (each.search(Search(["tea", "graz"], vector("tea"))) for each in (grown, fresh))
    for one, other in [(got.keyword, expected.keyword), (got.vector, expected.vector)]:
        assert one.keys() == other.keys()
        assert np.allclose([one[name] for name in one], [other[name] for name in one], atol=1e-5)
