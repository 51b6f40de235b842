"""Cuts a message into the pieces that might be remembered, leaving out what is asked, supposed or wanted once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from lorelog_common.language import foreign, whereabouts
from lorelog_common.language.facts import ANY, Fact
from lorelog_common.language.mood import Mood, for_once, mood, opening
from lorelog_common.language.sentences import REASON, Span, clauses, sentences
from lorelog_common.language.statements import facts_of
from lorelog_common.language.words import KIN, pattern, straight

_PRETENCE = pattern(r"(?:let's )?(?:imagine|pretend|suppose|role-?play|act as|you are (?:now )?an?)\b")
_SUPPOSITION = pattern(r"let's (?:say|assume)|hypothetically|say (?:that )?(?:i|we) ")
_TOLD = pattern(
    r"i (?:dream(?:t|ed)|had a dream)\b|in (?:my|the|this|our) (?:novel|story|game|dream|script|campaign|play),"
    r"|(?!i\b|as\b|like\b|that\b)(?:\w+ ){1,3}(?:said|says|told me|wrote)[,:]"
)
"""What follows is a story or another's words, so its "I" must not replace what is known of the speaker."""
_MASKED = pattern(r"(?:\S+ ){1,5}\[secret\]\W*$")
_TAKEN_FOR_GRANTED = pattern(
    rf"\b(?:my|our) (?:(?:\w+ )?(?:{KIN}),? (?-i:[A-Z])|(?:\w+ ){{1,2}}(?:allergy|intolerance)"
    r"|(?:[\w'-]+,? ){0,5}[$€£]?\d)|\bthe (?:new|increased|updated|reduced|revised|extended|recent"
    r"|adjusted) (?:[\w'-]+ ){0,5}[$€£]?\d|\bthe (?:[\w'-]+ ){0,4}[\d.]+%|\b(?:the|my|our|it) (?:[\w'-]+ ){0,4}(?:is"
    r"|was|got|been|it's) (?:rescheduled|moved|extended|shortened|raised|cut|\w+creased) to"
)
_OWN_DETAIL = pattern(
    r"(?:(?:can|could) you )?(?:please )?(?:update|change|set) my "
    r"((?:\w+ )?(?:e-?mail(?: address)?|address|phone(?: number)?|name|time ?zone)) to (.+?)[?.]?$"
)
_GIVES_REASON = pattern(r"(?:since|because|given that|as|while|although) (?=(?:i|we|my)\b[^,]*$)")
_HANDED_IN = pattern(
    r"i (?:do )?(?:know|have|can \w+(?: you)?) my ((?:\w+ )?(?:id|number|email))[,:] (?:(?:it's|it is|which is) )?"
    r"(\S+)$"
)
_NOT_TO_HAND = pattern(
    r"i (?:\w+ )?(?:don't|do not) (?:\w+ )?have .{0,60}\b(?:handy|[ot][no] hand|(?:with|on) me|right now)\b"
)
_TO_REMEMBER = pattern(r"remember|forget|in mind|future reference")
_SECOND_PREDICATE = pattern(
    r",? (?:and|but) (?=(?:also |now |still |currently )?(?:am|have|work|live|love|like|prefer|hate|speak|drive|own|use"
    r"|study|teach|don't|do not|never|moved|joined|started|got) )"
)
_AS_A = pattern(r"as an? [^,]{3,60}(?=,)")
_CHANGE = pattern(
    r"\b(?:no longer|any ?more|stopped|quit|gave up|given up|switched|migrated|sold|left|forget|disregard|ignore"
    r"|(?<!right )(?<!for )now|moved|changed|new|died|passed away|rehomed?|called off|resigned|dropped out|let me go)\b"
)
_PERSONAL = pattern(r"\b(?:i|my|we|our)\b")
_DOCUMENT = 20
"""So many clauses, of which few speak of their writer, are a pasted document."""
_OWN = pattern(r"(?:i|my|we|our|the)\b")


@dataclass(frozen=True)
class Piece:
    start: int
    end: int
    text: str
    sentence: int
    instruction: bool = False
    facts: tuple[Fact, ...] = ()
    aside: bool = False
    """It was said in passing, inside a question or a request."""
    phrase: bool = False
    """It is a noun phrase, not a clause."""
    asks: bool = False
    """It is a question or a request. It is no memory, but may say what a problem was brought up for."""
    request: bool = False
    """It asks for something to be done, perhaps every time."""
    changed: bool = False
    """It is worded as a change, as with "no longer" or "I stopped"."""
    certain: bool = False
    """The speaker asked for it to be remembered, or it corrects a fact or answers a question about one."""


def pieces(message: str) -> list[Piece]:
    found: list[Piece] = []
    unreal: set[int] = set()
    pretending = supposing = False
    for n, sentence in enumerate(sentences(message)):
        words = straight(message[slice(*sentence)])
        pretending = pretending or bool(_PRETENCE.match(words, opening(words)))
        read = (piece for span in clauses(message, sentence) for piece in _read(message, span, n))
        supposing = supposing or bool(_SUPPOSITION.match(words, opening(words)))
        if supposing or _TOLD.match(words, opening(words)):
            unreal.add(n)
            read = (piece if piece.instruction else replace(piece, facts=()) for piece in read)
        found += (piece for piece in read if not pretending or piece.instruction)
    real = [None, *(None if piece.sentence in unreal else piece for piece in found), None]
    found = [_among(piece, real[n], real[n + 2]) if real[n + 1] else piece for n, piece in enumerate(found)]
    own = [piece for piece in found if piece.instruction or _PERSONAL.search(piece.text)]
    is_document = len(found) >= _DOCUMENT and len(own) * 5 < len(found)
    return own if is_document else found


def _read(message: str, span: Span, sentence: int) -> Iterator[Piece]:
    whole = message[slice(*span)]
    skip = 0 if whole.startswith("(") else opening(straight(whole))
    skip += len(found[0]) if (found := _GIVES_REASON.match(whole, skip)) else 0
    text, start = whole[skip:], span[0] + skip
    if not any(letter.isalpha() for letter in text) or _NOT_TO_HAND.match(straight(text)) or _MASKED.match(text):
        return
    certain = bool(_TO_REMEMBER.search(whole, 0, skip))
    piece = Piece(start, span[1], text, sentence, changed=bool(_CHANGE.search(text)), certain=certain)
    kind = mood(text)
    if foreign.is_foreign(text):
        kind = Mood.QUESTION if kind is Mood.QUESTION else Mood.STATEMENT
    facts = tuple(facts_of(whole[:skip], text, kind is Mood.INSTRUCTION))
    if detail := _OWN_DETAIL.match(text) or _HANDED_IN.match(straight(text)):
        stated = f"My {detail[1]} is {'now ' if kind is Mood.REQUEST else ''}{detail[2]}"
        yield replace(piece, text=stated, facts=tuple(facts_of("", stated, instruction=False)))
    elif kind in (Mood.STATEMENT, Mood.INSTRUCTION) or (kind is Mood.REQUEST and facts and facts[0].attribute == ANY):
        facts = () if for_once(text) and _wish(facts) else facts
        for part in _each_predicate(replace(piece, instruction=kind is Mood.INSTRUCTION, facts=facts)):
            yield from _with_sequel(part)
    elif kind is not Mood.HYPOTHETICAL:
        inside = list(_in_passing(message, piece))
        if not inside:
            yield replace(piece, asks=True, request=kind is Mood.REQUEST and not for_once(text))
        yield from inside


def _with_sequel(piece: Piece) -> Iterator[Piece]:
    if joint := whereabouts.sequel(piece.text, piece.facts):
        yield replace(piece, end=piece.start + joint.start(), text=piece.text[: joint.start()])
        yield replace(piece, start=piece.start + joint.end(), text=piece.text[joint.end() :], facts=())
    else:
        yield piece


def _among(piece: Piece, before: Piece | None, after: Piece | None) -> Piece:
    """With the facts that it has only beside these."""
    if piece.asks or piece.instruction:
        return piece
    near = [other for other in (before, after) if other and not other.asks and abs(other.sentence - piece.sentence) < 2]
    readings = [whereabouts.meant(piece.text, other.text, other.facts) for other in near or [piece]]
    if before and before.sentence == piece.sentence:
        readings.append(whereabouts.switched(piece.text, before.text, before.facts))
    for meant in filter(None, readings):
        if facts := tuple(facts_of("", meant, instruction=False)):
            text = piece.text if _PERSONAL.search(piece.text) else meant
            return replace(piece, text=text, facts=facts, certain=True)
    return piece


def _each_predicate(piece: Piece) -> Iterator[Piece]:
    """Makes two of "I live in Porto and work at Norvik", so that a move does not retire the job."""
    subject = pattern(r"(?:i|we)\b").match(piece.text)
    joint = _SECOND_PREDICATE.search(straight(piece.text)) if subject and not piece.instruction else None
    if subject and joint and not pattern(r"\b(?:that|who|which|to \w+$)").search(piece.text, 0, joint.start()):
        one, other = piece.text[: joint.start()], f"{subject[0]} {piece.text[joint.end() :]}"
        halves = [
            replace(piece, end=piece.start + joint.start(), text=one, facts=tuple(facts_of("", one, False))),
            replace(piece, start=piece.start + joint.end(), text=other, facts=tuple(facts_of("", other, False))),
        ]
        apart = all(half.facts and half.facts[0].attribute != "likes" for half in halves)
        if apart or any(fact.single_valued for half in halves for fact in half.facts):
            yield from halves
            return
    yield piece


def _wish(facts: tuple[Fact, ...]) -> bool:
    return bool(facts) and facts[0].attribute.startswith(("preferred ", "likes"))


def _in_passing(message: str, asked: Piece) -> Iterator[Piece]:
    """What a question or request gives as its reason, or takes for granted."""
    text = straight(asked.text)
    end = asked.start + len(text.rstrip("?!. "))
    reason = REASON.search(text)
    granted = _TAKEN_FOR_GRANTED.search(text)
    if granted and pattern(r"\b(?:if|would)\b").search(text, 0, granted.start()):
        granted = None
    if reason and not _OWN.match(text, reason.end()):
        reason = None
    if granted and (not reason or granted.end() <= reason.start()):
        start, stop = asked.start + granted.start(), asked.start + reason.start() if reason else end
        yield Piece(start, stop, message[start:stop], asked.sentence, aside=True, phrase=True)
    if reason:
        for span in clauses(message, (asked.start + reason.end(), end)):
            yield from (replace(piece, aside=True) for piece in _read(message, span, asked.sentence))
    elif found := _AS_A.match(text):
        end = asked.start + found.end()
        yield Piece(asked.start, end, f"I am {asked.text[3 : found.end()]}", asked.sentence, aside=True)
