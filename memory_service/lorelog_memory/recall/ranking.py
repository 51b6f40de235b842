"""The one ranking function, whichever back end gave the candidates."""

import functools
import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib import resources

import numpy as np

from lorelog_memory.index.entries import searchable, stated
from lorelog_memory.memory import Memory
from lorelog_memory.recall import rivals
from lorelog_memory.recall.candidates import Pool
from lorelog_memory.recall.cards import card
from lorelog_memory.recall.features import Column, Features, describe
from lorelog_memory.rules.decay import strength

REASONS = ("keyword", "vector", "context", "graph", "time", "speaker", "content", "strength", "newer")

_STRENGTH = 1.0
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
_RELATED, _FAINTLY_RELATED, _FAINT_ONES = 0.2, 0.08, 5
"""By the default model's similarity. Of those that are only faintly related, just the closest few count."""
_OWN_PART = {
    **{f"context.{span}_{kind}": f"{kind}.score" for span in ("turn", "session") for kind in ("keyword", "vector")},
    **{f"context.{span}_terms": "keyword.terms" for span in ("leading_up", "window", "session")},
}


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


def _by_reason(features: Features, weights: Mapping[str, float]) -> Column:
    """A row for each reason. Where a memory is the best of its own turn or session, that is no merit of its context."""
    sums: dict[str, Column] = {reason: np.zeros(len(features["match.better"])) for reason in (*REASONS, "packing")}
    keyword, vector = features["keyword.score"], features["vector.score"]
    for name, column in features.items():
        reason = name.partition(".")[0]
        if reason == "match":
            sums["keyword"] += weights[name] * column * (keyword > vector)
            sums["vector"] += weights[name] * column * (keyword <= vector)
        elif own := _OWN_PART.get(name):
            part = np.minimum(column, features[own])
            sums[own.partition(".")[0]] += weights[name] * part
            sums[reason] += weights[name] * (column - part)
        elif weights[name]:
            sums[reason] += weights[name] * column
    return np.array([sums[reason] for reason in REASONS])


class Ranking:
    """A pure function of the pool and the weights."""

    def __init__(self, pool: Pool, weights: Mapping[str, float] | None = None) -> None:
        self._pool, memories = pool, pool.memories
        self._features: Features = describe(pool) if memories else {}
        self._strengths = [strength(memory, pool.now_us) for memory in memories]
        weights = weights or fitted_weights()
        self._reasons = _by_reason(self._features, weights) if memories else np.zeros((len(REASONS), 0))
        # A standing rule is worth its place in a prompt more often than it is the answer.
        self._worth_packing = weights["packing.rule"] * self._features.get("packing.rule", np.zeros(0))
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
        worth = self._scores + self._worth_packing - np.log([len(memory.text) + _LINE for memory in memories])
        turns = set()
        for row in np.argsort(-worth).tolist():
            source = memories[row].latest
            if source.incarnation and (turn := (source.incarnation, source.seq)) in turns:
                worth[row] -= _SAME_TURN
            elif source.incarnation:
                turns.add(turn)
        worth[self._scores.argmax()] = np.inf
        said = {rivals.gist(stated(memory)) for memory in memories if memory.id in known}
        order = np.argsort(-worth, kind="stable")
        for row in (order[self._related()[order]] if related_only else order).tolist():
            if (gist := rivals.gist(stated(memories[row]))) not in said:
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

    def _related(self) -> Column:
        similarity = np.array([self._pool.vector.get(memory.id, 0.0) for memory in self._pool.memories])
        least = (
            np.inf
            if self._pool.doubtful_vectors
            else np.sort(similarity)[-_FAINT_ONES:][0].clip(_FAINTLY_RELATED, _RELATED)
        )
        return np.array((similarity >= least) | (self._features["keyword.score"] + self._features["time.within"] > 0))

    def _lifts(self, scores: Column) -> Column:
        """Puts an update just above what it updates, and above the rest of that turn."""
        memories, question, own = self._pool.memories, self._pool.question, scores.tolist()
        lifted = own.copy()
        best = np.argsort(-scores, kind="stable")[:_CONTENDERS].tolist()
        turns = {row: (memories[row].latest.incarnation or memories[row].id, memories[row].latest.seq) for row in best}
        leading = {turns[row] for row in best[:_LEADERS]}
        # Oldest first, so that an update of an update ends above both.
        for older in sorted(best, key=lambda row: memories[row].said_us):
            if turns[older] in leading:
                above = max(lifted[row] for row in best if turns[row] == turns[older])
                for newer in best:
                    behind = own[older] - own[newer]
                    if (
                        lifted[newer] <= above
                        and behind < _WITHIN
                        and rivals.updates(memories[newer], memories[older], question.terms)
                    ):
                        lifted[newer] = above + (_WITHIN - behind) / 100
                        leading.add(turns[newer])
        return np.array(lifted - scores)
