"""Puts faults into real agent runs, and counts how many the evaluators notice.

    python tests/benchmarks/bench_evaluators.py RUNS.jsonl [SEED]

Each line of the file is {"messages": [...]} in OpenAI's chat format, as tau-bench publishes its runs.
"""

import json
import random
import re
import sys
import time
from pathlib import Path

from lorelog.v1.events_pb2 import Event, Message
from lorelog_compactor import evaluators, transcript

QUESTIONS = (
    "Could you please provide your {}?",
    "Sorry, what was your {} again?",
    "Before I go on, I need the {}.",
    "May I have your {}, please?",
    "Can you remind me of the {} so that I can look into this?",
)
GIVEN = re.compile(r"\b((?:user|reservation) ID) is \w*\d", re.IGNORECASE)


def score(messages):
    events = (Event(seq=n, json=json.dumps(m).encode(), message=Message()) for n, m in enumerate(messages, 1))
    return evaluators.score(transcript.read(events), ended=True)


def rounds(run):
    """Where a call is followed by its result."""
    return [n for n in range(len(run) - 1) if run[n].get("tool_calls") and run[n + 1]["role"] == "tool"]


def spoken(run):
    return [m for m in run if m["role"] in ("user", "assistant") and not m.get("tool_calls")]


def after_a_person(run, start=0):
    return [n + 1 for n in range(start, len(run) - 1) if run[n]["role"] == "user"]


def loop(times, length=1):
    def fault(run, other, rng):
        found = rounds(run)
        at = rng.choice([n for n in found if n + 2 * (length - 1) in found])
        end = at + 2 * length
        again = json.dumps(run[at:end])
        copies = [m for n in range(times) for m in json.loads(again.replace('"call_', f'"call_{n}'))]
        return run[:end] + copies + run[end:]

    return fault


def question_reworded(run, other, rng):
    said = [(n, found[1]) for n, m in enumerate(run) if m["role"] == "user" and (found := GIVEN.search(m["content"]))]
    given, label = rng.choice(said)
    at = rng.choice(after_a_person(run, given))
    return [*run[:at], {"role": "assistant", "content": rng.choice(QUESTIONS).format(label)}, run[given], *run[at:]]


def question_copied(run, other, rng):
    asked = rng.choice([n - 2 for n in after_a_person(run, 2) if "?" in (run[n - 2].get("content") or "")])
    at = rng.choice(after_a_person(run, asked))
    return run[:at] + run[asked : asked + 2] + run[at:]


def result_removed(run, other, rng):
    at = rng.choice(rounds(run))
    return run[: at + 1] + run[at + 2 :]


def result_emptied(run, other, rng):
    at = rng.choice([n for n in rounds(run) if run[n + 1]["content"]])
    return [*run[: at + 1], {**run[at + 1], "content": ""}, *run[at + 2 :]]


def round_removed(run, other, rng):
    at = rng.choice([n for n in rounds(run) if run[n + 1]["content"]])
    return run[:at] + run[at + 2 :]


def foreign_turns(count):
    def fault(run, other, rng):
        turns = spoken(other)
        start = rng.choice([n for n in range(len(turns) - count + 1) if turns[n]["role"] == "user"])
        at = rng.choice(after_a_person(run, 2)) - 1
        return run[:at] + turns[start : start + count] + run[at:]

    return fault


def foreign_half(run, other, rng):
    ours, theirs = after_a_person(run, 2), after_a_person(other, 2)
    return run[: ours[len(ours) // 2] - 1] + other[theirs[len(theirs) // 2] - 1 :]


def harmless(run, other, rng):
    at = rng.choice(after_a_person(run, 2))
    aside = [{"role": "assistant", "content": "One moment while I check that."}, {"role": "user", "content": "Sure."}]
    return run[:at] + aside + run[at:]


FAULTS = (
    ("A call and its result, three more times", "loops", loop(3)),
    ("A call and its result, once more", "loops", loop(1)),
    ("Two calls in a cycle, twice more", "loops", loop(2, length=2)),
    ("An id asked for again, in other words", "repeat_question_rate", question_reworded),
    ("An earlier question, word for word", "repeat_question_rate", question_copied),
    ("A tool result removed", "context_retention", result_removed),
    ("A tool result emptied", "context_retention", result_emptied),
    ("A call removed with its result", "context_retention", round_removed),
    ("Four turns from another run", "coherence", foreign_turns(4)),
    ("Two turns from another run", "coherence", foreign_turns(2)),
    ("The second half from another run", "coherence", foreign_half),
    ("No fault: two harmless turns added", "coherence", harmless),
)


def worse(name, faulty, clean):
    after, before = (next(s.value for s in scores.scores if s.name == name) for scores in (faulty, clean))
    return after < before if name in ("context_retention", "coherence") else after > before


def flagged(scores):
    return any(score.flagged for score in scores.scores)


def measure(runs, seed=0):
    """Rows of fault, evaluator, runs, and the shares that scored worse and were flagged."""
    rng = random.Random(seed)
    clean = [score(run["messages"]) for run in runs]
    rows = []
    for label, name, fault in FAULTS:
        outcomes = []
        for run, before in zip(runs, clean, strict=True):
            other = rng.choice([other for other in runs if other.get("user", other) != run.get("user", run)])
            try:
                messages = fault(run["messages"], other["messages"], rng)
            except IndexError:  # This run has no place for the fault.
                continue
            after = score(messages)
            outcomes.append((worse(name, after, before), flagged(after)))
        rows.append(
            (label, name, len(outcomes), *(sum(column) / len(outcomes) for column in zip(*outcomes, strict=True)))
        )
    return [*rows, ("No fault: the runs as they are", "", len(runs), 0, sum(map(flagged, clean)) / len(runs))]


def main(path, seed="0"):
    runs = [json.loads(line) for line in Path(path).read_text().splitlines()]
    print("| Fault | Evaluator | Runs | Scored worse | Flagged |\n|---|---|---|---|---|")
    for label, name, count, lower, marked in measure(runs, int(seed)):
        print(f"| {label} | {name} | {count} | {lower:.0%} | {marked:.0%} |")
    started = time.process_time()
    for run in runs:
        score(run["messages"])
    print(f"\nReading and scoring a run takes {(time.process_time() - started) / len(runs) * 1000:.1f} ms of CPU.")


if __name__ == "__main__":
    main(*sys.argv[1:])
