"""What memory holds after everyday messages. Those in said/ are model-labelled, one a line, with " | " between two."""

import uuid
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import pytest

import lorelog
from lorelog_compactor import checks, transcript
from lorelog_compactor.local import LocalExtractor
from lorelog_memory.memory import NEVER
from lorelog_memory.rules.evidence import is_sweeping, of_claim
from lorelog_memory.rules.fold import fold
from lorelog_memory.scope import Scope, key_of
from support.transcripts import entries

MARCH = datetime(2025, 3, 1, 0, 30, tzinfo=timezone(timedelta(hours=9)))


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with lorelog.connect(tmp_path_factory.mktemp("wording")) as client:
        yield client


def cases(name):
    lines = (Path(__file__).parent / "said" / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [line.replace("\\n", "\n").split(" | ") for line in lines]


def failing(name, passes):
    return [case for case in cases(name) if not passes(case)]


def message(text):
    return {"role": "assistant" if text.startswith("Agent: ") else "user", "content": text.removeprefix("Agent: ")}


def say(client, *texts, user=None, at=MARCH):
    """Gives the user, and each message's seq."""
    user = user or uuid.uuid4().hex
    session = client.session(uuid.uuid4().hex, user=user)
    seqs = [session.append(message(text), said_at=at) for text in texts]
    session.complete(wait=True)
    return user, seqs


def memories_of(client, *texts):
    return list(client.memories(user=say(client, *texts)[0]))


def standing_and_ever(texts):
    """For each message, whether a current memory quotes it, and whether any does. For speed, nothing is stored."""
    read = entries(*map(message, texts))
    conversation = transcript.conversation(read, 1, user="ana", agent="")
    claims = checks.check(LocalExtractor().claims(conversation), conversation, read)
    evidence = [of_claim(Scope("t", "u" + "a" * 16), claim, "origin", n) for n, claim in enumerate(claims)]
    sweeping = [item for item in evidence if is_sweeping(item.claim)]
    ever = [
        memory
        for key in {key_of(item.id) for item in evidence}
        for memory in fold([item for item in evidence if key_of(item.id) == key], sweeping)
    ]
    current = [memory for memory in ever if memory.periods[-1][1] == NEVER]
    quoted = [{source.seq for memory in memories for source in memory.sources} for memories in (current, ever)]
    return [(entry.seq in quoted[0], entry.seq in quoted[1]) for entry in read]


def quoted(client, name, only=None):
    """Says all the messages in one session, and gives those that a memory quotes and those that none does."""
    texts = [text for (text,) in cases(name)]
    user, seqs = say(client, *texts)
    memories = [memory for memory in client.memories(user=user, history=True) if only in (None, memory.type)]
    sources = {source.seq for memory in memories for source in memory.sources}
    return ([text for seq, text in zip(seqs, texts, strict=True) if (seq in sources) == want] for want in (True, False))


def test_facts_are_kept(client):
    _, lost = quoted(client, "facts")
    assert lost == []


def test_likes_and_standing_instructions_are_preferences(client):
    _, lost = quoted(client, "preferences", only="preference")
    assert lost == []


def test_questions_suppositions_pastes_and_one_off_requests_leave_nothing(client):
    kept, _ = quoted(client, "junk")
    assert kept == []


def test_an_update_or_retraction_retires_what_was_said_before():
    assert failing("updates", lambda case: standing_and_ever(case)[0] == (False, True)) == []


def test_compatible_facts_both_stay():
    assert failing("compatible", lambda case: standing_and_ever(case) == [(True, True)] * 2) == []


def test_what_is_supposed_reported_long_past_or_about_something_else_retires_nothing():
    assert failing("unchanged", lambda case: standing_and_ever(case)[0] == (True, True)) == []


@pytest.mark.parametrize(
    ("said", "correction", "left"),
    [
        ("My favourite colour is green.", "Actually, make that blue.", "User's favourite colour is blue."),
        ("My daughter is 8.", "Sorry, typo, she's 9.", "User's daughter is 9."),
        ("I live in Perth.", "Sorry, I meant Sydney, not Perth.", "User lives in Sydney."),
    ],
)
def test_a_correction_is_remembered_as_the_whole_statement(client, said, correction, left):
    assert [memory.text for memory in memories_of(client, said, "Agent: Noted. Anything else?", correction)] == [left]


def test_a_statement_of_nothing_but_a_secret_is_not_kept(client):
    assert memories_of(client, "My wifi password is Hunter2!zebra.") == []


def test_a_move_retires_the_home_but_not_the_job_told_in_the_same_breath(client):
    texts = {m.text for m in memories_of(client, "I live in Porto and work at Norvik.", "I moved to Graz.")}
    assert texts == {"User works at Norvik.", "User moved to Graz."}


@pytest.mark.parametrize(
    ("said", "attribute", "value"),
    [
        ("I don't live in Porto any more, I'm in Graz now", "residence", "Graz"),
        ("i don't live in porto any more, i'm in graz now", "residence", "graz"),
        ("I no longer live in Porto. I'm in Graz.", "residence", "Graz"),
        ("I'm in Graz now, I don't live in Porto any more.", "residence", "Graz"),
        ("I don't live in Porto any more, it's Graz these days.", "residence", "Graz"),
        ("I don't live in Porto any more but in Graz.", "residence", "Graz"),
        ("I used to live in Porto, but now I'm in Graz.", "residence", "Graz"),
        ("I moved to Graz. I'm in Paris this week.", "residence", "Graz"),
        ("I moved to Austria, I'm in Graz now.", "residence", "Graz"),
        ("My sister doesn't live in Rome any more, she's in Graz now.", "sister: residence", "Graz"),
        ("I don't work at Norvik any more, I'm with Brightwell now.", "employer", "Brightwell"),
        ("I used to work at Norvik, now I'm at Brightwell.", "employer", "Brightwell"),
    ],
)
def test_where_someone_is_beside_what_they_left_is_the_new_home_or_employer(client, said, attribute, value):
    user, _ = say(client, "I live in Porto.", "I work at Norvik.", "My sister lives in Rome.", said)
    before = {"residence": "Porto", "employer": "Norvik", "sister: residence": "Rome"}
    profile = client.profile(user=user)
    assert all(profile.get(name) in (each, [each]) for name, each in (before | {attribute: value}).items()), profile


def test_the_later_home_wins_though_it_is_extracted_first(client):
    user, _ = say(client, "I moved to Graz", at=datetime(2025, 6, 1, tzinfo=UTC))
    say(client, "I live in Porto", user=user)
    assert [memory.text for memory in client.memories(user=user)] == ["User moved to Graz."]


def test_yesterday_is_the_speakers_own(client):
    (memory,) = memories_of(client, "I ran a race yesterday")
    assert (memory.type, memory.text) == ("episodic", "User ran a race on 2025-02-28.")
