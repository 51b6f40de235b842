from hypothesis import given
from hypothesis import strategies as st

from lorelog_memory.index.analysis import terms
from lorelog_memory.memory import NEVER, Memory, Skill, Source
from lorelog_memory.recall.packing import pack, tokens
from support.recall import DAY, NOW


def memory(text, said_us=NOW, utc_offset=0, **more):
    return Memory(text, 1, text, (Source(said_at_us=said_us, utc_offset=utc_offset),), ((said_us, NEVER),), **more)


_MEMORIES = st.builds(memory, st.text(min_size=1, max_size=200), st.integers(-(2**63), 2**63 - 1))


@given(st.lists(_MEMORIES, max_size=12), st.integers(0, 200))
def test_the_text_never_passes_the_budget(memories, budget):
    text, kept = pack(memories, budget)
    assert len(text) / 4 <= tokens(text) <= budget
    assert sum(line.startswith("- ") for line in text.splitlines()) == len(kept)


def test_prints_oldest_first_under_the_speakers_own_day():
    late = memory("Ana ran a race", NOW - 3_600_000_000, utc_offset=9 * 3600)
    skill = memory("Changes a flight.", NOW - 3 * DAY, skill=Skill("rebook", "1. Look it up"))
    text, kept = pack([memory("Ana\nkeeps bees"), late, skill], 100)
    assert text == "2026-02-13:\n- rebook: Changes a flight.\n2026-02-16:\n- Ana ran a race\n- Ana keeps bees"
    assert kept[1:] == [late, skill]


def test_a_convention_keeps_the_heading_that_gives_it_its_meaning():
    text, _ = pack([memory("Push to main", convention=True, heading="Never")], 100)
    assert text.endswith("- Never: Push to main")


def test_skips_what_does_not_fit_and_goes_on():
    assert pack([memory("first"), memory("long " * 50), memory("last")], 20)[0] == "2026-02-16:\n- first\n- last"


def test_shows_the_beginning_of_a_best_memory_that_is_too_long():
    text, kept = pack([memory("Deploys need two approvals " * 50), memory("a lesser one")], 20)
    assert (text, len(kept)) == ("2026-02-16:\n- Deploys need two approvals Deploys need two approvals Deploys…", 1)


def test_a_character_of_chinese_counts_as_a_token():
    assert tokens("我住在北京") == 5


@given(st.text())
def test_a_term_is_never_empty_and_holds_no_space(text):
    assert all(term.split() == [term] for term in terms(text))
