"""Fits the model of what is worth remembering, and prints how it does on conversations that it has not seen.

    LORELOG_DATASETS=FOLDER python fitting/extraction/fit.py

Needs scikit-learn. Writes lorelog_compactor/local/worth.json.
"""

import json
import os
from pathlib import Path

import numpy as np
from examples import Example, examples
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from lorelog_common.models import MiniLM, ModelSettings, minilm
from lorelog_compactor.local import worth
from lorelog_compactor.local.features import features

FOLDS = 5


def fitted(rows: sparse.csr_matrix, labelled: list[Example], chosen: np.ndarray) -> LogisticRegression:
    keep = np.array([example.keep for example in labelled])
    weight = np.array([example.weight for example in labelled])
    return LogisticRegression(C=1.5, max_iter=500).fit(rows[chosen], keep[chosen], sample_weight=weight[chosen])


def report(labelled: list[Example], scores: np.ndarray) -> None:
    keep = np.array([example.keep for example in labelled])
    sources = np.array([example.source for example in labelled])
    print(f"{'source':10}{'pieces':>8}{'AUC':>8}{'good kept':>11}{'junk dropped':>14}")
    for source in sorted(set(sources)):
        good, junk = scores[(sources == source) & keep], scores[(sources == source) & ~keep]
        auc = f"{roc_auc_score(keep[sources == source], scores[sources == source]):.3f}" if len(junk) else ""
        dropped = f"{np.mean(junk < worth.TO_AN_AGENT):.1%}" if len(junk) else ""
        print(f"{source:10}{len(good) + len(junk):8}{auc:>8}{np.mean(good >= worth.TO_AN_AGENT):11.1%}{dropped:>14}")


def main(model: MiniLM) -> list[LogisticRegression]:
    labelled = examples(Path(os.environ["LORELOG_DATASETS"]))
    vectors = model.embed([example.piece.text for example in labelled])
    rows = sparse.csr_matrix(np.array([features(e.piece, v) for e, v in zip(labelled, vectors, strict=True)]))
    fold = np.array([example.group % FOLDS for example in labelled])
    scores = np.zeros(len(labelled))
    held_out = [fitted(rows, labelled, fold != n) for n in range(FOLDS)]
    for n, partial in enumerate(held_out):
        scores[fold == n] = partial.predict_proba(rows[fold == n])[:, 1]
    report(labelled, scores)
    whole = fitted(rows, labelled, fold >= 0)
    rounded = {"bias": round(float(whole.intercept_[0]), 3), "weights": [round(float(w), 3) for w in whole.coef_[0]]}
    Path(worth.__file__).with_suffix(".json").write_text(json.dumps(rounded, separators=(",", ":")) + "\n")
    return held_out


if __name__ == "__main__":
    main(minilm(ModelSettings()))
