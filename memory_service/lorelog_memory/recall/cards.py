"""What ranking reads from a memory's text. It is the same for every query, so it is worked out once."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from lorelog_common.language.dates import MONTHS, WEEKDAYS
from lorelog_memory import caches
from lorelog_memory.index.analysis import terms

_NAME = re.compile(r"(?<=[a-z,] )[A-Z]\w+|\"[^\"]{2,60}\"")
_NUMBER = re.compile(
    r"(?<![\d-])\d{1,3}(?![\d-])|\b(?:two|three|four|five|six|seven|eight|nine|ten|twice|second|third)\b"
)
_TIME = re.compile(
    r"\b(?:ago|last|next|since|years?|months?|weeks?|weekend|recently|just|(?:19|20)\d\d|\d\d?:\d\d|\d+ ?[ap]m|"
    rf"{'|'.join(name.lower() for name in (*MONTHS, *WEEKDAYS) if name != 'May')}|\d+ may|may \d+)\b"
)
_RULE = re.compile(r"(?:^|[:.] )(?:please )?(?:always|never|whenever|from now on)\b")


class Card(NamedTuple):
    counts: Mapping[str, int]
    joined: str
    """The terms in order, with a space on each side of each."""
    traits: tuple[int, int, bool, bool, bool]
    """How many terms and names it has, and whether it gives a number, a time and a standing rule."""


@caches.by_text
def card(text: str) -> Card:
    found, lower = terms(text), text.lower()
    says = bool(_NUMBER.search(lower)), bool(_TIME.search(lower)), bool(_RULE.search(lower))
    return Card(Counter(found), f" {' '.join(found)} ", (len(found), len(_NAME.findall(text)), *says))
