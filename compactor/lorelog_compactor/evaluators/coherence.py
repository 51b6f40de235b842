"""Finds turns that do not belong with the rest of the conversation."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator

from lorelog.v1.scores_pb2 import Score
from lorelog_compactor.evaluators.questions import Label, named
from lorelog_compactor.evaluators.window import Window, is_identifier, texts, tokens, verdict
from lorelog_compactor.words import terms

FLAG_BELOW = 0.7

_NEAR = 3
"""Turns this close together cannot vouch for each other, since a stray passage agrees with itself."""
_PARTICULAR = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}|\b[A-Z]{3,}\b|\b\w*\d\w+")
_USUAL_NOVELTY = 0.25
_USUAL_TURNS = 20
_GREETING = re.compile(r"(?:hi|hello|hey|good (?:morning|afternoon|evening))\b.{30}", re.IGNORECASE)
_MINE = re.compile(r"\bmy (?:user|account|customer|member|name|e-?mail|login)[^.,;]{0,80}", re.IGNORECASE)
_PAUSE_SECONDS = 600


def coherence(window: Window) -> Score:
    strays = dict(_strays(window))
    restarts, identities = list(_restarts(window)), list(_identities(window))
    weight = sum(strays.values()) + 0.3 * len(restarts) + 0.5 * len(identities)
    value = math.exp(-weight / max(1, len(window.turns) / _USUAL_TURNS))
    findings = {
        "a turn has little to do with the rest": [seq for seq, share in strays.items() if share >= 0.1],
        "the conversation starts over": restarts,
        "the person's identity changes": identities,
    }
    return verdict("coherence", value, value < FLAG_BELOW, findings, "the turns follow from each other")


def _strays(window: Window) -> Iterator[tuple[int, float]]:
    """Weighs each turn by how many of its words, and above all its names and numbers, occur nowhere else."""
    if len(window.turns) <= 2 * _NEAR:
        return
    anchors: set[str] = set()
    for entry in window.entries:
        for text in texts(entry)[entry.role in ("person", "assistant") :]:
            anchors |= terms(text) | {token.lower() for token in tokens(text)}
    said = [(terms(turn.text), {found.lower() for found in _PARTICULAR.findall(turn.text)}) for turn in window.turns]
    places: defaultdict[str, list[int]] = defaultdict(list)
    for place, (plain, particular) in enumerate(said):
        for term in plain | particular:
            places[term].append(place)

    def strange(found: set[str], place: int) -> set[str]:
        return {
            term for term in found - anchors if places[term][0] >= place - _NEAR and places[term][-1] <= place + _NEAR
        }

    for place, (plain, particular) in enumerate(said):
        odd = strange(particular, place)
        words = len(strange(plain, place)) / (len(plain) + 4) - _USUAL_NOVELTY
        names = (len(odd) + sum(map(is_identifier, odd))) / (len(particular) + 4)
        yield window.turns[place].seq, 0.5 * max(0, words) + 0.5 * names


def _restarts(window: Window) -> Iterator[int]:
    for place, turn in enumerate(window.turns[3:], 3):
        waited = (turn.said_at - window.turns[place - 1].said_at).total_seconds()
        if turn.role == "person" and waited < _PAUSE_SECONDS and _GREETING.match(turn.text):
            yield turn.seq


def _identities(window: Window) -> Iterator[int]:
    values: dict[tuple[str, Label], str] = {}
    for entry in window.entries:
        if any(result.failed for result in entry.results):
            values.clear()  # A correction is no change of identity.
        if entry.role == "person":
            for label, value in named(". ".join(_MINE.findall(entry.text[:2000]))):
                if value and values.setdefault((entry.speaker, label), value) != value:
                    yield entry.seq
