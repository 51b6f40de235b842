"""Words that mean something only after the turn before: a short answer, a correction, "scratch that"."""

import re
from collections.abc import Sequence
from dataclasses import replace

from lorelog_common.language.dates import MONTHS, WEEKDAYS
from lorelog_common.language.facts import ANY, Fact, normal, withdrawn
from lorelog_common.language.mood import opening
from lorelog_common.language.sentences import LONGEST, sentences
from lorelog_common.language.statements import facts_of
from lorelog_common.language.words import NUMBER, content, occurrences, pattern, straight
from lorelog_compactor.extractor import Turn
from lorelog_compactor.local.pieces import Piece, pieces

_QUESTIONS = [
    (pattern(rf"\b{question}\?\W*$"), statement)
    for question, statement in (
        (
            r"(?:where|(?:which|what) (?:city|town)) (?:do you live|are you (?:based|living|located))(?: in)?(?: now"
            r"| these days)?",
            "I live in {}",
        ),
        (r"(?:where do you work|who do you work for)(?: now| these days)?", "I work at {}"),
        (r"where are you from", "I am from {}"),
        (r"how old are you", "I am {}"),
        (r"what should I call you", "I go by {}"),
        (r"what do you do for (?:a living|work)", "I work as {}"),
        (r"(?:what are you allergic to|any (?:food )?allergies(?: I should know about)?)", "I am allergic to {}"),
        (r"do you (?:(?:usually|generally|normally) )?prefer [^?]{1,60} or [^?]{1,40}", "I prefer {}"),
        (r"(?:which|what) (\w+(?: \w+)?) do you use", "I use {0} as my {1}"),
        (
            r"(?:provide|give|tell|share)(?: me)?(?: with)? your ((?:\w+ )?(?:id|number|email|name))(?:,? please)?",
            "My {1} is {0}",
        ),
        (r"what(?:'s| is) your ((?:\w+ ){0,2}\w+)", "My {1} is {0}"),
    )
]
_NO_ANSWER = pattern(
    r"\b(?:i|my|you|no|none|nope|not|nothing|yes|why|what|thanks|ok|okay|sure|skip|idk|dunno|never|secret)\b"
)
_PREPOSITION = pattern(r"(?:it(?:'s| is) )?(?:(?:in|at|from|for|just) )?")
_TAKES_BACK = pattern(
    r"\W*(?:(?:actually|no|oh|wait|sorry|oops|please|never ?mind)\W+)*(?:(?:scratch|scrap|strike|forget"
    r"|disregard|ignore) (?:that|what i just said)|i take that back|(?:i was )?just (?:kidding|joking)"
    r"|i was (?:kidding|joking)|that(?:'s| is) (?:no longer true|not true any ?more)"
    r"|(?<=mind, )that(?:'s| is| was) (?:not true|wrong))\s*(?:[.,!;:–—-]|$)"
)
_CORRECTS = pattern(
    r"\W*(?:(?:actually|no|oh|wait|sorry|oops|correction|typo|my bad|scratch that)\W+)*"
    r"(?:(?:let's )?make (?:that|it)|i meant?|(?:change|bump|raise|lower) (?:that|it) to|it(?:'s| is) (?:actually|now)"
    r"|it(?:'s| is)(?= \S+,? actually)|(?:that|it) should (?:be|say|read)|i meant to say"
    r"|(?:(?<=actually, )|(?<=actually )|(?<=sorry, )|(?<=wait, )|(?<=correction[:,] )|(?<=typo, )|(?<=oops, ))"
    r"(?:it|s?he)(?:'s| is))"
    r" (?P<value>\S+(?: \S+){0,2}?)(?:,? not (?P<wrong>\S+(?: \S+)?)| instead| now|,? actually)?[.!]?$"
)
_NOT_THAT = pattern(
    r"\W*(?:(?:actually|no|oh|wait|sorry|oops|correction|my bad)\W+)+(?:it(?:'s| is) )?"
    r"(?P<value>(?!i\b)\S+(?: \S+)?), not (?P<wrong>\S+(?: \S+)?)$"
)
_BARE = pattern(
    r"(?:\*|\W*(?!no\W+\d)(?:(?:actually|no|oh|wait|sorry|oops|correction|typo)[\s,:.!-]+)+(?=[$€£]?\d"
    r"|[a-z]{3,6}day\b))(?P<value>[$€£]?\w[\w:,.]*)(?P<wrong>)[.!]?$"
)
_OFFERS_HELP = pattern(r"\b(?:anything else|what else|(?:can|may) i (?:help|assist)|is that (?:right|correct))\b")
_DAY = pattern(rf"\b(?:{'|'.join(WEEKDAYS)}|(?:{'|'.join(MONTHS)}) \d\d?(?:st|nd|rd|th)?)\b")
_FIGURE = pattern(rf"[$€£]?\b{NUMBER}(?<![.,])(?::\d\d)?(?:k| ?[ap]m)?\b")
_NAME = re.compile(r"(?<= )[A-Z][\w-]+(?: [A-Z][\w-]+)*")


def in_context(turn: Turn, before: Sequence[Turn]) -> list[Piece]:
    """The pieces of a turn, with those that lean on the turns `before` it written out in full."""
    found = pieces(turn.text)
    if before and before[-1].role == "assistant" and (answer := _answer(turn.text, before[-1].text)):
        return [answer]
    own = [other for other in before if other.role == "user" and other.speaker == turn.speaker]
    for n, (start, end) in enumerate(sentences(turn.text)):
        sentence = straight(turn.text[start:end])
        takes_back, corrects = _TAKES_BACK.match(sentence), _correction(sentence)
        if not takes_back and not corrects:
            continue
        earlier = [piece for piece in found if piece.sentence == n - 1] if n else pieces(own[-1].text) if own else []
        if not n and earlier and before[-1].role == "assistant" and _moves_on(before[-1].text, earlier):
            break
        if earlier and corrects and (mended := _corrected(earlier, corrects)):
            new = [replace(piece, start=start, end=end, sentence=n, certain=True) for piece in mended]
            found = [piece for piece in found if piece.sentence != n] + new
        elif earlier and takes_back and not earlier[-1].asks:
            undo = (withdrawn(ANY, _gist(earlier[-1])),)
            found.append(Piece(start, start + takes_back.end(), sentence, n, facts=undo, certain=True))
        break
    return sorted(found, key=lambda piece: piece.start)


def _moves_on(reply: str, earlier: list[Piece]) -> bool:
    """Whether the agent has since asked about something else, so that "that" is no longer what the speaker said."""
    asked = straight(reply[-LONGEST:]).rstrip()
    question = re.split(r"[.!] ", asked)[-1]
    told = {word for piece in earlier for word in content(_gist(piece)) if len(word) > 3 or word[-1].isdigit()}
    return asked.endswith("?") and not _OFFERS_HELP.search(question) and not told & set(content(question))


def _correction(sentence: str) -> re.Match[str] | None:
    return _CORRECTS.match(sentence) or _NOT_THAT.match(sentence) or _BARE.match(sentence)


def _gist(piece: Piece) -> str:
    """Words that the memory of a piece is sure to hold: not pronouns, dates or the verb, which are rewritten."""
    words = (
        pattern(r"\b(?:i|my|me|mine|myself|yesterday|today|tomorrow)\b(?:'\w+)?").sub("", straight(piece.text)).split()
    )
    return " ".join(words[1:] if piece.text[:2].lower() == "i " else words)


def _answer(text: str, asked: str) -> Piece | None:
    if len(text) > 60 or "?" in text:
        return None
    start = opening(straight(text))
    start += len(found[0]) if (found := _PREPOSITION.match(straight(text), start)) else 0
    value = pattern(r",? (?:please|thanks)$").sub("", text[start:].rstrip(".! \n"))
    if not 0 < len(value.split()) <= 4 or _NO_ANSWER.search(value):
        return None
    for question, form in _QUESTIONS:
        if found := question.search(straight(asked[-LONGEST:])):
            statement = form.format(value, *found.groups())
            facts = tuple(facts_of("", statement, instruction=False))
            return Piece(start, start + len(value), statement, 0, facts=facts, certain=bool(facts))
    return None


def _corrected(earlier: list[Piece], correction: re.Match[str]) -> list[Piece]:
    """The latest statement that holds the wrong value, said again with the new one."""
    value, wrong = ((correction[part] or "").rstrip(".!,") for part in ("value", "wrong"))
    for piece in reversed(earlier):
        text = _mended(piece, value, wrong)
        if text == piece.text:
            continue
        if piece.asks:
            return []
        if not piece.facts:
            return [replace(piece, text=text, facts=(Fact("", ""), withdrawn(ANY, _gist(piece))))]
        facts, was = facts_of("actually", text, piece.instruction), piece.facts[0]
        undo = [] if not facts or facts[0].single_valued or was.retracts else [replace(was, retracts=True)]
        return [replace(piece, text=text, facts=(*facts, *undo))] if facts and facts[0].value != was.value else []
    return []


def _mended(piece: Piece, value: str, wrong: str) -> str:
    """Unless the wrong value is named, it is the only one of the new one's shape."""
    text = piece.text
    if len(named := occurrences(text, wrong)) == 1:
        return text[: named[0][0]] + value + text[named[0][1] :]
    figure, _, unit = value.partition(" ")
    if unit and _FIGURE.fullmatch(figure) and f" {unit}" in text:
        value = figure
    shape = next((shape for shape in (_DAY, _FIGURE) if shape.fullmatch(value)), None)
    shape = shape or (_NAME if (piece.facts or piece.asks) and _NAME.fullmatch(f" {value}", 1) else None)
    if shape and len(old := list(shape.finditer(text))) == 1 and not (shape is _NAME and _DAY.search(old[0][0])):
        sign = old[0][0][0] if old[0][0][0] in "$€£" and value[0].isdigit() else ""
        return text[: old[0].start()] + sign + value + text[old[0].end() :]
    last = text.rstrip(".! ").rpartition(" ")[2]
    if not shape and not unit and piece.facts and piece.facts[0].attribute.startswith(("favorite ", "preferred ")):
        return text.replace(last, value) if last.islower() and normal(last) == piece.facts[0].value else text
    return text
