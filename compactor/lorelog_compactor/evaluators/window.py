"""The bounded part of a session that the evaluators read, and what they share."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from lorelog.v1.scores_pb2 import Score
from lorelog_compactor.tool_use import Use, pair
from lorelog_compactor.transcript import Entry

MOST_ENTRIES = 2000
MOST_CHARS = 2_000_000
MOST_SEQS = 50

_TURN_CHARS = 4000
_USUAL_TURNS = 50
_TOKEN = re.compile(r"[A-Za-z0-9_]+")
_ESCAPE = re.compile(r"\\[nrt]")


@dataclass(frozen=True)
class Window:
    entries: Sequence[Entry]
    whole: bool
    """Nothing came before the first entry."""
    ended: bool
    turns: Sequence[Entry]
    """What people and the assistant said, cut to a bounded length."""
    uses: Sequence[Use]
    orphans: Sequence[Entry]

    @classmethod
    def over(cls, entries: Sequence[Entry], *, whole: bool, ended: bool) -> "Window":
        kept: list[Entry] = []
        room = MOST_CHARS
        for entry in reversed(entries[-MOST_ENTRIES:]):
            kept.append(entry)
            if (room := room - sum(map(len, texts(entry)))) < 0:
                break
        kept.reverse()
        turns = [_cut(entry) for entry in kept if entry.text and entry.role in ("person", "assistant")]
        return cls(kept, whole and len(kept) == len(entries), ended, turns, *pair(kept))

    @property
    def scale(self) -> float:
        """How many sessions of the usual length it amounts to, so that a long one is not worse for being long."""
        return max(1, len(self.turns) / _USUAL_TURNS)


def _cut(turn: Entry) -> Entry:
    half = _TURN_CHARS // 2
    return turn if len(turn.text) <= _TURN_CHARS else replace(turn, text=f"{turn.text[:half]}\n{turn.text[-half:]}")


def texts(entry: Entry) -> list[str]:
    return [entry.text, *(call.arguments for call in entry.calls), *(result.text for result in entry.results)]


def tokens(text: str) -> list[str]:
    return _TOKEN.findall(_ESCAPE.sub(" ", text))


def is_identifier(token: str) -> bool:
    """Such as an order code or a user name: letters with digits, a long number, or a long run of capitals."""
    if len(token) < 5:
        return False
    if token.isalpha():
        return token.isupper() and len(token) >= 6
    return any(map(str.isdigit, token)) and not re.fullmatch(r"\d+[a-z]+|\d\dT\d\d|\d+000", token)


def verdict(name: str, value: float, flagged: bool, findings: Mapping[str, Iterable[int]], clean: str) -> Score:
    """`findings` gives the events behind each kind of trouble."""
    found = {what: seqs for what, events in findings.items() if (seqs := set(events))}
    reason = "; ".join(f"{what} ({len(seqs)})" for what, seqs in found.items())
    behind = sorted(set().union(*found.values()))[:MOST_SEQS]
    return Score(name=name, value=round(value, 4), flagged=flagged, reason=reason or clean, seqs=behind)
