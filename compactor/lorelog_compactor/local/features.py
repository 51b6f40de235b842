"""What the fitted model sees of a piece: the sentence model's vector, cues that such a vector blurs, and its words."""

import math
import re
import zlib
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from lorelog_common.language.dates import undated
from lorelog_common.language.entities import entities
from lorelog_common.language.kinds import is_lasting, states_preference
from lorelog_common.language.words import KIN, NUMBER, expand, is_past, pattern
from lorelog_compactor.local.pieces import Piece

_CUES = [
    pattern(source)
    for source in (
        r"^i\b",
        r"\b(?:i|me)\b",
        r"\bmy\b",
        r"\b(?:we|our)\b",
        r"\byour?\b",
        r"^(?:it|that|this|they|those|these)\b",
        r"^(?:he|she|his|her)\b",
        r"^(?:here|there) (?:is|are)\b",
        r"^\(",
        r"\b(?:it|that|this|one)\W*$",
        rf"\b{NUMBER}\b",
        r"[$€£%]",
        rf"\bmy (?:\w+ )?(?:{KIN})\b",
        r"\b(?:always|never|every|usually|each|only|must)\b",
        r"\b(?:would|could|should|might|maybe|if)\b",
        r"\bi (?:\w+ )?(?:would (?:\w+ )?(?:like|prefer)|want|need)\b",
        r"\bi will\b",
        r"\bi (?:think|guess|hope|know|believe|am (?:not )?sure)\b",
        r"\bi am \w+ing\b",
        r"\bi have (?:\w+ed|been|never)\b",
        r"\b(?:thanks?|appreciate|glad|sorry|congrat\w+|sounds|looks)\b",
        r"\b(?:not|no)\b",
        r"!$",
        r":$",
        r'["“]',
    )
]
_SCALE = 0.25
_BUCKETS = 4096


def features(piece: Piece, vector: NDArray[np.float32]) -> NDArray[np.float32]:
    text = expand(piece.text)
    words = re.findall(r"\w+", text.lower())
    names = len(entities(text))
    cues = [
        *(cue.search(text) is not None for cue in _CUES),
        names > 0,
        names > 1,
        undated(text) != " ".join(text.split()),
        any(is_past(word) for word in words),
        states_preference(text),
        is_lasting(text),
        bool(piece.facts),
        any(fact.single_valued for fact in piece.facts),
        piece.aside,
        piece.phrase,
        len(words) < 4,
        math.log1p(min(len(words), 40)) - 2,
    ]
    return np.concatenate([vector, _SCALE * np.array(cues, np.float32), _hashed(words)])


def _hashed(words: list[str]) -> NDArray[np.float32]:
    """Words and pairs of words, with every number alike."""
    words = ["0" if word.isdigit() else word for word in words]
    grams = {*words, *map(" ".join, pairwise(["^", *words]))}
    row = np.zeros(_BUCKETS, np.float32)
    row[[zlib.crc32(gram.encode()) % _BUCKETS for gram in grams]] = 0.7 / math.sqrt(len(grams) or 1)
    return row
