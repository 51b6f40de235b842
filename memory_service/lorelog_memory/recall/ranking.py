"""The one ranking function, whichever back end gave the candidates."""

import functools
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib import resources

import numpy as np

from lorelog_memory.memory import Memory
from lorelog_memory.recall.candidates import Pool
from lorelog_memory.recall.features import describe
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


class rank:
    def __init__(self, pool: Pool) -> None:
        self.pool, self.reasons = pool, {}
        if pool.memories:
            features = describe(pool.question, pool.memories, pool.keyword, pool.vector)
            self.reasons = {
                name.partition(".")[0]: fitted_weights()[name] * column for name, column in features.items()
            }

    def best_first(self) -> Iterator[Memory]:
        if self.reasons:
            yield from (self.pool.memories[row] for row in np.argsort(-sum(self.reasons.values())))

    def explain(self, memories: Iterable[Memory]) -> list[Hit]:
        rows = {memory.id: row for row, memory in enumerate(self.pool.memories)}
        reasons = [(memory, {k: float(v[rows[memory.id]]) for k, v in self.reasons.items()}) for memory in memories]
        return [Hit(memory, sum(why.values()), strength(memory, self.pool.now_us), why) for memory, why in reasons]
