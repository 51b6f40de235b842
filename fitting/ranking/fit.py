"""Fits the weights of recall's ranking, and prints how they do on conversations that they were not fitted on.

    LORELOG_DATASETS=/path/to/data python fitting/ranking/fit.py [--write]

The folder holds locomo.json, beam/ and prefeval/, as docs/recall.md describes. Run it again after any change to the
extractor or the features.
"""

import argparse
import json
import os
import tempfile
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import corpus
import measure
import numpy as np
import pools
from scipy.optimize import minimize

import lorelog
from lorelog_memory.recall import packing, ranking
from lorelog_memory.recall.features import describe

FOLDS = 5
SHARES = {"locomo": 1.0, "beam": 0.5, "prefeval": 0.3}
"""How much each data set counts, however many questions it has."""
BUDGETS = {"locomo": (500, 1000), "beam": (500, 1000), "prefeval": (100,)}
PENALTY = 3e-4


class Example(NamedTuple):
    case: pools.Case
    names: list[str]
    features: np.ndarray
    target: np.ndarray


def example(case: pools.Case) -> Example:
    """Each turn of the evidence has an equal part, which goes mostly to its memories that hold the answer."""
    memories, wanted = case.pool.memories, measure.stems(case.probe.answer or case.probe.question)
    target = np.zeros(len(memories))
    for name in case.probe.evidence:
        rows = [row for row, memory in enumerate(memories) if name in dict(measure.turns_of(case, memory))]
        parts = np.array([0.15 + len(wanted & measure.stems(memories[row].text)) for row in rows])
        target[rows] += parts / (parts.sum() or 1) / len(case.probe.evidence)
    features = describe(case.pool)
    return Example(case, list(features), np.array(list(features.values()), float).T, target)


def fit(examples: Sequence[Example]) -> dict[str, float]:
    """A softmax over each question's candidates. Only priors may weigh below zero, so a better match never hurts."""
    names, questions = examples[0].names, Counter(each.case.source for each in examples)
    features = np.concatenate([each.features for each in examples])
    target = np.concatenate([each.target * SHARES[each.case.source] / questions[each.case.source] for each in examples])
    sizes = np.array([len(each.target) for each in examples])
    starts = np.cumsum(sizes) - sizes
    totals = np.add.reduceat(target, starts).repeat(sizes)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = features @ weights
        scores -= np.maximum.reduceat(scores, starts).repeat(sizes)
        scores -= np.log(np.add.reduceat(np.exp(scores), starts)).repeat(sizes)
        slope = features.T @ (np.exp(scores) * totals - target) + 2 * PENALTY * weights
        return PENALTY * weights @ weights - target @ scores, slope

    bounds = [(None if name.startswith("content.") else 0, None) for name in names]
    found = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-7})
    return {name: round(float(weight), 3) for name, weight in zip(names, found.x, strict=True)}


def score(case: pools.Case, weights: Mapping[str, float]) -> dict[str, float]:
    ranked, figures = ranking.Ranking(case.pool, weights), {}
    for budget in BUDGETS[case.source]:
        text, kept = packing.pack(ranked.for_packing(), budget)
        figures[f"{case.source} recall@{budget}"] = measure.recall(case, text, kept)
    if case.probe.outdated:
        figures[f"{case.source} newer first"] = measure.newer_first(case, [hit.memory for hit in ranked.explain(kept)])
    return figures


def cross_validate(cases: Sequence[pools.Case], examples: Sequence[Example]) -> dict[str, float]:
    fold_of = {user: place % FOLDS for place, user in enumerate(sorted({case.user for case in cases}))}
    weights = [fit([each for each in examples if fold_of[each.case.user] != fold]) for fold in range(FOLDS)]
    figures = defaultdict(list)
    for case in cases:
        for name, value in score(case, weights[fold_of[case.user]]).items():
            figures[name].append(value)
    return {name: round(100 * float(np.mean(values)), 1) for name, values in figures.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--write", action="store_true", help="replace the weights that lorelog ships")
    write = parser.parse_args().write
    if not (datasets := os.environ.get("LORELOG_DATASETS")):
        parser.error("set LORELOG_DATASETS to the folder of the data sets")
    people = corpus.people(Path(datasets))
    with tempfile.TemporaryDirectory() as folder:
        with lorelog.connect(folder) as client:
            said = pools.write(client, people)
        cases = pools.cases(Path(folder), people, said)
    examples = [example(case) for case in cases if case.pool.memories]
    print(json.dumps(cross_validate(cases, examples), indent=2))
    if write:
        Path(ranking.__file__).with_name("weights.json").write_text(json.dumps(fit(examples), indent=2) + "\n")


if __name__ == "__main__":
    main()
