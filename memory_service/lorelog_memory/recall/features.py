"""What is known of each candidate, as numbers. A feature's name begins with what it counts toward.

Keywords are scored here again, from the candidates alone. So memories from several scopes compare fairly, those that
came by the graph or as neighbours get a true score too, and no back end's own scoring shows in a rank.
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lorelog_memory.index.base import K1, B
from lorelog_memory.index.entries import happened, searchable
from lorelog_memory.memory import DAY, Memory
from lorelog_memory.recall.candidates import Pool
from lorelog_memory.recall.cards import Card, card
from lorelog_memory.recall.question import Question

Column = NDArray[Any]
Features = dict[str, Column]

_COMPARED = 60
"""Similarity is measured from that of the memory at this rank, as every model has a range of its own."""
_LEAST_SPREAD = 0.2
"""Among fewer memories than that, a slight difference must not be stretched into a large one."""
_DOUBTFUL = 0.25
_USUAL_SALIENCE = 0.8
_LEADERS = 5


def describe(pool: Pool) -> Features:
    question, memories = pool.question, pool.memories
    cards = [card(searchable(memory)) for memory in memories]
    lengths, names, numbers, times, rules = np.array([each.traits for each in cards], float).T
    features, has, shares = _keywords(question, cards, lengths)
    features |= _vectors(pool)
    keyword, vector = features["keyword.score"], features["vector.score"]
    match = (keyword + vector) / 2
    named = {name: place for place, name in enumerate(question.speakers)}
    place = np.array([named.get(memory.subject, -1) for memory in memories])
    return features | {
        "match.better": np.maximum(keyword, vector),
        **_context(question, memories, keyword, vector, has, shares),
        **_graph(question, memories, cards, match),
        **_time(question, memories),
        "time.asked": times * question.asks_when,
        "keyword.terms": has @ shares,
        "speaker.named": place >= 0,
        "speaker.named_first": place == 0,
        "content.number_asked": numbers * question.asks_number,
        "content.length": np.log1p(lengths),
        "content.names": np.minimum(names, 3) / 3,
        "content.time": times,
        "packing.rule": rules,
        "content.salience": np.array([memory.salience or _USUAL_SALIENCE for memory in memories]),
        "content.opens_session": 4 / (4 + np.array([memory.latest.seq for memory in memories], float)),
    }


def _scaled(column: Column) -> Column:
    return column / (column.max() or 1)


def _keywords(question: Question, cards: Sequence[Card], lengths: Column) -> tuple[Features, Column, Column]:
    """Also gives which candidates have which of the query's terms, and each term's share of the query."""
    asked = question.terms
    counts = np.array([[each.counts.get(term, 0) for term in asked] for each in cards], float)
    has = counts > 0
    having = has.sum(axis=0)
    rarity = np.log(1 + (max(len(cards), 100) - having + 0.5) / (having + 0.5))
    bm25 = (counts / (counts + K1 * (1 - B + B * lengths / max(lengths.mean(), 1))[:, None])) @ rarity
    shares = rarity * (having > 0)
    pairs = [f" {first} {second} " for first, second in itertools.pairwise(asked)]
    paired = [
        has_two and any(pair in each.joined for pair in pairs)
        for each, has_two in zip(cards, has.sum(axis=1) > 1, strict=True)
    ]
    beginnings = [f" {term[:4]}" for term in asked]
    begins = np.array([[beginning in each.joined for beginning in beginnings] for each in cards], float)
    features = {
        "keyword.score": _scaled(bm25),
        "keyword.amount": np.log1p(bm25),
        "keyword.phrase": np.array(paired),
        "keyword.beginnings": begins @ rarity / (rarity.sum() or 1),
    }
    return features, has, shares / (shares.sum() or 1)


def _vectors(pool: Pool) -> Features:
    best = sorted(pool.vector.values(), reverse=True)[:_COMPARED] or [0.0]
    floor = best[-1] if len(best) == _COMPARED else min(best[-1], best[0] - _LEAST_SPREAD)
    lead = np.maximum(np.array([pool.vector.get(memory.id, floor) for memory in pool.memories]) - floor, 0)
    trust = _DOUBTFUL if pool.doubtful_vectors else 1.0
    return {"vector.score": trust * _scaled(lead), "vector.lead": trust * 5 * lead}


def _context(
    question: Question, memories: Sequence[Memory], keyword: Column, vector: Column, has: Column, shares: Column
) -> Features:
    """How well its turn, the turns around it and its session match. An answer seldom repeats its question."""
    numbers: dict[str, int] = {}
    sources = [memory.latest for memory in memories]
    sessions = np.array(
        [numbers.setdefault(s.incarnation or m.id, len(numbers)) for s, m in zip(sources, memories, strict=True)]
    )
    places = (sessions << 40) + np.array([source.seq for source in sources])
    turns, turn_of = np.unique(places, return_inverse=True)
    own = np.column_stack([keyword, vector, has])
    by_turn, by_session = np.zeros((len(turns) + 1, own.shape[1])), np.zeros((len(numbers), own.shape[1]))
    np.maximum.at(by_turn, turn_of, own)
    np.maximum.at(by_session, sessions, own)
    # What was told to memory directly has no neighbours, and must not lose for that.
    alone = np.array([not source.incarnation for source in sources])[:, None] * own / 2

    def near(offset: int) -> Column:
        at = np.minimum(turns.searchsorted(places + offset), len(turns) - 1)
        scores: Column = np.maximum(by_turn[np.where(turns[at] == places + offset, at, -1)], alone)
        return scores

    around = {"earlier": near(-2), "before": near(-1), "turn": by_turn[turn_of], "after": near(1), "later": near(2)}
    leading_up = np.maximum.reduce([around["earlier"], around["before"], around["turn"]])
    window = np.maximum.reduce([leading_up, around["after"], around["later"]])
    # An overview draws on many sessions, so none is favoured.
    around["session"] = by_session[sessions] * (not question.asks_overview)
    return {
        **{f"context.{name}_keyword": scores[:, 0] for name, scores in around.items()},
        **{f"context.{name}_vector": scores[:, 1] for name, scores in around.items()},
        "content.shares_turn": np.log(np.bincount(turn_of)[turn_of]),
        "context.leading_up_terms": leading_up[:, 2:] @ shares,
        "context.window_terms": window[:, 2:] @ shares,
        "context.session_terms": around["session"][:, 2:] @ shares,
    }


def _graph(question: Question, memories: Sequence[Memory], cards: Sequence[Card], match: Column) -> Features:
    """Ties to the other good candidates, through entities and through rare words that the query lacks."""
    mentions, scores = defaultdict(list), match.tolist()
    for row, memory in enumerate(memories):
        for entity in memory.entities:
            mentions[entity.casefold()].append(row)
    linked, asked, names = [0.0] * len(memories), np.zeros(len(memories)), set(map(str.casefold, question.names))
    for entity, rows in mentions.items():
        if entity in names:
            asked[rows] = 1
        elif len(rows) > 1:
            best, second = sorted(rows, key=scores.__getitem__, reverse=True)[:2]
            for row in rows:
                linked[row] = max(linked[row], scores[second if row == best else best] / math.sqrt(len(rows) - 1))
    return {
        "graph.entity": np.array(linked),
        "graph.named": asked,
        "graph.words": _shared_words(question, cards, scores),
    }


def _shared_words(question: Question, cards: Sequence[Card], scores: Sequence[float]) -> Column:
    leaders = sorted(range(len(cards)), key=scores.__getitem__, reverse=True)[:_LEADERS]
    pull: defaultdict[str, float] = defaultdict(float)
    for row in leaders:
        for term in cards[row].counts.keys() - question.terms:
            pull[term] += scores[row]
    shared = [pull.keys() & each.counts.keys() for each in cards]
    rarity = {term: math.log(len(cards) / count) for term, count in Counter(itertools.chain(*shared)).items()}
    ties = []
    for row, terms in enumerate(shared):
        own = scores[row] if row in leaders else 0.0
        ties.append(
            math.fsum([rarity[term] * (pull[term] - own) for term in terms]) / math.sqrt(len(cards[row].counts) + 1)
        )
    return _scaled(np.array(ties))


def _time(question: Question, memories: Sequence[Memory]) -> Features:
    nothing = np.zeros(len(memories))
    features = {"time.within": nothing, "time.near": nothing, "time.month": nothing}
    if question.dates or question.month:
        moments = np.array([(memory.said_us, *happened(memory)) for memory in memories], np.int64).T
        months = moments[:2].astype("datetime64[us]").astype("datetime64[M]").astype(int) % 12 + 1
        features["time.month"] = (months == question.month).any(axis=0)
        if question.dates:
            (said, began, ended), (start, end) = moments / DAY, np.array(question.dates) / DAY
            overlaps = (began < end) & (start < ended)
            if question.looks_back:
                features["time.within"] = overlaps | ((start <= said) & (said < end))
                # People tell of a thing soon after it more often than just before.
                days_off = np.where(features["time.within"], 0, np.maximum(said - end, 3 * (start - said)))
                features["time.near"] = np.exp(-days_off / 7)
            else:
                features["time.within"] = overlaps & [memory.happened_until_us > 0 for memory in memories]
    return features
