"""How two memories stand to each other: one says the same as the other, or brings it up to date.

Both go by words, not vectors: to an embedding, a meeting at 3 and a meeting at 4 are all but the same.
"""

import re
from collections.abc import Collection
from typing import NamedTuple

from lorelog_common.language.dates import MONTHS, WEEKDAYS
from lorelog_common.language.words import wordset
from lorelog_memory import caches
from lorelog_memory.index.analysis import stem, words
from lorelog_memory.index.entries import stated
from lorelog_memory.memory import Memory
from lorelog_memory.recall.cards import card

_FILLER = wordset("a actually also an definitely indeed just lot much quite really so still the too totally very")
_MONTH = rf"(?:{'|'.join(name[:3] for name in MONTHS)})[a-z]*"
_WEEKDAY = "|".join(WEEKDAYS)
_AMOUNT = r"\d+(?:[.,]\d+)*"
_FIGURE = re.compile(
    rf"(?P<money>[$€£¥]\s?{_AMOUNT}|{_AMOUNT}\s?(?:[$€£¥]|dollars|euros|pounds|USD|EUR|GBP))"
    rf"|(?P<share>{_AMOUNT}\s?(?:%|percent))"
    r"|(?P<clock>\d\d?(?::\d\d)?\s?[AaPp]\.?[Mm]\b|\d\d?:\d\d)"
    rf"|(?P<day>\d{{4}}-\d\d-\d\d|{_MONTH}\.? \d\d?(?!\d)|\d\d?(?:st|nd|rd|th)? {_MONTH}|{_WEEKDAY})"
    r"|(?P<year>(?:19|20)\d\d\b)"
    rf"|(?P<number>{_AMOUNT}|\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)\b)"
)
_CHANGE = re.compile(
    r"\b(?:now|instead|no longer|(?:in|de)creased|extended|shortened|reduced|raised|lowered|rescheduled|postponed|"
    r"(?:moved|pushed|changed|switched|grown|grew|dropped|improved) (?:\w+ ){0,4}to|updated|adjusted|"
    r"revised|replaced)\b",
    re.IGNORECASE,
)


class _Values(NamedTuple):
    figures: frozenset[tuple[str, str]]
    """Each with its kind."""
    kinds: frozenset[str]
    tells_of_change: bool


@caches.by_text
def gist(text: str) -> str:
    """Equal for texts that differ only in case, punctuation, endings, articles and emphasis."""
    signs = re.findall(r"[$€£¥%<>=+]|-(?=\d)", text)
    return " ".join([*(stem(word) for word in words(text) if word not in _FILLER), *signs]) or text


@caches.by_text
def _values(text: str) -> _Values:
    figures = frozenset((match.lastgroup or "", match[0]) for match in _FIGURE.finditer(text))
    return _Values(figures, frozenset(kind for kind, _ in figures), bool(_CHANGE.search(text)))


def updates(newer: Memory, older: Memory, asked: Collection[str]) -> bool:
    """Whether one reads as a later word on what was asked: another figure of the same kind, or a stated change."""
    if newer.said_us <= older.said_us or newer.subject != older.subject:
        return False
    new, old = _values(newer.text), _values(older.text)
    differs = bool(new.figures) and any(kind in old.kinds for kind, _ in new.figures - old.figures)
    if not (differs or new.tells_of_change):
        return False
    topic = card(stated(older)).counts.keys() & asked
    shared = len(card(stated(newer)).counts.keys() & topic)
    return shared > 0 and (shared >= min(2, len(topic)) or (differs and new.tells_of_change))
