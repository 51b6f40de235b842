"""The one ranking function, whichever back end gave the candidates."""

import functools
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import resources

import numpy as np

from lorelog_memory.memory import Memory
from lorelog_memory.recall.features import describe
from lorelog_memory.recall.question import Question
from lorelog_memory.rules.decay import strength


@dataclass(frozen=True, slots=True)
class Hit:
    memory: Memory
    score: float
    """The sum of the reasons. It compares only with others of the same recall."""
    strength: float
    reasons: dict[str, float]


@functools.cache
def fitted_weights() -> Mapping[str, float]:
    return dict(json.loads(resources.files(__package__).joinpath("weights.json").read_text()))


def rank(
    question: Question,
    memories: Sequence[Memory],
    keyword: Mapping[str, float],
    vector: Mapping[str, float],
    now_us: int,
) -> Iterator[Hit]:
    """Best first."""
    if not memories:
        return
    features, weights = describe(question, memories, keyword, vector), fitted_weights()
    strengths = np.array([strength(memory, now_us) for memory in memories])
    reasons = {"strength": 0.2 * strengths}
    for name, column in features.items():
        reason = name.partition(".")[0]
        reasons[reason] = reasons.get(reason, 0.0) + weights[name] * column
    scores = sum(reasons.values())
    for row in np.argsort(-scores):
        yield Hit(
            memories[row], float(scores[row]), float(strengths[row]), {k: float(v[row]) for k, v in reasons.items()}
        )
