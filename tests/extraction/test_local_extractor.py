import json
import math
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lorelog.v1.claims_pb2 import MEMORY_TYPE_PREFERENCE
from lorelog_common.language import describe
from lorelog_compactor.extractor import Conversation, Turn
from lorelog_compactor.local import LocalExtractor

SAID = datetime(2025, 3, 1, 12, tzinfo=UTC)


def user(text, **more):
    return {"role": "user", "text": text, **more}


def assistant(text):
    return {"role": "assistant", "text": text}


def extract(*said, acted=False):
    said = [user(turn) if isinstance(turn, str) else turn for turn in said]
    turns = [Turn(seq=n, said_at=SAID, **{"speaker": "", **turn}) for n, turn in enumerate(said, 1)]
    return LocalExtractor().claims(Conversation("ana", "", turns, acted=acted))


def texts(*said, **more):
    return [claim.text for claim in extract(*said, **more) if claim.text]


def test_a_claim_names_its_speaker_and_quotes_only_the_fact():
    (claim,) = extract("Hi! I moved to Graz. Book my usual flight.")
    assert (claim.text, claim.subject, claim.source.quote) == ("Ana moved to Graz.", "ana", "I moved to Graz.")
    assert (claim.attribute, claim.value, claim.single_valued, claim.entities) == ("residence", "graz", True, ["Graz"])


def test_a_named_speaker_is_the_subject():
    (claim,) = extract(user("I work at Norvik.", speaker="Ines"))
    assert (claim.text, claim.subject) == ("Ines works at Norvik.", "Ines")


def test_the_assistant_and_earlier_context_give_no_claims():
    assert extract(user("I live in Porto.", context=True), assistant("I live in the cloud."), "ok thanks") == []


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("Since I'm allergic to shellfish, which dishes are safe?", "Ana is allergic to shellfish."),
        ("What can I cook, given that I'm vegan?", "Ana is vegan."),
        ("I have two kids, can you suggest a film?", "Ana has two kids."),
        ("Please update my email to ana@example.com.", "Ana's email is now ana@example.com."),
        ("I use Vim.\n```\nI live in Rome\n```\nERROR I work at Acme", "Ana uses Vim."),
    ],
)
def test_a_fact_is_taken_out_of_what_surrounds_it(said, kept):
    assert texts(said) == [kept]


@pytest.mark.parametrize(
    ("question", "answer", "kept"),
    [
        ("Where do you live?", "In Graz.", ["Ana lives in Graz."]),
        ("Noted. What's your shoe size?", "42", ["Ana's shoe size is 42."]),
        ("Do you prefer aisle or window?", "Aisle, please.", ["Ana prefers Aisle."]),
        ("Any allergies?", "None.", []),
        ("Where do you live?", "Why?", []),
    ],
)
def test_a_short_answer_is_read_with_its_question(question, answer, kept):
    assert texts(assistant(question), answer) == kept


def test_a_correction_reaches_into_the_earlier_context():
    (claim,) = extract(user("My budget is $500.", context=True), assistant("Noted."), "Actually, make that 700.")
    assert (claim.text, claim.attribute, claim.value) == ("Ana's budget is $700.", "budget", "$700")


def test_asking_to_forget_does_not_repeat_the_thing():
    (claim,) = extract("Forget what I said about window seats.")
    assert (claim.text, claim.retracts, claim.value) == ("", True, "window seat")


def test_what_someone_asks_to_have_remembered_is_kept_however_slight():
    assert texts("The sky is blue.") == []
    assert texts("Remember that the sky is blue.") == ["Ana: The sky is blue."]


def test_details_of_a_task_done_with_tools_are_left_to_its_episode():
    said = "I need to move the Houston to Denver leg of my trip from May 23 to May 24. I'm allergic to nuts."
    assert len(texts(said)) == 2
    assert texts(said, acted=True) == ["Ana is allergic to nuts."]


def test_cheering_a_friend_on_is_no_standing_instruction():
    claims = extract(user("I lost the final.", speaker="Jo"), user("Always believe in yourself!", speaker="Al"))
    assert not [claim for claim in claims if claim.type == MEMORY_TYPE_PREFERENCE]


def test_a_pasted_document_is_not_the_speakers_knowledge():
    article = " ".join(f"The {n}th regiment reached Vienna in {1700 + n} with 400 horses." for n in range(4, 30))
    assert texts(f"{article}\nI teach history.") == ["Ana teaches history."]


def test_other_languages_stay_as_they_were_written():
    assert texts("Hallo! Ich habe zwei Katzen. Wie spät ist es?") == ["Ana: Ich habe zwei Katzen."]


FRAGMENTS = st.sampled_from(
    [
        *(
            "I ",
            "I'm ",
            "my ",
            "We ",
            "live in ",
            "moved to ",
            "Graz",
            "İ",
            "ſ",
            "is ",
            "not ",
            "like ",
            "now ",
            "7 ",
            "$",
        ),
        *(
            "yesterday ",
            "February 30",
            "in 999 years ",
            "last ",
            "Friday ",
            "always ",
            "because ",
            "make that ",
            "and ",
        ),
        *(". ", "? ", ", ", "\n", "```", '"', "’", "<a>", "</a>", "(", "我住在", "Scratch that", "the ", "\0", "\xa0"),
    ]
)
MESSAGES = st.lists(FRAGMENTS | st.text(max_size=3), min_size=1, max_size=14).map("".join).filter(str.strip)


@settings(max_examples=200)
@given(st.lists(MESSAGES, min_size=1, max_size=2))
def test_any_messages_give_the_same_claims_twice_each_quoting_its_own(messages):
    claims = extract(*messages)
    assert claims == extract(*messages)
    for claim in claims:
        assert claim.source.quote.strip()
        assert claim.source.quote in messages[claim.source.seq - 1]
        assert claim.text or claim.retracts


@settings(max_examples=200)
@given(MESSAGES)
def test_any_given_statement_is_described(text):
    assert describe(text, subject="ana", said=SAID)[0].text


@pytest.mark.timeout(120)
@pytest.mark.parametrize("unit", ["a", " ", '"', "<a>", "(", "1,", "\n", "Oh, ", "_", "```\n", "“"])
def test_a_huge_run_of_one_thing_neither_hangs_nor_hides_the_fact_before_it(unit):
    assert texts("I live in Graz.\n" + unit * (100_000 // len(unit)))[0].startswith("Ana lives in Graz.")


def test_stated_preferences_are_typed_as_such(datasets):
    stated = [row["preference"] for path in datasets.glob("prefeval/*.json") for row in json.loads(path.read_text())]
    typed = [any(claim.type == MEMORY_TYPE_PREFERENCE for claim in extract(text)) for text in sorted(stated)[::3]]
    assert sum(typed) >= math.ceil(0.9 * len(typed))
