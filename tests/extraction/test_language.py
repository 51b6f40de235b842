from datetime import UTC, datetime, timedelta, timezone

import pytest

from lorelog.v1.claims_pb2 import MEMORY_TYPE_PREFERENCE
from lorelog_common.language import describe
from lorelog_common.language.dates import resolve
from lorelog_common.language.entities import entities
from lorelog_common.language.person import attributed, display_name
from lorelog_common.language.sentences import LONGEST, sentences

TOKYO = timezone(timedelta(hours=9))
SATURDAY = datetime(2025, 3, 1, 0, 30, tzinfo=TOKYO)


@pytest.mark.parametrize(
    ("said", "written"),
    [
        ("I ran yesterday", "I ran on 2025-02-28"),
        ("Tomorrow I fly", "On 2025-03-02 I fly"),
        ("It is due tomorrow", "It is due 2025-03-02"),
        ("We met the day before yesterday", "We met the day before yesterday (2025-02-27)"),
        ("I left three days ago", "I left three days ago (2025-02-26)"),
        ("I began two weeks ago", "I began two weeks ago (about 2025-02-15)"),
        ("I quit last month", "I quit last month (February 2025)"),
        ("I retire next year", "I retire next year (2026)"),
        ("We met last Saturday", "We met last Saturday (2025-02-22)"),
        ("We met on Tuesday", "We met on Tuesday (2025-02-25)"),
        ("We will meet on Tuesday", "We will meet on Tuesday (2025-03-04)"),
        ("I graduated in June", "I graduated in June (2024)"),
        ("Ich war gestern krank", "Ich war gestern (2025-02-28) krank"),
    ],
)
def test_a_relative_date_is_resolved_once(said, written):
    assert resolve(said, SATURDAY).text == written
    assert resolve(written, SATURDAY).text == written


@pytest.mark.parametrize(
    "said",
    [
        "We may march as we sat",
        "I read it in two days",
        "I swim on Monday every week",
        "Due February 30",
        "the last week",
    ],
)
def test_what_only_looks_like_a_date_is_left_alone(said):
    dated = resolve(said, SATURDAY)
    assert (dated.text, dated.start) == (said, None)


def test_a_period_runs_between_the_speakers_own_midnights():
    dated = resolve("I ran yesterday", SATURDAY)
    assert (dated.start, dated.end) == (datetime(2025, 2, 27, 15, tzinfo=UTC), datetime(2025, 2, 28, 15, tzinfo=UTC))


@pytest.mark.parametrize(
    ("said", "written"),
    [
        ("I really like tea and hate coffee.", "Ana really likes tea and hates coffee."),
        ("I don't think I am late.", "Ana doesn't think they are late."),
        ("I've lost my keys.", "Ana has lost their keys."),
        ("I study World War I.", "Ana studies World War I."),
        ('I read "I, Robot".', 'Ana read "I, Robot".'),
        ("My wife and I sail.", "Ana: My wife and I sail."),
        ("We use pnpm.", "Ana: We use pnpm."),
        ("I told them I would pay.", "Ana: I told them I would pay."),
    ],
)
def test_a_statement_is_made_to_name_its_speaker(said, written):
    assert attributed(said, "Ana") == written


@pytest.mark.parametrize(("speaker", "user", "name"), [("Jo", "ana", "Jo"), ("", "ana", "Ana"), ("", "u-17", "User")])
def test_an_id_is_used_as_a_name_only_if_it_looks_like_one(speaker, user, name):
    assert display_name(speaker, user) == name


def test_entities_leave_out_dates_and_words_that_merely_open_a_sentence():
    said = 'Yesterday I saw "The Third Man" with Ravi Patel in Graz. Great film. Ines works on postgres on Monday.'
    assert entities(said) == ["The Third Man", "Ravi Patel", "Graz", "Ines", "postgres"]


def test_sentences_survive_abbreviations_and_versions():
    text = "Dr. Rao uses Python 3.12, e.g. for tests. It works!"
    assert [text[slice(*span)] for span in sentences(text)] == [
        "Dr. Rao uses Python 3.12, e.g. for tests.",
        "It works!",
    ]


def test_no_sentence_is_longer_than_the_limit():
    assert max(end - start for start, end in sentences("word " * 1000 + "x" * 3000)) <= LONGEST


def test_a_given_statement_keeps_its_words_and_shares_a_key_with_what_was_said():
    (about,), (own,) = (describe(t, subject="ana", said=SATURDAY) for t in ("Ana lives in Graz", "I moved to Linz"))
    assert about.text == "Ana lives in Graz"
    assert (about.attribute, about.single_valued) == (own.attribute, True)


def test_a_given_statement_of_two_facts_has_no_key_to_retire_both_by():
    (claim,) = describe("I live in Graz and I have a dog", subject="ana", said=SATURDAY)
    assert claim.attribute == ""


def test_allergies_last_rules_are_conventions_and_orders_are_preferences():
    allergy, rule, order = (
        describe(text, subject="ana", said=SATURDAY)[0]
        for text in ("I'm allergic to bees", "Commits must name a ticket", "Never call me before nine")
    )
    assert (allergy.lasting, rule.lasting) == (True, False)
    assert (rule.convention, allergy.convention) == (True, False)
    assert order.type == MEMORY_TYPE_PREFERENCE
