"""A clause made plain for the attribute rules: contractions written out, fillers gone, and its subject taken off."""

import re
from dataclasses import dataclass

from lorelog_common.language.dates import WEEKDAYS
from lorelog_common.language.words import ADVERBS, KIN, expand, pattern, singular, wordset

PRONOUN = pattern(r"\b(?:it|that|this|those|these|them|you|your|him|her|there|here|how|what|when|one)\b")

_CHANGED = pattern(
    r"\b(?:(?<!right )(?<!for )now(?! and (?:then|again))|these days|nowadays|actually|instead|any ?more|no longer"
    r"|updated|going forward"
    r"|(?:my|our|the) new|from (?:here|now) on)\b"
)
_ADDS = pattern(
    r"\b(?:also|too|as well|second|another|on the side|part[- ]time|(?:on|at) weekends|during the week|in the evenings"
    r"|as a freelancer)\b"
)
_FILLER = pattern(
    r"\b(?:from now on|going forward|these days|nowadays|right now|at the moment|for good|any ?more|any longer"
    r"|instead(?! of)|after all"
    r"|by the way|btw|though$|please$|a lot(?! of)|as well|too$|fully|completely|(?<=have )since"
    rf"|{'|'.join(sorted(ADVERBS - {'never'}))})\b"
)
_WHEN_FIRST = pattern(
    r"^(?:(?:as of|since|starting|last|this|after) [^,]{1,25}, |(?:as of |since )?(?:yesterday|today"
    r"|(?:last|this) \w+|(?<=since )\w+|sadly|unfortunately|happily|luckily),? (?=i |we |my |our |the )"
    r"|(?:it )?turns out"
    r"(?: that)?,? )"
)
_HOW_OFTEN_FIRST = pattern(r"^((?:on|every|most) \w+(?: \w+)?),? ((?:i|we) .+)")
_TAIL = pattern(
    r",? (?:because|since|due to|so that|but|which|although|though)\b"
    r"|, (?:so|as|not|and|up from|down from|we|occasionally)\b| [-–—] |: | \("
)
_OTHER = pattern(rf"(?:(?:my|our) ((?:\w+ )?(?:{KIN}))\b,? ?)?((?-i:[A-Z][^\W\d]+(?: [A-Z][^\W\d]+)?))?,? ?(?=[a-z])")
_NAME = (
    r"(?:the )?((?:(?:san|santa|los|las|st|hong|cape|tel|buenos) )?[^\W\d][\w&.'-]*"
    r"(?: (?:(?:de|am|of|upon) )?(?-i:[A-ZÀ-Þ])[\w&.'-]*){0,3})"
)
_AFTER_A_NAME = pattern(
    r"$|[,;.!]| (?:\W|(?:an?|about|after|and|around|as|at|back|before|by|city|during|for|from|full|in|last|near|next|on"
    r"|over|part|remotely|since|so|this|to|two|three|where|with|\w+ing|\w+ly|area|downtown)\b)"
)
_NO_NAME = pattern(
    r"(?:an?|my|our|his|her|their|this|that|home|nights?|work|fear|hope|town|city|new|another|sales|marketing|tech|it"
    r"|finance|school|college|bed|in|on|with|as|for|from|to|early|\w+ing)\b"
)

_TURNS = wordset("moved relocated switched stopped quit left joined turned sold resigned retired got became")


@dataclass(frozen=True)
class Said:
    text: str
    whole: str
    """With its fillers and dates."""
    changed: bool
    """It is worded as a change."""
    adds: bool
    """It is worded as an addition."""
    careless: bool
    """It has no capitals, so names cannot be told by them."""

    def match(self, source: str) -> re.Match[str] | None:
        return pattern(source).match(self.text)

    def name(self, source: str) -> str:
        """The name that follows these words, or ""."""
        found = self.match(source + _NAME)
        if not found or not (found[1][0].isupper() or self.careless) or found[1].title() in WEEKDAYS:
            return ""
        if not _AFTER_A_NAME.match(self.text, found.end()):  # It only describes a noun, as in "the Friday class".
            return ""
        return "" if found[1].islower() and _NO_NAME.match(found[1]) else found[1]


def plain(clause: str, changed: bool) -> Said:
    full = expand(clause).rstrip(".!? ")
    text = " ".join(_FILLER.sub("", pattern(r"\bno longer\b").sub("not", full)).split()).strip(", ")
    text = _HOW_OFTEN_FIRST.sub(r"\2 \1", _WHEN_FIRST.sub("", text))
    return Said(text, full, changed or bool(_CHANGED.search(full)), bool(_ADDS.search(full)), clause.islower())


def head(text: str) -> str:
    """Without a trailing reason or aside."""
    return _TAIL.split(text, maxsplit=1)[0]


def subject(text: str) -> tuple[str, str]:
    """Whom a clause is about ("" for the speaker), and the rest as it would follow "I". Both are "" if unclear."""
    if found := pattern(r"(?:(?:my )?\w+ and )?(?:i|we) (are\b)?").match(text):
        return "", ("am" if found[1] else "") + text[found.end() :]
    if pattern(r"(?:moved|relocated|switched|started|stopped|quit|gave up|got|joined|left|sold|turned) ").match(text):
        return "", text
    found = _OTHER.match(text)
    owner = (found[2] or found[1] or "").lower() if found else ""
    if not found or not owner or PRONOUN.match(owner) or owner in ("he", "she", "they", "the", "my", "our"):
        return "", ""
    denied, verb, rest = re.split(r"^(not |)(\S*)", text[found.end() :])[1:]
    if verb in _TURNS or verb.endswith("s") or owner.endswith("parents"):
        return owner, denied + {"is": "am", "has": "have", "does": "do"}.get(verb, singular(verb)) + rest
    return "", ""
