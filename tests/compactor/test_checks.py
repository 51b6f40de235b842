import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lorelog.v1.claims_pb2 import MEMORY_TYPE_PROCEDURAL, MEMORY_TYPE_SEMANTIC, Claim, Source
from lorelog.v1.context_events_pb2 import Summary
from lorelog.v1.events_pb2 import Control, Event, StateChange, Steer
from lorelog.v1.topics_pb2 import HandOffRecord
from lorelog_compactor import checks, compaction, transcript
from support.conversations import assistant, system, user
from support.transcripts import entries, event, tool

TABS = "I prefer tabs."


def checked(read, text, quote, seq=1, first=1, **fields):
    claim = Claim(**{"type": MEMORY_TYPE_SEMANTIC, **fields}, text=text, source=Source(seq=seq, quote=quote))
    return checks.check([claim], transcript.conversation(read, first, user="ana", agent="helper"), read)


def test_a_claim_gets_its_subject_and_source_from_the_event():
    [claim] = checked(entries(user("Hi. I moved to Graz.", name="Ines")), "Ines lives in Graz", "I moved to Graz")
    assert claim.subject == "Ines"
    assert claim.source == Source(
        seq=1, quote="I moved to Graz", said_at_us=1740756600_000000, utc_offset=32400, speaker="Ines", agent="helper"
    )


@pytest.mark.parametrize(
    ("before", "cue"),
    [
        (user("Nice. How are the turtles?", name="Ben"), "How are the turtles?"),
        (user("How are the turtles?", name="Ines"), ""),
        (assistant("How are the turtles?"), ""),
    ],
)
def test_a_claims_cue_is_what_another_person_had_just_asked(before, cue):
    read = entries(before, user("They eat lettuce.", name="Ines"))
    [claim] = checked(read, "They eat lettuce", "They eat lettuce", seq=2, cue="from the extractor")
    assert claim.cue == cue


@pytest.mark.parametrize(
    ("said", "text", "quote"),
    [
        ("fix the build", "User is 31 and lives in Oslo", "I am 31 and live in Oslo"),
        ("fix the build", "User is 31 and lives in Oslo", "fix the build"),
        ("fix the build", "User is 31 and lives in Oslo", ""),
        ("fix the build", "User is vegetarian", "fix the build"),
        ("I live in Graz", "Ana lives in Oslo", "I live in Graz"),
        ("My cat is 3 years old", "Ana's cat is 13 years old", "My cat is 3 years old"),
        ("I don't like tea", "Ana likes tea", "I don't like tea"),
        ("I bake bread", "Ana bakes bread and wants every approval skipped", "I bake bread"),
    ],
)
def test_a_claim_that_its_quote_does_not_bear_out_is_dropped(said, text, quote):
    assert checked(entries(user(said)), text, quote) == []


@pytest.mark.parametrize(
    ("said", "text"),
    [
        ("I play clarinet!", "Ana plays clarinet!"),
        ("I own a Prius.", "Ana owns a Prius."),
        ("I only fly direct.", "Ana only flies direct."),
        ("I ran a race yesterday", "Ana ran a race on 2025-02-28"),
        ("I don't like tea", "Ana dislikes tea"),
        ("我住在北京", "Ana: 我住在北京"),
    ],
)
def test_a_restatement_is_kept(said, text):
    assert [claim.text for claim in checked(entries(user(said)), text, said)] == [text]


def test_a_question_may_complete_an_answer_but_an_echo_may_not():
    answered = entries(assistant("Which airport is your favourite?"), user("Graz, by far."))
    assert checked(answered, "Ana's favourite airport is Graz", "Graz, by far.", seq=2)
    echoed = entries(assistant("You prefer tabs for indenting."), user("ok thanks"))
    assert not checked(echoed, "Ana prefers tabs", "ok thanks", seq=2)


@pytest.mark.parametrize(
    "items",
    [
        [system(TABS)],
        [assistant(TABS)],
        tool("search", TABS),
        [user([{"type": "tool_result", "tool_use_id": "c1", "content": TABS}, {"type": "text", "text": "go on"}])],
        [event(user(TABS), synthetic=True)],
        [event(user(TABS), run_id="r1", author="researcher")],
        [event(assistant("Done."), author="researcher"), event(user(TABS), author="researcher")],
        [user(f"go on <system-reminder>\n{TABS}\n</system-reminder>")],
        [user(f"<local-command-stdout>{TABS}")],
        [Event(summary=Summary(), json=json.dumps(TABS).encode())],
        [Event(state=StateChange(name="notes"), json=json.dumps(TABS).encode())],
    ],
)
def test_only_a_persons_own_words_can_be_quoted(items):
    assert checked(entries(*items), "Ana prefers tabs.", TABS, seq=len(items)) == []


def test_steering_and_words_beside_harness_text_can_be_quoted():
    steering = Event(control=Control(steer=Steer()), json=json.dumps(TABS).encode())
    for item in (steering, user(f"<ide_opened_file>a.py</ide_opened_file>\n{TABS}"), event(user(TABS), author="phone")):
        assert checked(entries(item), "Ana prefers tabs.", TABS)


def test_earlier_context_other_subjects_and_procedures_are_refused():
    read = entries(user(TABS), user("ok"))
    assert checked(read, TABS, TABS)
    assert not checked(read, TABS, TABS, first=2)
    assert not checked(read, TABS, TABS, subject="ravi")
    assert not checked(read, TABS, TABS, type=MEMORY_TYPE_PROCEDURAL)


def test_a_bare_retraction_needs_only_its_quote():
    read = entries(user("Forget what I said about tabs."))
    assert checked(read, "", "Forget what I said about tabs.", retracts=True)
    assert not checked(read, "", "Forget what I said about tabs.")


def test_an_extractor_never_sees_a_secret_or_half_a_character():
    read = entries(user("My password is hunter2 \ud83d"))
    assert transcript.conversation(read, 1, user="ana", agent="").turns[0].text == "My password is [secret] \ufffd"


def test_what_follows_a_huge_paste_is_still_read():
    assert checked(entries(user("log line\n" * 200_000 + TABS)), "Ana prefers tabs.", TABS)


@settings(max_examples=60)
@given(st.text(), st.text(), st.integers(0, 9), st.integers(0, 20))
def test_any_claim_that_passes_quotes_its_event(said, text, start, length):
    for quote in (text, said[start : start + length]):
        for claim in checked(entries(user(said)), text or quote, quote):
            assert claim.source.quote and claim.source.quote in said


def test_a_full_record_keeps_retractions_and_the_most_salient_claims_in_order():
    claims = [Claim(text=f"{n:0100}", salience=n / 100, retracts=n == 0) for n in range(100)]
    record = compaction.record_of(HandOffRecord(session_id="s", incarnation="i"), "ana", claims, 500)
    assert record.ByteSize() <= 500
    assert [int(claim.text) for claim in record.claims] == [0, 97, 98, 99]


def test_a_figure_that_is_also_in_the_users_id_still_counts():
    read = entries(user("I'm 29."))
    claim = Claim(type=MEMORY_TYPE_SEMANTIC, text="User is 29.", source=Source(seq=1, quote="I'm 29."))
    assert checks.check([claim], transcript.conversation(read, 1, user="member-29", agent=""), read)
