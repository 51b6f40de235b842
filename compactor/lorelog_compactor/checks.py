"""What every claim must pass, whichever extractor made it."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial

from lorelog.times import moment_us
from lorelog.v1.claims_pb2 import MEMORY_TYPE_EPISODIC, MEMORY_TYPE_PREFERENCE, MEMORY_TYPE_SEMANTIC, Claim, Source
from lorelog_common.language.dates import MONTHS, WEEKDAYS
from lorelog_common.language.words import third_person
from lorelog_common.masking import mask
from lorelog_compactor.extractor import Conversation, Turn
from lorelog_compactor.prose import sentences, shorten
from lorelog_compactor.terms import terms, words
from lorelog_compactor.transcript import Entry

LONGEST = 2000
"""Of a claim's text and of its quote, in characters."""

_LONGEST_CUE = 300
_SPOKEN_TYPES = (MEMORY_TYPE_SEMANTIC, MEMORY_TYPE_PREFERENCE, MEMORY_TYPE_EPISODIC)
_MONTH = "|".join((*MONTHS, *(name[:3] for name in MONTHS)))
_DATE = re.compile(
    rf"\b(?:\d{{4}}-\d\d(?:-\d\d)?|(?:19|20)\d\d|(?:\d\d? )?(?:{_MONTH})(?: \d\d?)?|{'|'.join(WEEKDAYS)})\b"
)
_NAME_OR_NUMBER = re.compile(r"(?<=[a-z,] )[A-Z][^\W\d_]+|\d+(?:[,.]\d+)*")
_FRAMING = terms(
    "user person speaker assistant agent said says told asked mentioned stated prefers likes dislikes wants lives "
    "works uses themself named called longer never always currently around week weekend month year"
)
"""Words that restating a sentence in the third person may add."""
_DENIED = re.compile(r"(?:\bnot|n['’]t|\bnever|\bno longer) (?:really |an? |much )?(\w+)", re.IGNORECASE)
_NEGATIVE = re.compile(
    r"n['’]t\b|\b(?:no|not|never|cannot|without|stopped|quit|(?:dis|un|non)\w+|avoid\w*|hate\w*)\b", re.IGNORECASE
)


def check(claims: Iterable[Claim], conversation: Conversation, entries: Sequence[Entry]) -> list[Claim]:
    """Keeps the claims that a person's own words bear out, and completes their sources."""
    events = {entry.seq: entry for entry in entries}
    places = {turn.seq: place for place, turn in enumerate(conversation.turns) if turn.quotable}
    kept: dict[bytes, Claim] = {}
    near = cache(lambda place: _surroundings(conversation.turns, place))
    cue = cache(lambda place: _question_before(conversation.turns, place))
    for proposed in claims:
        place = places.get(proposed.source.seq)
        if place is None or proposed.type not in _SPOKEN_TYPES:
            continue
        turn, entry = conversation.turns[place], events[proposed.source.seq]
        claim = _tidied(proposed, conversation.subject(turn))
        quote = proposed.source.quote.strip()
        if (
            quote
            and entry.holds(quote)
            and proposed.subject in ("", claim.subject)
            and _supported(claim, quote, partial(near, place))
        ):
            claim.source.CopyFrom(source(entry, quote, conversation.agent))
            claim.cue = cue(place)
            kept.setdefault(claim.SerializeToString(), claim)
    return list(kept.values())


def source(entry: Entry, quote: str, agent: str) -> Source:
    """All of a source but its session."""
    offset = entry.said_at.utcoffset()
    return Source(
        seq=entry.seq,
        quote=quote[:LONGEST],
        said_at_us=moment_us(entry.said_at),
        utc_offset=int(offset.total_seconds()) if offset else 0,
        speaker=entry.speaker,
        agent=agent,
    )


def _question_before(turns: Sequence[Turn], place: int) -> str:
    """What another person had just asked. Never the assistant, who may echo a memory that is forgotten later."""
    if not place or (before := turns[place - 1]).role != "user" or before.speaker == turns[place].speaker:
        return ""
    questions = [sentence for sentence in sentences(before.text) if sentence.endswith(("?", "？"))]
    return shorten(" ".join(questions[-3:]), _LONGEST_CUE)


def _tidied(proposed: Claim, subject: str) -> Claim:
    claim = Claim()
    claim.CopyFrom(proposed)
    claim.ClearField("skill")
    claim.subject = subject
    claim.text = shorten(mask(claim.text.strip()), LONGEST)
    claim.attribute, claim.value = mask(claim.attribute)[:200], mask(claim.value)[:LONGEST]
    claim.entities[:] = [name for name in claim.entities[:32] if len(name) <= 200 and mask(name) == name]
    claim.salience = min(1.0, max(0.0, claim.salience))
    return claim


def _supported(claim: Claim, quote: str, surroundings: Callable[[], set[str]]) -> bool:
    """Whether the text restates the quote. What was just said or asked may fill in what the quote refers to."""
    if not claim.text:
        return claim.retracts
    quoted = terms(quote) | terms(" ".join(map(third_person, set(words(quote)))))
    undated = _DATE.sub(" ", claim.text)
    naming = {term for term in terms(claim.subject) if not term.isdigit() or claim.subject in claim.text}
    stated, specific = terms(undated) - naming, terms(" ".join(_NAME_OR_NUMBER.findall(undated)))
    shared = (terms(claim.text) - naming) & quoted
    if _drops_a_denial(claim.text, quote) or not (shared or words(quote)[-2:] == words(claim.text)[-2:]):
        return False
    stated -= _FRAMING
    if stated <= quoted:
        return True
    unknown = stated - quoted - surroundings()
    return not unknown & specific and len(unknown) <= 0.4 * len(stated)


def _surroundings(turns: Sequence[Turn], place: int) -> set[str]:
    """The terms of a turn and the two before it. Of the assistant's words only questions count, never its echo."""
    found: set[str] = set()
    for turn in turns[max(0, place - 2) : place + 1]:
        asked = (sentence for sentence in sentences(turn.text) if sentence.endswith("?"))
        found |= terms(f"{turn.speaker} {turn.text if turn.role == 'user' else ' '.join(asked)}")
    return found


def _drops_a_denial(text: str, quote: str) -> bool:
    if _NEGATIVE.search(text) or not (denied := terms(" ".join(_DENIED.findall(quote)))):
        return False
    return bool((denied - terms(_DENIED.sub(" ", quote))) & terms(text))
