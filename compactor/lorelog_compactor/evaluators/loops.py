"""Counts returns to the same call, reply or state with no progress in between."""

from collections import defaultdict
from collections.abc import Iterator

from lorelog.v1.scores_pb2 import Score
from lorelog_compactor.evaluators.window import Window, verdict
from lorelog_compactor.tool_use import CHANGING

FLAG_FROM = 2
_SHORTEST_REPLY = 40


def loops(window: Window) -> Score:
    calls, replies, states = list(_calls(window)), list(_replies(window)), list(_states(window))
    count = len(calls) + len({*replies} - {*calls}) + len(states)
    findings = {
        "a call was repeated with the same result": calls,
        "a reply was repeated word for word": replies,
        "a state slot went back to an earlier value": states,
    }
    return verdict("loops", count, count >= FLAG_FROM, findings, "no call, reply or state came round again")


def _calls(window: Window) -> Iterator[int]:
    """A change to the world makes any call worth repeating. So does a person's word, unless the call had failed."""
    spoke = iter([turn.seq for turn in window.turns if turn.role == "person"])
    next_word = next(spoke, None)
    seen: set[tuple[bytes, bytes]] = set()
    since_change: set[tuple[bytes, bytes]] = set()
    since_word: set[tuple[bytes, bytes]] = set()
    for use in window.uses:
        while next_word is not None and next_word < use.asked.seq:
            since_word.clear()
            next_word = next(spoke, None)
        outcome = (use.call.digest, use.result.digest if use.result else b"")
        if outcome in since_change and (use.failed or outcome in since_word):
            yield use.asked.seq
        elif outcome not in seen and use.worked and use.kind in CHANGING:
            since_change.clear()
        for outcomes in (seen, since_change, since_word):
            outcomes.add(outcome)


def _replies(window: Window) -> Iterator[int]:
    recent: list[str] = []
    for entry in window.entries:
        if entry.results:
            recent.clear()
        elif entry.role == "assistant" and not entry.calls and len(entry.text) >= _SHORTEST_REPLY:
            if entry.text in recent:
                yield entry.seq
            recent = [*recent[-2:], entry.text]


def _states(window: Window) -> Iterator[int]:
    """A slot may well swing between values while other things move on."""
    values: defaultdict[str, list[bytes]] = defaultdict(list)
    results: set[bytes] = set()
    for entry in window.entries:
        news = {result.digest for result in entry.results} - results
        if entry.role == "person" or news:
            results |= news
            values.clear()
        elif entry.role == "state":
            held = values[entry.slot]
            if entry.digest in held and entry.digest != held[-1]:
                yield entry.seq
            held.append(entry.digest)
