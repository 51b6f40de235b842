"""Finds signs that the agent has lost part of its context."""

import re
from collections.abc import Iterator, Sequence

from lorelog.v1.scores_pb2 import Score
from lorelog_compactor.evaluators.window import Window, is_identifier, texts, tokens, verdict
from lorelog_compactor.transcript import LONGEST_OUTPUT

_WEIGHT = 4
"""One lapse weighs as much as this many replies."""
_COMPLAINT = re.compile(
    r"\b(?:i(?:['’]ve| have)? (?:already|just) (?:told|gave|given|said|provided|answered)"
    r"|you (?:already|just) asked|you forgot|you keep asking)\b",
    re.IGNORECASE,
)
_ADMISSION = re.compile(
    r"\bi(?:['’]ve| have| seem to have)? (?:lost track|forgotten|(?:don['’]t|do not|can['’]t) (?:recall|remember))\b",
    re.IGNORECASE,
)
_STUB = re.compile(
    r"\s*(?:[\[<(][\w .:-]{0,40}(?:truncated|omitted|removed|dropped|cleared)[\w .:-]{0,40}[\]>)])?\s*", re.I
)


def context_retention(window: Window, repeated_questions: Sequence[int]) -> Score:
    findings = {
        "the assistant asked for what it had been given": list(repeated_questions),
        "a tool call's result is missing": list(_missing_results(window)),
        "a tool result answers no call": [entry.seq for entry in window.orphans if window.whole],
        "the assistant used an identifier that nothing had given it": list(ungrounded(window)),
        "somebody said that something was forgotten": [
            turn.seq for turn in window.turns if (_COMPLAINT if turn.role == "person" else _ADMISSION).search(turn.text)
        ],
    }
    lapses = len(set().union(*findings.values()))
    replies = max(window.replies, 1)
    value = replies / (replies + _WEIGHT * lapses)
    return verdict("context_retention", value, lapses > 0 and value < 0.95, findings, "no sign of lost context")


def _missing_results(window: Window) -> Iterator[int]:
    """A call is still in progress until somebody speaks after it. A look-up that says nothing at all is missing too."""
    last_word = window.turns[-1].seq if window.turns else 0
    last_result = max((use.asked.seq for use in window.uses if use.result), default=0)
    for use in window.uses:
        if use.result is None:
            if use.asked.seq < max(last_word, last_result) and use.asked.role != "step":
                yield use.asked.seq
        elif use.answered and use.kind in ("read", "action") and _STUB.fullmatch(use.result.text[:200]):
            yield use.answered.seq


def ungrounded(window: Window) -> Iterator[int]:
    """Replies and calls with an identifier out of nowhere, of a shape that the session's own identifiers have."""
    if not window.whole:
        return
    known: set[str] = set()
    shapes: set[str] = set()
    made = {id(use.call) for use in window.uses if use.kind in ("read", "action")}
    for entry in window.entries:
        if entry.role == "assistant":
            values = (value for call in entry.calls if id(call) in made for value in call.fields.values())
            passed = [value for value in values if tokens(value) == [value]]
            new = {token for token in tokens(entry.text) if is_identifier(token) and _shape(token) in shapes}
            if {token.lower() for token in (*new, *filter(is_identifier, passed))} - known:
                yield entry.seq
        if any(len(result.text) >= LONGEST_OUTPUT for result in entry.results):
            return  # What was cut off could have held anything.
        found = {token for text in texts(entry) for token in tokens(text)}
        known |= {part for token in found for part in (token.lower(), *token.lower().split("_"))}
        if entry.role != "assistant":
            shapes |= {_shape(token) for token in found if is_identifier(token)}


def _shape(token: str) -> str:
    return re.sub("[a-z]+", "a", re.sub("[A-Z0-9]", "X", token))
