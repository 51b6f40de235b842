"""How much a piece is worth remembering: logistic models, fitted by fitting/extraction/fit.py."""

import functools
import json
from dataclasses import dataclass, replace
from importlib import resources

import numpy as np
from numpy.typing import NDArray

from lorelog_common.language import foreign
from lorelog_common.language.kinds import is_lasting, tells_taste
from lorelog_common.language.known import ONE_AT_A_TIME
from lorelog_common.language.mood import is_convention
from lorelog_common.language.statements import facts_of
from lorelog_common.language.words import pattern
from lorelog_common.models import MiniLM
from lorelog_compactor.local.features import features
from lorelog_compactor.local.pieces import Piece


@dataclass(frozen=True)
class Worth:
    telling: float
    """The chance that it says something that could be asked about later."""
    durable: float
    """The chance that it still matters once the task at hand is done."""


MODELS = ("telling", "durable", "standing")

_STANDING = 0.6
_NOTHING, _UNJUDGED, _SURE = Worth(0.0, 0.0), Worth(0.6, 0.6), Worth(0.9, 0.9)
_COURTESY = pattern(r"thank(?:s| you)(?: \w+){0,3} for(?: [a-z]+){1,4}\W*|here.s (?:my|an?|the|what)\b[a-z' ]{1,50}:")
_OWN = pattern(r"(?:i|we|my|our)\b")


@functools.cache
def weights() -> NDArray[np.float32]:
    """A row for each of `MODELS`, ending in its bias."""
    fitted = json.loads(resources.files(__package__).joinpath("worth.json").read_text())
    return np.array([fitted[name] for name in MODELS], np.float32)


def worth(piece: Piece, model: MiniLM) -> Worth:
    if piece.asks:
        return _NOTHING
    if foreign.is_foreign(piece.text):  # The sentence model reads English only.
        return _UNJUDGED if piece.facts or foreign.is_worth_keeping(piece.text) else _NOTHING
    if piece.certain or piece.instruction or _is_rule(piece) or _is_vital(piece) or _is_update(piece):
        return _SURE
    if " " not in piece.text or _COURTESY.fullmatch(piece.text):
        return _NOTHING
    telling, durable, _ = _chances(piece, model)
    return Worth(telling, max(durable, _UNJUDGED.durable) if tells_taste(piece.text) else durable)


def as_meant(piece: Piece, model: MiniLM) -> Piece:
    """Makes an instruction of a request that is meant to last, as "avoid jargon" is and "avoid the motorway" is not."""
    if not piece.request or len(piece.text) > 160 or _chances(piece, model)[2] < _STANDING:
        return piece
    return replace(piece, asks=False, instruction=True, facts=tuple(facts_of("", piece.text, instruction=True)))


def _chances(piece: Piece, model: MiniLM) -> list[float]:
    logits = weights() @ np.append(features(piece, model.embed([piece.text])[0]), np.float32(1))
    return [round(float(chance), 3) for chance in 1 / (1 + np.exp(-logits))]


def _is_vital(piece: Piece) -> bool:
    return bool(_OWN.match(piece.text)) and is_lasting(piece.text)


def _is_rule(piece: Piece) -> bool:
    return is_convention(piece.text) and " should " in piece.text


def _is_update(piece: Piece) -> bool:
    """An update must get through, or what it replaces would stay current."""
    if any(fact.single_valued for fact in piece.facts):
        return piece.changed or bool(_OWN.match(piece.text)) or _is_setting(piece)
    return _is_setting(piece) or (piece.changed and any(fact.retracts for fact in piece.facts))


def _is_setting(piece: Piece) -> bool:
    named = [fact.attribute.split()[-1] for fact in piece.facts if fact.value[:1].isdigit()]
    return any(noun in ONE_AT_A_TIME and noun != "id" for noun in named)
