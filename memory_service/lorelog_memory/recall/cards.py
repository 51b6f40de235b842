"""What ranking reads from a memory's text. It is the same for every query, so it is worked out once."""

import functools
import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from lorelog_memory.index.analysis import terms
from lorelog_memory.recall.packing import cost

_NAME = re.compile(r"(?<=[a-z,] )[A-Z]\w+|\"[^\"]{2,60}\"")
_DATE = re.compile(r"\b\d{4}-\d\d(?:-\d\d)?\b")
_FIGURE = re.compile(r"\d+(?:[.,:]\d+)*")
_COUNT = re.compile(r"\b(?:two|three|four|five|six|seven|eight|nine|ten|twice|second|third|fourth)\b")
_TIME = re.compile(r"\b(?:ago|last|next|since|years?|months?|weeks?|weekend|recently|just|(?:19|20)\d\d)\b", re.I)
_OWN = re.compile(r"\b(?:I|[Mm]y|[Ww]e|[Oo]ur|me)\b")
_YOU = re.compile(r"\b[Yy]our?\b")
_CHANGE = re.compile(
    r"\b(?:now|new|(?:in|de)creased|extended|shortened|reduced|raised|lowered|resched\w+|postponed|moved|updated|"
    r"changed|adjusted|revised|improved|added|reached|grown|grew|dropped|instead)\b",
    re.I,
)
_PAST = re.compile(r"\b(?:\w{3,}ed|went|got|took|had|made|saw|met|won|bought|was|were)\b")

TRAITS = ("length", "names", "figures", "time", "own", "you", "change", "past", "question", "exclaims", "aside")


class Card(NamedTuple):
    counts: Mapping[str, int]
    joined: str
    """The terms in order, with a space on each side of each."""
    figures: frozenset[str]
    cost: int
    traits: tuple[float, ...]


@functools.lru_cache(maxsize=20_000)
def card(text: str) -> Card:
    found, figures = terms(text), frozenset(_FIGURE.findall(_DATE.sub("", text)))
    traits = (
        len(found),
        min(len(_NAME.findall(text)), 3) / 3,
        bool(figures or _COUNT.search(text)),
        bool(_TIME.search(text)),
        bool(_OWN.search(text)),
        bool(_YOU.search(text)),
        bool(_CHANGE.search(text)),
        bool(_PAST.search(text)),
        "?" in text,
        "!" in text,
        "(photo" in text,
    )
    return Card(Counter(found), f" {' '.join(found)} ", figures, cost(text) + 3, traits)
