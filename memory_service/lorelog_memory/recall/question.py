"""What a query asks for."""

import re
from dataclasses import dataclass

from lorelog.times import from_us, moment_us
from lorelog_common.language.dates import MONTHS, resolve
from lorelog_memory.index.analysis import STOP_WORDS, terms
from lorelog_memory.index.base import Span

_HALF = 1000
"""Of a long query, so many characters count from each end: a request stands before or after what is pasted."""
_MOST_TERMS = 48
_MONTH = re.compile(rf"\b(?:in|of|during|on|since|by|early|late|mid)[ -]({'|'.join(MONTHS)})\b")
_ASKS_WHEN = re.compile(
    r"\b(?:when|how long|(?:what|which) (?:date|day|time|month|year)|how many (?:days|weeks|months|years))\b"
)
_ASKS_NUMBER = re.compile(r"\bhow (?:many|much|often|old)\b")


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    terms: tuple[str, ...]
    names: tuple[str, ...]
    """Its words and short phrases, any of which may be an entity."""
    dates: Span | None
    month: int
    """From 1, if it names a month and no year, or else 0."""
    asks_when: bool
    asks_number: bool


def read(query: str, now_us: int) -> Question:
    text = query if len(query) <= 2 * _HALF else f"{query[:_HALF]} {query[-_HALF:]}"
    dated = resolve(text, from_us(now_us))
    dates = Span(moment_us(dated.start), moment_us(dated.end)) if dated.start and dated.end else None
    month = _MONTH.search(text) if not re.search(r"\b\d{4}\b", text) else None
    distinct = list(dict.fromkeys(terms(text)))
    if len(distinct) > _MOST_TERMS:
        distinct = distinct[: _MOST_TERMS // 2] + distinct[-_MOST_TERMS // 2 :]
    return Question(
        text,
        tuple(distinct),
        _names(text),
        dates,
        MONTHS.index(month[1]) + 1 if month else 0,
        bool(_ASKS_WHEN.search(text.lower())),
        bool(_ASKS_NUMBER.search(text.lower())),
    )


def _names(text: str) -> tuple[str, ...]:
    found = re.findall(r"\w+(?:[-.]\w+)*", text)[: 2 * _MOST_TERMS]
    plain = [word.lower() in STOP_WORDS for word in found]
    spans = [(at, at + size) for size in (1, 2, 3) for at in range(len(found) - size + 1)]
    phrases = (" ".join(found[start:end]) for start, end in spans if not plain[start] and not plain[end - 1])
    return tuple(dict.fromkeys(phrases))[:_MOST_TERMS]
