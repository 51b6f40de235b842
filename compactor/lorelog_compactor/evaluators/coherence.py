"""Finds turns that do not belong with the rest of the conversation."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from lorelog.v1.scores_pb2 import Score
from lorelog_compactor.evaluators.grounding import Ungrounded
from lorelog_compactor.evaluators.questions import Label, named
from lorelog_compactor.evaluators.window import Window, is_identifier, texts, tokens, verdict
from lorelog_compactor.terms import terms

FLAG_BELOW = 0.72

_LONGEST_PASSAGE = 6
_ASIDE_TERMS = 2
"""A turn with no more terms than this, such as "One moment", neither follows a thread nor breaks it."""
_NEAR = 3
"""Turns this close together cannot vouch for each other, since a stray passage agrees with itself."""
_PARTICULAR = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}|\b[A-Z]{3,}\b|\b\w*\d\w+")
_GREETING = re.compile(r"(?:hi|hello|hey|good (?:morning|afternoon|evening))\b(?!.{0,12}(?:again|back)).{30}", re.I)
_MINE = re.compile(r"\bmy (?:user|account|customer|member|name|e-?mail|login)[^.,;]{0,80}", re.IGNORECASE)
_PAUSE_SECONDS = 600


def coherence(window: Window, invented: Sequence[Ungrounded]) -> Score:
    signs = {
        "the conversation reads better without a passage": dict(sorted(_intrusions(window))),
        "a turn names things that occur nowhere else": dict(_strays(window)),
        "a reply speaks of things out of nowhere": {
            u.seq: 0.15 * min(u.identifiers, 3) + 0.005 * min(u.figures, 10) for u in invented
        },
        "the conversation starts over": dict.fromkeys(_restarts(window), 0.3),
        "the person's identity changes": dict.fromkeys(_identities(window), 0.4),
    }
    value = math.exp(-sum(sum(weights.values()) for weights in signs.values()) / window.scale)
    findings = {what: [seq for seq, weight in weights.items() if weight >= 0.05] for what, weights in signs.items()}
    return verdict("coherence", value, value < FLAG_BELOW, findings, "the turns follow from each other")


def _intrusions(window: Window) -> Iterator[tuple[int, float]]:
    """Passages whose neighbours have more in common with each other than with the passage's ends."""
    full = [(turn, found) for turn in window.turns if len(found := terms(turn.text)) > _ASIDE_TERMS]
    turns, said = [turn for turn, _ in full], [found for _, found in full]
    counts = Counter(term for turn in said for term in turn)
    rarity = {term: math.log(1 + len(said) / count) ** 2 for term, count in counts.items()}
    sizes = [math.sqrt(sum(rarity[term] for term in turn)) + 2 for turn in said]

    def alike(a: int, b: int) -> float:
        return sum(rarity[term] for term in said[a] & said[b]) / (sizes[a] * sizes[b])

    links = [alike(place, place + 1) for place in range(len(said) - 1)]
    for length in range(2, _LONGEST_PASSAGE + 1):
        for start in range(1, len(said) - length):
            end = start + length
            gain = alike(start - 1, end) - links[start - 1] - links[end - 1]
            if gain > 0 and turns[start - 1].role != turns[end].role:
                inside = Counter(term for turn in said[start:end] for term in turn)
                own = sum(count == counts[term] for term, count in inside.items())
                yield turns[start].seq, 0.4 * gain * min(1, 2 * own / len(inside))


def _strays(window: Window) -> Iterator[tuple[int, float]]:
    """Weighs each turn by its names and numbers that no tool, system prompt or distant turn knows."""
    anchors: set[str] = set()
    for entry in window.entries:
        for text in texts(entry)[entry.role in ("person", "assistant") :]:
            anchors |= {part for token in tokens(text.lower()) for part in (token, *token.split("_"))}
    said = [set(_PARTICULAR.findall(turn.text)) for turn in window.turns]
    places: defaultdict[str, list[int]] = defaultdict(list)
    for place, names in enumerate(said):
        for name in names:
            places[name].append(place)
    for place, names in enumerate(said[2:-1], 2):
        odd = [n for n in names if n.lower() not in anchors and places[n][-1] - places[n][0] <= _NEAR]
        share = (len(odd) + 2 * sum(map(is_identifier, odd))) / (len(names) + 3)
        yield window.turns[place].seq, 0.05 * share + 0.2 * max(0, share - 0.25)


def _restarts(window: Window) -> Iterator[int]:
    for place, turn in enumerate(window.turns[2:], 2):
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
