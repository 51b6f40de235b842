"""How likely a piece is to be worth remembering."""

import re

from lorelog_compactor.local.pieces import Piece

THRESHOLD = 0.3


def worth(piece: Piece) -> float:
    text = piece.text
    own = bool(re.search(r"\b(?:i|my|we|our|me)\b", text, re.IGNORECASE))
    you = bool(re.search(r"\b(?:you|your|thanks?)\b", text, re.IGNORECASE))
    specific = bool(re.search(r"\d| [A-Z][a-z]", text))
    return min(1.0, 0.3 * own + 0.2 * specific - 0.3 * you + 0.02 * len(text.split()) + 0.5 * bool(piece.facts))
