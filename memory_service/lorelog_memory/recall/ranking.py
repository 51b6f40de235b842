"""The one ranking function, whichever back end gave the candidates."""

import functools
import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib import resources

import numpy as np

from lorelog_memory.index.entries import searchable
from lorelog_memory.memory import Memory
from lorelog_memory.recall import rivals
from lorelog_memory.recall.candidates import Pool
from lorelog_memory.recall.cards import card
from lorelog_memory.recall.features import Column, Features, describe
from lorelog_memory.rules.decay import strength

REASONS = ("keyword", "vector", "context", "graph", "time", "speaker", "content", "strength", "newer")

_STRENGTH = 0.5
"""What a memory loses by fading altogether: enough to settle a close call, and far less than a direct match gives."""
_IDENTIFIER = 10.0
"""For holding a code that the query gives, such as a booking number. The data sets have too few to fit this."""
_LEADERS, _CONTENDERS = 4, 20
_WITHIN = 6.0
"""One of the contenders is lifted above a leader that it updates, if its score is within so much."""
_SAME_TURN = 1.0
"""Once a turn is represented, the rest of it has to be this much better to take more of the budget."""
_LINE = 10
"""About what a memory's bullet and its share of the headings cost, in characters."""
_RELATED = 0.2
"""The similarity below which the default model finds two texts unrelated."""


@dataclass(frozen=True, slots=True)
class Hit:
    memory: Memory
    score: float
    """The sum of the reasons, in log-odds. It compares only with others of the same recall."""
    strength: float
    reasons: dict[str, float]


@functools.cache
def fitted_weights() -> Mapping[str, float]:
    return dict(json.loads(resources.files(__package__).joinpath("weights.json").read_text()))


class Ranking:
    """A pure function of the pool and the weights."""

    def __init__(self, pool: Pool, weights: Mapping[str, float] | None = None) -> None:
        self._pool, memories = pool, pool.memories
        self._features: Features = describe(pool) if memories else {}
        self._strengths = [strength(memory, pool.now_us) for memory in memories]
        self._reasons = np.zeros((len(REASONS), len(memories)))
        weights = weights or fitted_weights()
        for name, column in self._features.items():
            self._reasons[REASONS.index(name.partition(".")[0])] += weights[name] * column
        for code in pool.question.identifiers:
            self._reasons[0] += [_IDENTIFIER * (code in card(searchable(memory)).counts) for memory in memories]
        self._reasons[-2] = _STRENGTH * np.array(self._strengths)
        self._reasons[-1] = self._lifts(self._reasons.sum(axis=0))
        self._scores = self._reasons.sum(axis=0)

    def for_packing(self, known: Collection[str] = (), *, related_only: bool = False) -> Iterator[Memory]:
        """The best, and then the rest by odds per token, without the ids `known` and without near-duplicates."""
        memories = self._pool.memories
        if not memories:
            return
        worth = self._scores - np.log([len(memory.text) + _LINE for memory in memories])
        turns = set()
        for row in np.argsort(-worth).tolist():
            source = memories[row].latest
            if source.incarnation and (turn := (source.incarnation, source.seq)) in turns:
                worth[row] -= _SAME_TURN
            elif source.incarnation:
                turns.add(turn)
        worth[self._scores.argmax()] = np.inf
        said = {rivals.gist(searchable(memory)) for memory in memories if memory.id in known}
        for row in np.argsort(-worth, kind="stable").tolist():
            if (not related_only or self._is_related(row)) and (
                gist := rivals.gist(searchable(memories[row]))
            ) not in said:
                said.add(gist)
                yield memories[row]

    def explain(self, memories: Iterable[Memory]) -> list[Hit]:
        """Best first."""
        rows = {memory.id: row for row, memory in enumerate(self._pool.memories)}
        hits = []
        for memory in memories:
            row = rows[memory.id]
            reasons = {name: part for name, part in zip(REASONS, self._reasons[:, row].tolist(), strict=True) if part}
            hits.append(Hit(memory, float(self._scores[row]), self._strengths[row], reasons))
        return sorted(hits, key=lambda hit: (-hit.score, -hit.memory.said_us))

    def _is_related(self, row: int) -> bool:
        similarity = self._pool.vector.get(self._pool.memories[row].id, 0.0)
        return (similarity >= _RELATED and not self._pool.doubtful_vectors) or bool(
            self._features["keyword.score"][row] or self._features["time.within"][row]
        )

    def _lifts(self, scores: Column) -> Column:
        """Puts an update just above what it updates, and above the rest of that turn."""
        memories, question, lifted = self._pool.memories, self._pool.question, scores.tolist()
        best = np.argsort(-scores, kind="stable")[:_CONTENDERS].tolist()
        turns = {row: (memories[row].latest.incarnation or memories[row].id, memories[row].latest.seq) for row in best}
        leading = {turns[row] for row in best[:_LEADERS]}
        # Oldest first, so that an update of an update ends above both.
        for older in sorted(best, key=lambda row: memories[row].said_us):
            if turns[older] in leading:
                above = max(lifted[row] for row in best if turns[row] == turns[older])
                for newer in best:
                    behind = scores[older] - scores[newer]
                    if (
                        lifted[newer] <= above
                        and behind < _WITHIN
                        and rivals.updates(memories[newer], memories[older], question.terms)
                    ):
                        lifted[newer] = above + (_WITHIN - behind) / 100
                        leading.add(turns[newer])
        return np.array(lifted - scores)
