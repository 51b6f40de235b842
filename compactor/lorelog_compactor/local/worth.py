"""Which pieces are worth remembering: a logistic model, fitted by fitting/extraction/fit.py."""

import functools
import json
import math
from collections.abc import Mapping
from importlib import resources

import numpy as np
from numpy.typing import NDArray

from lorelog_common.language import foreign
from lorelog_common.models import MiniLM
from lorelog_compactor.local.features import features
from lorelog_compactor.local.pieces import Piece

ALONE = 0.45
"""The score that keeps a piece on its own merits."""
BESIDE = 0.2
"""The score that keeps a piece next to such a one, as its detail."""

_SURE = 0.9
_UNJUDGED = 0.6


@functools.cache
def weights() -> tuple[NDArray[np.float32], float]:
    fitted = json.loads(resources.files(__package__).joinpath("worth.json").read_text())
    return np.array(fitted["weights"], np.float32), fitted["bias"]


def worth(piece: Piece, model: MiniLM) -> float:
    """From 0 to 1."""
    if foreign.is_foreign(piece.text):  # The sentence model reads English only.
        return _UNJUDGED if piece.facts or foreign.is_worth_keeping(piece.text) else 0.0
    if piece.certain or piece.instruction or _changes_memory(piece):
        return _SURE
    if " " not in piece.text:
        return 0.0
    slope, bias = weights()
    logit = float(slope @ features(piece, model.embed([piece.text])[0])) + bias
    return round(1 / (1 + math.exp(-logit)), 3)


def _changes_memory(piece: Piece) -> bool:
    """An update must get through, or what it replaces would stay current."""
    return any(fact.single_valued for fact in piece.facts) or (piece.changed and bool(piece.facts))


def chosen(scores: Mapping[Piece, float]) -> list[Piece]:
    """Takes the pieces of one message, in order."""
    anchors = {piece.sentence for piece, score in scores.items() if score >= ALONE}
    return [
        piece
        for piece, score in scores.items()
        if score >= BESIDE and not anchors.isdisjoint(range(piece.sentence - 2, piece.sentence + 2))
    ]
