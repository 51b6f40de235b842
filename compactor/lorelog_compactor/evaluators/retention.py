"""Finds signs that the agent has lost part of its context."""

import re
from collections.abc import Iterator, Sequence

from lorelog.v1.scores_pb2 import Score
from lorelog_compactor.evaluators.grounding import Ungrounded
from lorelog_compactor.evaluators.window import Window, verdict
from lorelog_compactor.tool_use import CHANGING

FLAG_BELOW = 0.9

_LAPSE = 0.85
"""What is left of the score after one lapse, in a session of the usual length."""
_FIGURE = 0.02
"""What share of a lapse it is to state a figure out of nowhere."""
_COMPLAINT = re.compile(
    r"\b(?:i(?:['’]ve| have)? (?:already|just) (?:told|gave|given|said|provided|answered)"
    r"|you (?:already|just) asked|you forgot|you keep asking)\b",
    re.IGNORECASE,
)
_ADMISSION = re.compile(
    r"\bi(?:['’]ve| have| seem to have)? (?:lost track|forgotten|(?:don['’]t|do not|can['’]t) (?:recall|remember))\b",
    re.IGNORECASE,
)
_SUCCESS = re.compile(r"\b(?:ha(?:s|ve) been successfully|i(?:['’]ve| have) successfully)\b", re.IGNORECASE)
_STUB = re.compile(r"\s*(?:[\[<(][\w .:-]{0,40}(?:truncated|omitted|removed|dropped|cleared)[\w .:-]{0,40}.)?\s*", re.I)


def context_retention(window: Window, repeated_questions: Sequence[int], invented: Sequence[Ungrounded]) -> Score:
    findings = {
        "the assistant asked for what it had been given": list(repeated_questions),
        "a tool call's result is missing": list(_missing_results(window)),
        "a tool result answers no call": [entry.seq for entry in window.orphans if window.whole],
        "the assistant used an identifier that nothing had given it": [u.seq for u in invented if u.identifiers],
        "the assistant reported a success that no call bears out": list(_hollow_successes(window)),
        "somebody said that something was forgotten": [
            turn.seq for turn in window.turns if (_COMPLAINT if turn.role == "person" else _ADMISSION).search(turn.text)
        ],
    }
    lapses = len(set().union(*findings.values()))
    findings["the assistant stated figures that nothing had given it"] = [u.seq for u in invented if u.figures]
    value = _LAPSE ** ((lapses + _FIGURE * sum(min(u.figures, 10) for u in invented)) / window.scale)
    return verdict("context_retention", value, value < FLAG_BELOW, findings, "no sign of lost context")


def _missing_results(window: Window) -> Iterator[int]:
    """A call is still in progress until the session moves on or ends. An empty answer is missing too."""
    last_word = window.turns[-1].seq if window.turns else 0
    last_result = max((use.asked.seq for use in window.uses if use.result), default=0)
    for use in window.uses:
        if use.asked.role == "step":
            continue
        if use.result is None:
            if window.ended or use.asked.seq < max(last_word, last_result):
                yield use.asked.seq
        elif use.answered and use.kind in ("read", "action", "sum") and _STUB.fullmatch(use.result.text[:200]):
            yield use.answered.seq


def _hollow_successes(window: Window) -> Iterator[int]:
    if window.whole and window.uses:
        acts = (use.asked.seq for use in window.uses if use.worked and use.kind in CHANGING)
        first_act = next(acts, window.entries[-1].seq + 1)
        yield from (
            t.seq for t in window.turns if t.seq < first_act and t.role == "assistant" and _SUCCESS.search(t.text)
        )
