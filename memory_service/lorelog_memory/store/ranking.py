"""Ranks the store's values against a query.

Most values are never searched, so none is embedded when it is put. A search embeds what it meets, and keeps the
vectors in memory.
"""

import asyncio
import math
from collections import Counter, OrderedDict
from collections.abc import Awaitable, Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from lorelog.errors import LorelogError
from lorelog_memory.index.analysis import terms
from lorelog_memory.scope import digest

Embed = Callable[[Sequence[str]], Awaitable[NDArray[np.float32]]]

_CHARACTERS = 2000
_KEPT_BYTES = 32 << 20
"""About 20,000 vectors of the default model."""
_PER_SEARCH, _PER_BATCH = 256, 32
_PATIENCE = 8.0
_BY_MEANING = 0.7


def text_of(value: object) -> str:
    """The beginning of the strings in a value."""

    def strings(item: object) -> Iterator[str]:
        if isinstance(item, str):
            yield item[:_CHARACTERS]
        elif isinstance(item, dict | list):
            for inner in item.values() if isinstance(item, dict) else item:
                yield from strings(inner)

    return " ".join(strings(value))[:_CHARACTERS].encode(errors="replace").decode().strip()


def by_words(query: str, texts: Sequence[str]) -> list[float]:
    """The share of the query's words that each text has, a rare word counting for more."""
    wanted = set(terms(query))
    found = [wanted.intersection(terms(text)) for text in texts]
    counts = Counter(term for shared in found for term in shared)
    weights = {term: math.log(1 + len(texts) / (1 + counts[term])) for term in wanted}
    total = sum(weights.values()) or 1.0
    return [sum(weights[term] for term in shared) / total for shared in found]


class Vectors:
    def __init__(self, embed: Embed) -> None:
        self._embed = embed
        self._kept: OrderedDict[str, NDArray[np.float32]] = OrderedDict()

    def clear(self) -> None:
        self._kept.clear()

    async def scores(self, query: str, texts: Sequence[str]) -> list[float]:
        """From 0 to 1. A text that has no vector yet, or any text while there is no model, is scored by its words."""
        words = await asyncio.to_thread(by_words, query, texts)
        names = [digest(24, text) for text in texts]
        promising = sorted(range(len(texts)), key=lambda n: -words[n])
        missing = {names[n]: texts[n] for n in promising if texts[n] and names[n] not in self._kept}
        asked = None
        try:
            async with asyncio.timeout(_PATIENCE):
                (asked,) = await self._embed([query[:_CHARACTERS]])
                await self._learn(list(missing.items())[:_PER_SEARCH])
        except (LorelogError, TimeoutError):
            if asked is None:
                return words
        return [
            _BY_MEANING * self._likeness(name, asked, share) + (1 - _BY_MEANING) * share
            for name, share in zip(names, words, strict=True)
        ]

    async def _learn(self, missing: Sequence[tuple[str, str]]) -> None:
        for start in range(0, len(missing), _PER_BATCH):
            names, texts = zip(*missing[start : start + _PER_BATCH], strict=True)
            vectors = await self._embed(texts)
            # Copies, since one row would keep its whole batch alive.
            self._kept.update(zip(names, map(np.copy, vectors), strict=True))
            while len(self._kept) * vectors[0].nbytes > _KEPT_BYTES:
                self._kept.popitem(last=False)

    def _likeness(self, name: str, asked: NDArray[np.float32], otherwise: float) -> float:
        if name not in self._kept:
            return otherwise
        self._kept.move_to_end(name)
        return min(1.0, max(0.0, float(self._kept[name] @ asked)))
