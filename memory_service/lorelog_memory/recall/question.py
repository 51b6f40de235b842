"""What a query asks for."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from lorelog.times import from_us, moment_us
from lorelog_common.language.dates import MONTHS, resolve
from lorelog_common.language.words import lowered, occurrences
from lorelog_memory.index.analysis import STOP_WORDS, terms
from lorelog_memory.index.base import Span

_HALF = 1000
"""Of a long query, so many characters count from each end: a request stands before or after what is pasted."""
_MOST_TERMS = 48
_MONTH = re.compile(rf"\b(?:in|of|during|on|since|by|early|late|mid)[ -]({'|'.join(MONTHS)})\b")
_ASKS_WHEN = re.compile(
    r"\b(?:when|how long|(?:what|which) (?:date|day|time|month|year)|how many (?:days|weeks|months|years))\b"
)
_IDENTIFIER = re.compile(r"(?!(?:19|20)\d\ds?$|\d+[a-z]{1,3}$)(?=.*\d)[a-z\d]{4,}")
"""Not a year, and not a number with its unit."""
_ASKS_OVERVIEW = re.compile(r"\b(?:summar|overview|recap|timeline|everything|throughout|across|over time|so far)")
_PAST = re.compile(r"\b(?:did|was|were|had|said|told|happened|(?:have|has) (?:i|we|he|she|they))\b")
_NAME_START, _NAME_END = re.compile(r"(?<![\w-])"), re.compile(r"(?:['’]s)?(?![\w-])")
_ASKS_NUMBER = re.compile(r"\bhow (?:many|much|often|old)\b")


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    """What is embedded."""
    terms: tuple[str, ...]
    identifiers: tuple[str, ...]
    """The terms that are codes or long numbers."""
    names: tuple[str, ...]
    """Its words and short phrases, any of which may be an entity."""
    dates: Span | None
    looks_back: bool
    """The dates are over, or it asks in the past tense. "What shall I cook today?" is not about what was said today."""
    month: int
    """From 1, if it names a month and no year, or else 0."""
    asks_when: bool
    asks_number: bool
    asks_overview: bool
    speakers: tuple[str, ...]
    """Those that it names, in order. They are left out of the text and terms, where they would match all they said."""


def read(query: str, now_us: int, speakers: Collection[str] = ()) -> Question:
    text = query if len(query) <= 2 * _HALF else f"{query[:_HALF]} {query[-_HALF:]}"
    dated = resolve(text, from_us(now_us))
    dates = Span(moment_us(dated.start), moment_us(dated.end)) if dated.start and dated.end else None
    month = _MONTH.search(text) if not re.search(r"\b\d{4}\b", text) else None
    named = named_in(text, speakers)
    without = text
    for speaker in named:
        for start, end in reversed(_mentions(without, speaker)):
            without = without[:start] + without[end:]
        without = " ".join(without.split())
    text = without if terms(without) else text
    distinct = list(dict.fromkeys(terms(text)))
    if len(distinct) > _MOST_TERMS:
        distinct = distinct[: _MOST_TERMS // 2] + distinct[-_MOST_TERMS // 2 :]
    return Question(
        text,
        tuple(distinct),
        tuple(filter(_IDENTIFIER.fullmatch, distinct)),
        _names(text),
        dates,
        bool(dates and (dates.end <= now_us or _PAST.search(text.lower()))),
        MONTHS.index(month[1]) + 1 if month else 0,
        bool(_ASKS_WHEN.search(text.lower())),
        bool(_ASKS_NUMBER.search(text.lower())),
        bool(_ASKS_OVERVIEW.search(text.lower())),
        named,
    )


def named_in(query: str, speakers: Collection[str]) -> tuple[str, ...]:
    found = ((_mentions(query[:_HALF], speaker), speaker) for speaker in speakers)
    return tuple(speaker for _, speaker in sorted((spans[0][0], speaker) for spans, speaker in found if spans))


def _mentions(text: str, speaker: str) -> list[tuple[int, int]]:
    """A name that is also a common word, such as Will, counts only with its capital."""
    if speaker.lower() in STOP_WORDS:
        return occurrences(text, speaker.title(), _NAME_START, _NAME_END)
    return occurrences(lowered(text), lowered(speaker), _NAME_START, _NAME_END)


def _names(text: str) -> tuple[str, ...]:
    found = re.findall(r"\w+(?:[-.]\w+)*", text)[: 2 * _MOST_TERMS]
    plain = [word.lower() in STOP_WORDS for word in found]
    spans = [(at, at + size) for size in (1, 2, 3) for at in range(len(found) - size + 1)]
    phrases = (" ".join(found[start:end]) for start, end in spans if not plain[start] and not plain[end - 1])
    return tuple(dict.fromkeys(phrases))[:_MOST_TERMS]
