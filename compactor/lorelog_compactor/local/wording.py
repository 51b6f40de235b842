"""Joins the pieces that belong together, and words them as a statement that stands alone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from lorelog_common.language import foreign
from lorelog_common.language.dates import resolve
from lorelog_common.language.facts import ANY
from lorelog_common.language.known import TOOLS
from lorelog_common.language.person import attributed
from lorelog_common.language.words import pattern, straight
from lorelog_compactor.local.pieces import Piece

_LONGEST = 420
_PROBLEM = 80
"""A statement this long sets out a problem for the question after it. A shorter one outlives the question."""

_REFERS_BACK = pattern(r"(?:it|its|that|they|their|he|his|she|her|this|these|those)\b|\(")
_PADDING = re.compile(
    r'("[^"]*"|“[^”]*”)|(?<!not )(?<!n.t )(?<= )'
    r"(?:really|totally|definitely|kinda|honestly|basically|literally|actually|absolutely) (?=\w)"
    r"|, you know(?=[,.?!])"
)
_FIGURE = re.compile(r"[$€£]\d|\d%|\d:\d\d")
_POLITE = pattern(
    r"(?:(?:can|could|would) you (?:please )?(?:help me(?: with| to)? )?|please |i (?:was|am|'m) wondering "
    r"(?:if you could )?)"
)


@dataclass(frozen=True)
class Statement:
    message: str
    pieces: list[Piece]

    @property
    def quote(self) -> str:
        return self.message[self.pieces[0].start : self.pieces[-1].end]

    @property
    def said(self) -> str:
        """What it tells, in the speaker's own words."""
        text, before = "", None
        for piece in (piece for piece in self.pieces if not piece.asks):
            gap = self.message[before.end : piece.start] if before else ""
            if before and before.sentence == piece.sentence and len(gap) <= 8:
                text += gap + piece.text
            else:
                text = f"{_closed(text)} {_opened(piece.text)}".lstrip()
            before = piece
        return " ".join(_closed(text).split())

    def text(self, name: str, said_at: datetime) -> str:
        """Empty for "forget that", which must not repeat what it is about."""
        first = self.pieces[0]
        if first.facts and first.facts[0].attribute == ANY:
            return ""
        text = resolve(self.said, said_at).text
        if first.instruction or foreign.is_foreign(text):
            return f"{name}: {text}"
        text = _PADDING.sub(lambda found: found[1] or "", text)
        if first.phrase:
            text = f"I mentioned {text[0].lower()}{text[1:]}"
        asked = f" Asked: {_closed(resolve(_gist(self.pieces[-1]), said_at).text)}" if self.pieces[-1].asks else ""
        return attributed(text, name) + asked


def statements(message: str, kept: Sequence[Piece]) -> list[Statement]:
    groups: list[list[Piece]] = []
    for piece in kept:
        if groups and _continues(groups[-1], piece):
            groups[-1].append(piece)
        elif not piece.asks:
            groups.append([piece])
    return [Statement(message, group) for group in groups]


def _continues(group: list[Piece], piece: Piece) -> bool:
    """A piece with an attribute stands apart, so that replacing it retires nothing else."""
    first, last = group[0], group[-1]
    if last.asks or piece.end - first.start > _LONGEST or (first.facts and first.facts[0].retracts):
        return False
    if piece.asks:
        near = piece.sentence - last.sentence <= 1 and not first.instruction
        return (
            near
            and (last.end - first.start >= _PROBLEM or _FIGURE.search(piece.text) is not None)
            and len(_gist(piece).split()) > 3
        )
    return not _stands_apart(piece) and (not _stands_apart(first) or bool(_REFERS_BACK.match(piece.text)))


def _stands_apart(piece: Piece) -> bool:
    return bool(piece.facts) or piece.instruction or piece.phrase


def _gist(asked: Piece) -> str:
    polite = _POLITE.match(straight(asked.text))
    return " ".join((asked.text[polite.end() :].rstrip("?") if polite else asked.text).split())


def _opened(text: str) -> str:
    """With a capital, unless it opens with something that is spelt without one, such as pnpm or iOS."""
    word = text.split()[0].rstrip(",").replace("'", "")
    return text[0].upper() + text[1:] if word.isalpha() and word.islower() and word not in TOOLS else text


def _closed(text: str) -> str:
    text = text.rstrip(" ,;:")
    return text + "." if text and text[-1] not in ".!?…。！)" and not text.endswith(('."', '!"')) else text
