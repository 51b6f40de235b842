import pytest

from lorelog.v1 import claims_pb2
from lorelog_memory.memory import NEVER
from lorelog_memory.rules import evidence
from lorelog_memory.rules.decay import FADED, strength
from lorelog_memory.rules.fold import fold
from support.memory import ANA, DAY, START, claim, lives, texts


def said(*claims):
    """Each in a session of its own."""
    for n, each in enumerate(claims):
        each.source.session_id = each.source.session_id or f"s{n}"
    return [evidence.of_claim(ANA, each, each.source.session_id, n) for n, each in enumerate(claims, 1)]


def current(items, sweeping=()):
    return texts(memory for memory in fold(items, sweeping) if memory.current)


def drinks(what, on, text=None, **fields):
    return claim(f"Ana drinks {what}" if text is None else text, on=on, attribute="drinks", value=what, **fields)


def skill(steps, on):
    return claim("Change a flight", on=on, type=4, skill=claims_pb2.Skill(name="change-flight", steps=steps))


def test_a_repeat_adds_a_source_and_keeps_the_fullest_wording():
    moved = lives("Graz", 1)
    moved.text = "Ana moved to Graz on 2025-01-02"
    (memory,) = fold(said(lives("Graz", 0), moved, lives("GRAZ", 2)))
    assert (memory.text, memory.mentions, len(memory.sources)) == (moved.text, 3, 3)
    assert memory.as_of(START).text == "Ana lives in Graz"


def test_a_newer_single_value_supersedes_and_names_its_successor():
    porto, graz = fold(said(lives("Graz", 90), lives("Porto", 0)))
    assert porto.periods == ((START, START + 90 * DAY),)
    assert (porto.superseded_by, graz.current) == (graz.id, True)


def test_moving_back_revives_the_same_memory():
    porto, graz = fold(said(lives("Porto", 0), lives("Graz", 10), lives("Porto", 20)))
    assert porto.periods == ((START, START + 10 * DAY), (START + 20 * DAY, NEVER))
    for on, expected in ((-1, []), (5, [porto.id]), (10, [graz.id]), (25, [porto.id])):
        assert [each.id for each in (porto, graz) if each.visible(0, START + on * DAY)] == expected


def test_of_two_values_in_one_message_the_later_wins():
    first, second = lives("Porto", 0), lives("Graz", 0)
    first.source.session_id = second.source.session_id = "s"
    assert current(said(first, second)) == ["Ana lives in Graz"]
    assert current(said(second, first)) == ["Ana lives in Porto"]


def test_compatible_values_both_stay():
    assert current(said(drinks("tea", 0), drinks("coffee", 1))) == ["Ana drinks coffee", "Ana drinks tea"]


def test_a_retraction_withdraws_values_that_have_all_its_words():
    habits = drinks("coffee every morning", 0), drinks("tea", 0)
    stopped = drinks("coffee", 1, "Ana no longer drinks coffee", retracts=True)
    assert current(said(*habits, stopped)) == ["Ana drinks tea", "Ana no longer drinks coffee"]
    assert len(current(said(*habits, drinks("coffee after 5pm", 1, "", retracts=True)))) == 2
    assert current(said(*habits, drinks("", 1, "", retracts=True))) == []


def test_saying_it_again_ends_a_retraction():
    stopped = drinks("coffee", 1, "Ana no longer drinks coffee", retracts=True)
    assert current(said(drinks("coffee", 0), stopped, drinks("coffee", 2))) == ["Ana drinks coffee"]


@pytest.mark.parametrize(
    ("fields", "survives"),
    [
        ({}, False),
        ({"on": -1}, True),
        ({"subject": "ben"}, True),
        ({"value": "aisle seat"}, True),
        ({"value": ""}, True),
    ],
)
def test_a_sweeping_retraction_reaches_only_the_speakers_earlier_words(fields, survives):
    sweep = claim("", **{"on": 1, "attribute": "*", "value": "window seat", "retracts": True} | fields)
    wish, retraction = said(claim("Ana wants window seats"), sweep)
    assert bool(current([wish], [retraction])) == survives


def test_a_skill_shows_its_commonest_steps_unless_someone_wrote_it():
    learned = said(skill("a, b", 0), skill("a, b", 1), skill("a, c", 2))
    (memory,) = fold(learned)
    assert (memory.skill.steps, memory.mentions) == ("a, b", 3)
    (memory,) = fold([*learned, evidence.of_claim(ANA, skill("by the book", -5), "given", 1)])
    assert memory.skill.steps == "by the book"


def test_sources_are_bounded_and_mentions_are_not():
    (memory,) = fold(said(*(lives("Graz", on) for on in range(100))))
    assert memory.mentions == 100
    assert [(source.said_at_us - START) // DAY for source in memory.sources] == [0, 1, 2, 3, *range(84, 100)]


def test_a_memory_expires_only_when_all_its_claims_have():
    assert fold(said(lives("Graz", 0, expires_us=5), lives("Graz", 1, expires_us=3)))[0].expires_us == 5
    assert fold(said(lives("Graz", 0), lives("Graz", 1, expires_us=3)))[0].expires_us == 0


def test_strength_halves_by_type_and_repetition_slows_it():
    (episode,) = fold(said(claim("Ana flew to Oslo", type=claims_pb2.MEMORY_TYPE_EPISODIC)))
    (once,) = fold(said(lives("Graz", 0)))
    (often,) = fold(said(*(lives("Graz", 0) for _ in range(4))))
    (allergy,) = fold(said(claim("Ana is allergic to nuts", lasting=True)))
    assert strength(episode, START + 60 * DAY) == strength(once, START + 365 * DAY) == 0.5
    later = START + 1000 * DAY
    assert strength(once, later) < FADED < strength(often, later) < strength(allergy, later) == 1
