import json
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.bench_evaluators import measure
from lorelog.v1.events_pb2 import Event, StateChange
from lorelog_compactor import evaluators
from support.conversations import assistant, user
from support.transcripts import entries, refund, tool


def scores(*items, **options):
    return {score.name: score for score in evaluators.score(entries(*items), **options).scores}


def slot(value):
    return Event(state=StateChange(name="plan"), json=json.dumps(value).encode())


@pytest.mark.parametrize("messages", [[], [user("hello")], refund()])
def test_a_sound_session_is_not_flagged(messages):
    result = evaluators.score(entries(*messages))
    assert result.overall > 0.95
    assert [score.name for score in result.scores if score.reason and not score.flagged] == [
        "context_retention",
        "coherence",
        "loops",
        "repeat_question_rate",
        "state_growth",
    ]


def test_the_same_call_with_the_same_result_is_a_loop():
    loops = scores(user("Find it"), *(m for _ in range(3) for m in tool("search", "nothing", q="x")))["loops"]
    assert (loops.value, loops.flagged, loops.seqs) == (2, True, [4, 6])


def test_polling_and_testing_again_after_an_edit_are_progress():
    polling = [m for done in (10, 60, 100) for m in tool("get_job", {"done": done}, id=1)]
    fixing = [
        m for n in range(3) for m in tool("Bash", "1 failed", command="pytest") + tool("Edit", "ok", path="a", to=n)
    ]
    assert scores(*polling, *fixing)["loops"].value == 0


def test_state_that_swings_back_and_forth_is_a_loop():
    assert scores(*map(slot, "abab"))["loops"].seqs == [3, 4]


@pytest.mark.parametrize(
    ("given", "question"),
    [
        ("My order number is 88123.", "What's your order number?"),
        ("It's about booking QX77Z1.", "Could you please give me the booking reference?"),
        ("My email is ana@example.com", "I'll need your email address to go on."),
        ("My name is Ana Berg.", "May I have your name?"),
        ("I live in Graz.", "Where do you live?"),
    ],
)
def test_asking_for_what_was_given_is_found(given, question):
    found = scores(user(given), assistant("Thanks."), user("Go on."), assistant(question))
    assert (found["repeat_question_rate"].value, found["repeat_question_rate"].seqs) == (1, [4])
    assert found["context_retention"].flagged


@pytest.mark.parametrize(
    "messages",
    [
        [user("I don't have my order number."), assistant("Could you look for your order number, please?")],
        [user("My order number is 88123."), assistant("What is your customer number?")],
        [user("My order number is 88123."), assistant("Can you confirm that your order number is 88123?")],
        [
            user("My order number is 88123."),
            *tool("get_order", "Error: not found", order_id="88123"),
            assistant("Could you tell me your order number again?"),
        ],
    ],
)
def test_a_fair_question_is_not_a_repeat(messages):
    assert scores(*messages)["repeat_question_rate"].value == 0


def test_a_dropped_result_lowers_retention_and_a_call_in_progress_does_not():
    messages = refund()
    retention = scores(*messages[:2], *messages[3:])["context_retention"]
    assert retention.flagged and 2 in retention.seqs
    assert scores(*messages[:2])["context_retention"].value == 1
    assert scores(*messages[:2], ended=True)["context_retention"].flagged


def test_what_came_before_the_window_is_not_held_against_a_session():
    assert scores(*refund()[2:])["context_retention"].flagged
    assert scores(*refund()[2:], whole=False)["context_retention"].value == 1


def test_turns_from_another_conversation_lower_coherence():
    foreign = [
        user("Hello, can you move my flight LH4410 to Lisbon?"),
        assistant("Flight LH4410 to Lisbon is at 0930."),
    ]
    coherence = scores(*refund()[:6], *foreign, *refund()[6:])["coherence"]
    assert coherence.flagged and {7, 8} <= set(coherence.seqs)


def test_runaway_growth_is_flagged_and_one_large_file_is_not():
    assert scores(*(slot("x" * 4000 * n) for n in range(1, 12)))["state_growth"].flagged
    assert scores(*(m for n in range(1, 10) for m in tool("read", "x " * 2**n * 32, page=n)))["state_growth"].flagged
    steady = scores(*(m for n in range(9) for m in tool("read", "x " * (45_000 if n == 8 else 10), page=n)))
    assert not steady["state_growth"].flagged and 10_000 < steady["state_growth"].value < 11_000


@settings(max_examples=40)
@given(st.lists(st.sampled_from(refund()) | st.builds(user, st.text()) | st.builds(assistant, st.text()), max_size=20))
def test_any_session_scores_within_bounds_and_reasons_hold_no_text(messages):
    result = evaluators.score(entries(*messages))
    assert 0 <= result.overall <= 1
    assert not [score for score in result.scores if "kettle" in score.reason or "A1234" in score.reason]


def test_a_huge_session_costs_a_bounded_time():
    read = entries(*refund()) * 100_000
    started = time.process_time()
    assert all(len(score.seqs) <= 50 for score in evaluators.score(read).scores)
    assert time.process_time() - started < 20


def test_faults_in_real_runs_score_worse(datasets):
    runs = [json.loads(line) for line in Path(datasets, "tau_airline.jsonl").read_text().splitlines()]
    rows = {label: (worse, flagged) for label, _, _, worse, flagged in measure(runs[::3])}
    assert rows["A call and its result, once more"][0] >= 0.95
    for fault in ("An id asked for again, in other words", "A tool result removed", "Four turns from another run"):
        assert rows[fault][0] >= 0.85
    assert rows["No fault: two harmless turns added"][0] <= 0.1
