"""Scores a session. These are heuristics, as pure functions, and docs/evaluation.md says how well they do."""

from collections.abc import Sequence

from lorelog.v1.scores_pb2 import Scores
from lorelog_compactor.evaluators import questions
from lorelog_compactor.evaluators.coherence import coherence
from lorelog_compactor.evaluators.grounding import ungrounded
from lorelog_compactor.evaluators.growth import state_growth
from lorelog_compactor.evaluators.loops import loops
from lorelog_compactor.evaluators.retention import context_retention
from lorelog_compactor.evaluators.window import Window
from lorelog_compactor.transcript import Entry


def score(entries: Sequence[Entry], *, whole: bool = True, ended: bool = False) -> Scores:
    """`whole` says that the entries begin where the session does, and `ended` that nothing can follow them."""
    window = Window.over(entries, whole=whole, ended=ended)
    repeats = questions.repeat_question_rate(window)
    invented = list(ungrounded(window))
    retention = context_retention(window, repeats.seqs, invented)
    flow, returns, growth = coherence(window, invented), loops(window), state_growth(window)
    overall = retention.value * flow.value / (1 + returns.value / 4) * (0.7 if growth.flagged else 1)
    return Scores(overall=round(overall, 4), scores=[retention, flow, returns, repeats, growth])
