"""Turns what people said into claims: picks the pieces worth keeping, and joins those that belong together."""

import asyncio
from dataclasses import replace

from lorelog.v1.claims_pb2 import Claim
from lorelog_common.language.person import display_name
from lorelog_common.language.statements import claims
from lorelog_common.models import MiniLM, ModelSettings, minilm
from lorelog_compactor.extractor import Conversation, Turn
from lorelog_compactor.local.pieces import Piece
from lorelog_compactor.local.replies import in_context
from lorelog_compactor.local.selection import Scores, among_people, chosen, holds_something
from lorelog_compactor.local.wording import Statement, statements
from lorelog_compactor.local.worth import as_meant, worth

_LOOK_BACK = 3


class LocalExtractor:
    def __init__(self, model: MiniLM | None = None) -> None:
        self._model = model or minilm(ModelSettings())

    async def extract(self, conversation: Conversation) -> list[Claim]:
        return await asyncio.to_thread(self.claims, conversation)

    def claims(self, conversation: Conversation) -> list[Claim]:
        """The same, blocking."""
        turns = conversation.turns
        found = [
            in_context(turn, turns[max(0, n - _LOOK_BACK) : n]) if turn.quotable else [] for n, turn in enumerate(turns)
        ]
        casual = among_people(turns)
        found = [[_as_talk(piece) if casual else as_meant(piece, self._model) for piece in own] for own in found]
        scores = [{piece: worth(piece, self._model) for piece in own} for own in found]
        return [
            claim
            for turn, scored, kept in zip(turns, scores, chosen(conversation, scores), strict=True)
            for statement in statements(turn.text, kept)
            if casual or holds_something(statement.pieces, scored)
            for claim in _claims(conversation, turn, statement, scored)
        ]


def _as_talk(piece: Piece) -> Piece:
    """What one person urges on another is advice or news, and no order to an agent."""
    asks = piece.asks and piece.text.endswith("?")
    return replace(piece, asks=asks, instruction=False, facts=() if piece.instruction else piece.facts)


def _claims(conversation: Conversation, turn: Turn, statement: Statement, scores: Scores) -> list[Claim]:
    first, subject = statement.pieces[0], conversation.subject(turn)
    made = claims(statement.said, first.facts, subject=subject, said=turn.said_at, instruction=first.instruction)
    made[0].text = statement.text(display_name(turn.speaker, conversation.user), turn.said_at)
    made[0].salience = max(scores[piece].telling for piece in statement.pieces)
    for claim in made:
        claim.source.seq, claim.source.quote = turn.seq, statement.quote
    return [*made[1:], made[0]]
