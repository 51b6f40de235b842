"""Which pieces are worth remembering: a logistic model, fitted by fitting/extraction/fit.py."""

import functools
import json
import math
from collections.abc import Mapping, Sequence
from importlib import resources

import numpy as np
from numpy.typing import NDArray

from lorelog_common.language import foreign
from lorelog_common.language.mood import is_convention
from lorelog_common.models import MiniLM
from lorelog_compactor.extractor import Turn
from lorelog_compactor.local.features import features
from lorelog_compactor.local.pieces import Piece

TO_AN_AGENT = 0.5
"""The score that keeps a piece on its own merits."""
BESIDE = 0.14
"""The score that keeps a piece near such a one, as its detail."""
SHARE = 0.62
"""Talk between people has no task chatter to keep out. Its bar is lowered for as long as no more than this is kept."""

_LOWER_BARS = (0.14, 0.16, 0.18, 0.2, 0.22, 0.24, 0.27, 0.3, 0.34, 0.39, TO_AN_AGENT)
_SURE = 0.9
_UNJUDGED = 0.6


@functools.cache
def weights() -> tuple[NDArray[np.float32], float]:
    fitted = json.loads(resources.files(__package__).joinpath("worth.json").read_text())
    return np.array(fitted["weights"], np.float32), fitted["bias"]


def worth(piece: Piece, model: MiniLM) -> float:
    """From 0 to 1."""
    if piece.asks:
        return 0.0
    if foreign.is_foreign(piece.text):  # The sentence model reads English only.
        return _UNJUDGED if piece.facts or foreign.is_worth_keeping(piece.text) else 0.0
    if piece.certain or piece.instruction or _changes_memory(piece) or _is_rule(piece):
        return _SURE
    if " " not in piece.text:
        return 0.0
    slope, bias = weights()
    logit = float(slope @ features(piece, model.embed([piece.text])[0])) + bias
    return round(1 / (1 + math.exp(-logit)), 3)


def _is_rule(piece: Piece) -> bool:
    return is_convention(piece.text) and " should " in piece.text


def _changes_memory(piece: Piece) -> bool:
    """An update must get through, or what it replaces would stay current."""
    return any(fact.single_valued for fact in piece.facts) or (piece.changed and bool(piece.facts))


def among_people(turns: Sequence[Turn]) -> bool:
    return all(turn.role == "user" for turn in turns) and len({turn.speaker for turn in turns}) > 1


def chosen(turns: Sequence[Turn], scores: Sequence[Mapping[Piece, float]]) -> list[list[Piece]]:
    """The pieces to keep of each turn, given the scores of its pieces in order."""
    if not among_people(turns):
        return [_reaching(scored, TO_AN_AGENT, BESIDE, with_asks=True) for scored in scores]
    room = SHARE * sum(len(turn.text) for turn in turns if turn.quotable)
    answers = [False, *("?" in turn.text for turn in turns[:-1])]
    for bar in _LOWER_BARS:
        # An answer to another person's question tells more than its own words show.
        kept = [
            _reaching(scored, bar / 2 if answer else bar, bar / 2, with_asks=False)
            for scored, answer in zip(scores, answers, strict=True)
        ]
        if sum(len(piece.text) for pieces in kept for piece in pieces) <= room:
            break
    return kept


def _reaching(scores: Mapping[Piece, float], alone: float, beside: float, *, with_asks: bool) -> list[Piece]:
    anchors = {piece.sentence for piece, score in scores.items() if score >= alone}
    return [
        piece
        for piece, score in scores.items()
        if (score >= beside or (piece.asks and with_asks))
        and not anchors.isdisjoint(range(piece.sentence - 2, piece.sentence + 3))
    ]
