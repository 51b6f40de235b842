"""Words that mean something only after the turn before: a short answer, a correction, "scratch that"."""

import re
from collections.abc import Sequence
from dataclasses import replace

from lorelog_common.language.facts import ANY, withdrawn
from lorelog_common.language.mood import opening
from lorelog_common.language.sentences import LONGEST, sentences
from lorelog_common.language.statements import facts_of
from lorelog_common.language.words import NUMBER, pattern, straight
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
    r"\W*(?:(?:actually|no|oh|wait|sorry|oops|please)\W+)*(?:(?:scratch|strike|forget|disregard|ignore) (?:that"
    r"|what i just said)"
    r"|i take that back|(?:i was )?just (?:kidding|joking)|i was (?:kidding|joking)|that(?:'s| is) (?:no longer true"
    r"|not true any ?more))\s*(?:[.,!;:–—-]|$)"
)
_CORRECTS = pattern(
    r"\W*(?:(?:actually|no|oh|wait|sorry|oops|correction|scratch that)\W+)*"
    r"(?:(?:let's )?make (?:that|it)|i meant?|(?:change|bump|raise|lower) (?:that|it) to|it(?:'s| is) (?:actually|now)"
    r"|(?:(?<=actually, )|(?<=actually )|(?<=sorry, )|(?<=wait, )|(?<=correction: ))it(?:'s| is))"
    r" (?P<value>\S+(?: \S+){0,2}?)(?:,? not \S+(?: \S+)?| instead| now)?[.!]?$"
)
_FIGURE = pattern(rf"[$€£]?\b{NUMBER}(?<![.,])k?\b")
_NAME = re.compile(r"(?<= )[A-Z][\w-]+(?: [A-Z][\w-]+)*")


def in_context(turn: Turn, before: Sequence[Turn]) -> list[Piece]:
    """The pieces of a turn, with those that lean on the turns `before` it written out in full."""
    found = pieces(turn.text)
    if before and before[-1].role == "assistant" and (answer := _answer(turn.text, before[-1].text)):
        return [answer]
    own = [other for other in before if other.role == "user" and other.speaker == turn.speaker]
    for n, (start, end) in enumerate(sentences(turn.text)):
        sentence = straight(turn.text[start:end])
        takes_back, corrects = _TAKES_BACK.match(sentence), _CORRECTS.match(sentence)
        if not takes_back and not corrects:
            continue
        earlier = [piece for piece in found if piece.sentence == n - 1] if n else pieces(own[-1].text) if own else []
        earlier = [piece for piece in earlier if not piece.asks]
        if earlier and corrects and (mended := _corrected(earlier, corrects["value"].rstrip(".!"))):
            new = [replace(piece, start=start, end=end, sentence=n, certain=True) for piece in mended]
            found = [piece for piece in found if piece.sentence != n] + new
        elif earlier and takes_back:
            undo = (withdrawn(ANY, _gist(earlier[-1])),)
            found.append(Piece(start, start + takes_back.end(), sentence, n, facts=undo, certain=True))
        break
    return sorted(found, key=lambda piece: piece.start)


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


def _corrected(earlier: list[Piece], value: str) -> list[Piece]:
    """The latest fact with one value of the same shape, said again with the new one."""
    shape = _FIGURE if _FIGURE.fullmatch(value) else _NAME if _NAME.fullmatch(f" {value}", 1) else None
    for piece in reversed(earlier):
        if shape and piece.facts and len(old := shape.findall(piece.text)) == 1:
            sign = old[0][0] if old[0][0] in "$€£" and value[0].isdigit() else ""
            text = piece.text.replace(old[0], sign + value)
            facts = facts_of("actually", text, piece.instruction)
            was = piece.facts[0]
            undo = [] if not facts or facts[0].single_valued or was.retracts else [replace(was, retracts=True)]
            return [replace(piece, text=text, facts=(*facts, *undo))] if facts and facts[0].value != was.value else []
    return []
