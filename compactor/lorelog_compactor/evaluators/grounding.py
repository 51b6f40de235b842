"""Finds the identifiers and figures that the assistant uses although nothing had given them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lorelog_compactor.evaluators.window import Window, is_identifier, texts, tokens
from lorelog_compactor.transcript import LONGEST_OUTPUT

_SEARCHES = frozenset({"query", "q", "pattern"})
_ORDINARY = re.compile(r"[A-Za-z]+\d?|\d+")
"""In prose, words such as README or python3 and plain numbers need no source."""
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3})")
_LOWER, _UPPER_OR_DIGIT = re.compile("[a-z]+"), re.compile("[A-Z0-9]")


class Ungrounded(NamedTuple):
    seq: int
    identifiers: int
    figures: int
    """Weaker evidence, since the assistant may have worked them out."""


def ungrounded(window: Window) -> Iterator[Ungrounded]:
    """An agent without tools speaks from what it knows, so this says nothing of one."""
    if not window.whole or not window.uses:
        return
    known: set[str] = set()
    shapes: set[str] = set()
    made = {id(use.call) for use in window.uses if use.kind in ("read", "action")}
    for entry in window.entries:
        if entry.role == "assistant":
            said = {token for token in _tokens(entry.text) if token.lower() not in known}
            calls = [call for call in entry.calls if id(call) in made]
            passed = {token for call in calls for token in _tokens(call.arguments) if token.lower() not in known}
            whole_values = {value for call in calls for name, value in call.fields.items() if name not in _SEARCHES}
            identifiers = [
                token
                for token in filter(is_identifier, said | passed)
                if token in whole_values or (not _ORDINARY.fullmatch(token) and _shape(token) in shapes)
            ]
            figures = [token for token in said | passed if token.isdigit() and len(token) >= 2]
            if identifiers or figures:
                yield Ungrounded(entry.seq, len(identifiers), len(figures))
        if any(len(result.text) >= LONGEST_OUTPUT for result in entry.results):
            return  # What was cut off could have held anything.
        found = {token for text in texts(entry) for token in _tokens(text)}
        known |= {part for token in found for part in (token.lower(), *token.lower().split("_"))}
        if entry.role != "assistant":
            shapes |= {_shape(token) for token in found if is_identifier(token)}


def _tokens(text: str) -> list[str]:
    return tokens(_THOUSANDS.sub("", text))


def _shape(token: str) -> str:
    return _LOWER.sub("a", _UPPER_OR_DIGIT.sub("X", token))
