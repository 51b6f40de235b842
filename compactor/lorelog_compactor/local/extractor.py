"""Turns what people said into claims: picks the pieces worth keeping, and joins those that belong together."""

import asyncio
from collections.abc import Sequence

from lorelog.v1.claims_pb2 import Claim
from lorelog_common.language import foreign
from lorelog_common.language.dates import resolve
from lorelog_common.language.facts import ANY
from lorelog_common.language.person import attributed, display_name
from lorelog_common.language.statements import claims
from lorelog_common.language.words import pattern
from lorelog_common.models import MiniLM, ModelSettings, minilm
from lorelog_compactor.extractor import Conversation, Turn
from lorelog_compactor.local.pieces import Piece
from lorelog_compactor.local.replies import in_context
from lorelog_compactor.local.worth import chosen, worth

_LOOK_BACK = 3
_LONGEST_STATEMENT = 420
_REFERS_BACK = pattern(r"(?:it|its|that|they|their|he|his|she|her|this|these|those)\b|\(")


class LocalExtractor:
    def __init__(self, model: MiniLM | None = None) -> None:
        self._model = model or minilm(ModelSettings())

    async def extract(self, conversation: Conversation) -> list[Claim]:
        return await asyncio.to_thread(self.claims, conversation)

    def claims(self, conversation: Conversation) -> list[Claim]:
        """The same, blocking."""
        made = []
        for n, turn in enumerate(conversation.turns):
            if turn.quotable:
                scores = self._scores(in_context(turn, conversation.turns[max(0, n - _LOOK_BACK) : n]))
                for group in _statements(chosen(scores)):
                    made += _claims(conversation, turn, group, max(scores[piece] for piece in group))
        return made

    def _scores(self, found: Sequence[Piece]) -> dict[Piece, float]:
        return {piece: worth(piece, self._model) for piece in found}


def _statements(kept: Sequence[Piece]) -> list[list[Piece]]:
    """A piece with an attribute stands apart, so that replacing it retires nothing else."""
    groups: list[list[Piece]] = []
    for piece in kept:
        group = groups[-1] if groups else []
        fits = group and piece.end - group[0].start <= _LONGEST_STATEMENT
        if fits and not _stands_apart(piece) and (not _stands_apart(group[0]) or _REFERS_BACK.match(piece.text)):
            group.append(piece)
        else:
            groups.append([piece])
    return groups


def _stands_apart(piece: Piece) -> bool:
    return bool(piece.facts) or piece.instruction or piece.phrase


def _claims(conversation: Conversation, turn: Turn, group: list[Piece], salience: float) -> list[Claim]:
    first, name = group[0], display_name(turn.speaker, conversation.user)
    said = _joined(turn.text, group)
    made = claims(
        said, first.facts, subject=conversation.subject(turn), said=turn.said_at, instruction=first.instruction
    )
    dated = resolve(said, turn.said_at).text
    if first.phrase:
        made[0].text = attributed(f"I mentioned {first.text[0].lower()}{dated[1:]}", name)
    elif first.instruction or foreign.is_foreign(said):
        made[0].text = f"{name}: {dated}"
    elif not (first.facts and first.facts[0].attribute == ANY):
        made[0].text = attributed(dated, name)
    made[0].salience = salience
    for claim in made:
        claim.source.seq, claim.source.quote = turn.seq, turn.text[first.start : group[-1].end]
    return made


def _joined(message: str, group: list[Piece]) -> str:
    text = ""
    for before, piece in zip([None, *group], group, strict=False):
        gap = message[before.end : piece.start] if before else ""
        if before and before.sentence == piece.sentence and len(gap) <= 8:
            text += gap + piece.text
        else:
            opens = (
                piece.text[0].upper()
                if pattern(r"(?:i|it|my|we|our|the|this|that|an?)\b").match(piece.text)
                else piece.text[0]
            )
            text = f"{_closed(text)} {opens}{piece.text[1:]}".lstrip()
    return " ".join(_closed(text).split())


def _closed(text: str) -> str:
    text = text.rstrip(" ,;:")
    return text + "." if text and text[-1] not in ".!?…。！)" and not text.endswith(('."', '!"')) else text
