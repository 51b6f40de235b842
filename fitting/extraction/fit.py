"""Fits the models of what is worth remembering, and prints how they do on conversations that they have not seen.

    LORELOG_DATASETS=FOLDER python fitting/extraction/fit.py

Needs scikit-learn. Writes lorelog_compactor/local/worth.json.
"""

import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from examples import Example, examples
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from lorelog_common.models import MiniLM, ModelSettings, minilm
from lorelog_compactor.local import worth
from lorelog_compactor.local.features import features
from lorelog_compactor.local.selection import ENOUGH

FOLDS = 5
SOURCES = {
    "telling": {"locomo": 1, "beam": 1, "tau": 1, "prefeval": 1, "persona": 1, "written": 1},
    "durable": {"locomo": 0.1, "tau": 1.5, "prefeval": 0.5, "persona": 0.5, "written": 1.5},
    "standing": {"requests": 1, "commands": 1},
}
"""How much each source counts for each model. BEAM's facts are details of tasks, so they say nothing of what lasts."""


def fitted(rows: sparse.csr_matrix, labelled: list[Example], chosen: np.ndarray) -> np.ndarray:
    keep = np.array([example.keep for example in labelled])
    weight = np.array([example.weight for example in labelled])
    model = LogisticRegression(C=1.5, max_iter=500).fit(rows[chosen], keep[chosen], sample_weight=weight[chosen])
    return np.append(model.coef_[0], model.intercept_)


def report(labelled: list[Example], scores: np.ndarray) -> None:
    keep = np.array([example.keep for example in labelled])
    sources = np.array([example.source if example.weight else "" for example in labelled])
    for source in sorted(set(sources) - {""}):
        own = sources == source
        good, junk = scores[own & keep], scores[own & ~keep]
        line = f"  {source:10}{own.sum():6} pieces"
        if len(good):
            line += f", {np.mean(good >= ENOUGH):.1%} of the good kept"
        if len(junk):
            line += f", {np.mean(junk < ENOUGH):.1%} of the junk dropped"
        if len(good) and len(junk):
            line += f", AUC {roc_auc_score(keep[own], scores[own]):.3f}"
        print(line)


def main(model: MiniLM) -> dict[str, list[np.ndarray]]:
    """Gives each model's weights with each fold held out."""
    found = examples(Path(os.environ["LORELOG_DATASETS"]))
    vectors = model.embed([example.piece.text for example in found])
    rows = sparse.csr_matrix(np.array([features(e.piece, v) for e, v in zip(found, vectors, strict=True)]))
    fold = np.array([example.group % FOLDS for example in found])
    whole, held_out = {}, {}
    for name, shares in SOURCES.items():
        labelled = [replace(example, weight=example.weight * shares.get(example.source, 0)) for example in found]
        held_out[name] = [fitted(rows, labelled, fold != n) for n in range(FOLDS)]
        logits = np.choose(fold, [rows @ weights[:-1] + weights[-1] for weights in held_out[name]])
        print(name)
        report(labelled, 1 / (1 + np.exp(-logits)))
        whole[name] = [round(float(weight), 3) for weight in fitted(rows, labelled, fold >= 0)]
    Path(worth.__file__).with_suffix(".json").write_text(json.dumps(whole, separators=(",", ":")) + "\n")
    return held_out


if __name__ == "__main__":
    main(minilm(ModelSettings()))
