"""What is known of each candidate, as numbers. A feature's name begins with the reason that it counts toward."""

import functools
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lorelog_memory.index.analysis import terms
from lorelog_memory.index.base import K1, B
from lorelog_memory.index.entries import searchable
from lorelog_memory.memory import Memory
from lorelog_memory.recall.question import Question

Column = NDArray[np.float64]


class Card(NamedTuple):
    counts: Mapping[str, int]
    length: int


@functools.lru_cache(maxsize=20_000)
def card(text: str) -> Card:
    found = terms(text)
    return Card(Counter(found), len(found))


def describe(
    question: Question, memories: Sequence[Memory], keyword: Mapping[str, float], vector: Mapping[str, float]
) -> dict[str, Column]:
    cards = [card(searchable(memory)) for memory in memories]
    counts = np.array([[card.counts.get(term, 0) for term in question.terms] for card in cards], float)
    lengths = np.array([card.length for card in cards], float)
    having = (counts > 0).sum(axis=0)
    rarity = np.log(1 + (len(cards) - having + 0.5) / (having + 0.5))
    bm25 = (counts / (counts + K1 * (1 - B + B * lengths / max(lengths.mean(), 1))[:, None])) @ rarity
    floor = min(vector.values(), default=0.0)
    similar = np.array([vector.get(memory.id, floor) for memory in memories]) - floor
    return {"keyword.score": bm25 / (bm25.max() or 1), "vector.score": similar / (similar.max() or 1)}
