"""One scope's entries as arrays, searched exactly."""

import hashlib
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lorelog_memory import caches
from lorelog_memory.index.base import K1, B, Entry, Hits, Mark, Search

_FACTS = np.dtype([(name, "<i8") for name in ("type", "since", "until", "said_at", "start", "end", "length")])
_TERM, _HALF = np.dtype("<u8"), np.dtype("<f2")
_UNSORTED = 20_000
"""How many new postings are scanned before they are sorted in with the rest."""


class Row(NamedTuple):
    """An entry as it is stored: terms as 64-bit hashes, and the vector in 16 bits."""

    id: str
    facts: bytes
    terms: bytes
    vector: bytes


def to_row(entry: Entry) -> Row:
    # A length counts distinct terms, as in Weaviate.
    facts = np.array([entry.type, *entry.current, entry.said_at, *entry.happened, len(set(entry.terms))], "<i8")
    vector = b"" if entry.vector is None else entry.vector.astype(_HALF).tobytes()
    return Row(entry.id, facts.tobytes(), b"".join(map(_hash, entry.terms)), vector)


@caches.by_text
def _hash(term: str) -> bytes:
    return hashlib.blake2b(term.encode(), digest_size=8).digest()


class Table:
    """Rows are only added. One that is replaced or removed stays, marked dead, until the table is loaded again."""

    def __init__(self, mark: Mark) -> None:
        self.mark = mark
        self._ids: list[str] = []
        self._rows: dict[str, int] = {}
        self._facts: NDArray[Any] = np.empty(0, _FACTS)
        self._alive = np.empty(0, bool)
        self._embedded = np.empty(0, bool)
        self._vectors = np.empty((0, 0), np.float32)
        self._sorted = self._recent = (np.empty(0, _TERM), np.empty(0, np.int32))

    @property
    def size(self) -> int:
        """About how many bytes it holds."""
        postings = len(self._sorted[0]) + len(self._recent[0])
        return self._vectors.nbytes + 12 * postings + 250 * len(self._ids) + 4000

    @property
    def mostly_dead(self) -> bool:
        return len(self._ids) > 2 * len(self._rows) + 100

    def apply(self, rows: Sequence[Row], removed: Sequence[str], mark: Mark) -> None:
        self.mark = mark
        for gone in (*removed, *(row.id for row in rows)):
            if (at := self._rows.pop(gone, None)) is not None:
                self._alive[at] = False
        if not rows:
            return
        ids, facts, terms, vectors = zip(*rows, strict=True)
        first, end = len(self._ids), len(self._ids) + len(rows)
        self._reserve(end)
        self._ids += ids
        self._rows.update(zip(ids, range(first, end), strict=True))
        self._alive[first:end] = True
        self._facts[first:end] = np.frombuffer(b"".join(facts), _FACTS)
        lengths = [len(packed) // _TERM.itemsize for packed in terms]
        self._add_postings(np.frombuffer(b"".join(terms), _TERM), np.arange(first, end, dtype=np.int32).repeat(lengths))
        self._add_vectors(first, vectors)

    def search(self, search: Search) -> Hits:
        count = len(self._ids)
        facts = self._facts[:count]
        allowed = self._alive[:count] & (facts["since"] <= search.as_of) & (search.as_of < facts["until"])
        if search.types:
            allowed &= np.isin(facts["type"], list(search.types))
        keyword = self._bm25(search.terms)
        similarity, comparable = np.zeros(count, np.float32), np.zeros(count, bool)
        if search.vector is not None and len(search.vector) == self._vectors.shape[1]:
            similarity, comparable = self._vectors[:count] @ search.vector, self._embedded[:count]
        dated = np.zeros(count, bool)
        if search.dates:
            start, end = search.dates
            dated = (facts["start"] < end) & (start < facts["end"])
            dated |= (start <= facts["said_at"]) & (facts["said_at"] < end)
        return Hits(
            self.mark,
            self._best(keyword, allowed & (keyword > 0), search.limit),
            self._best(similarity, allowed & comparable, search.limit),
            self._best(similarity, allowed & dated, search.limit),
        )

    def _best(self, scores: NDArray[np.float32], among: NDArray[np.bool_], limit: int) -> dict[str, float]:
        rows = np.flatnonzero(among)
        if len(rows) > limit:
            rows = rows[np.argpartition(-scores[rows], limit)[:limit]]
        rows = rows[np.argsort(-scores[rows])]
        return dict(zip([self._ids[row] for row in rows.tolist()], scores[rows].tolist(), strict=True))

    def _bm25(self, terms: Sequence[str]) -> NDArray[np.float32]:
        count = len(self._ids)
        scores, alive, lengths = np.zeros(count, np.float32), self._alive[:count], self._facts["length"][:count]
        if not self._rows:
            return scores
        average = float(lengths.sum(where=alive)) / len(self._rows)
        (known, known_rows), (recent, recent_rows) = self._sorted, self._recent
        hashes = np.frombuffer(b"".join(map(_hash, dict.fromkeys(terms))), _TERM)
        for term, start, end in zip(
            hashes, known.searchsorted(hashes), known.searchsorted(hashes, "right"), strict=True
        ):
            postings = np.concatenate([known_rows[start:end], recent_rows[recent == term]])
            rows, times = np.unique(postings[alive[postings]], return_counts=True)
            if len(rows):
                rarity = math.log(1 + (len(self._rows) - len(rows) + 0.5) / (len(rows) + 0.5))
                scores[rows] += rarity * times / (times + K1 * (1 - B + B * lengths[rows] / average))
        return scores

    def _reserve(self, count: int) -> None:
        if count > len(self._alive):
            room = max(count, len(self._alive) * 3 // 2)
            self._facts, self._vectors = _grown(self._facts, room), _grown(self._vectors, room)
            self._alive, self._embedded = _grown(self._alive, room), _grown(self._embedded, room)

    def _add_postings(self, terms: NDArray[np.uint64], rows: NDArray[np.int32]) -> None:
        terms, rows = np.concatenate([self._recent[0], terms]), np.concatenate([self._recent[1], rows])
        if len(terms) > _UNSORTED:
            order = np.argsort(terms)
            places = self._sorted[0].searchsorted(terms[order])
            self._sorted = (
                np.insert(self._sorted[0], places, terms[order]),
                np.insert(self._sorted[1], places, rows[order]),
            )
            terms, rows = terms[:0].copy(), rows[:0].copy()
        self._recent = terms, rows

    def _add_vectors(self, first: int, vectors: Sequence[bytes]) -> None:
        if not (size := next((len(vector) for vector in reversed(vectors) if vector), 0)):
            return
        # An endpoint can put another model behind the same name. Then only the newest size can be compared.
        if (dimensions := size // _HALF.itemsize) != self._vectors.shape[1]:
            self._vectors = np.zeros((len(self._alive), dimensions), np.float32)
            self._embedded[:] = False
        fitting = [at for at, vector in enumerate(vectors) if len(vector) == size]
        rows = np.array(fitting) + first
        self._vectors[rows] = np.frombuffer(b"".join(vectors[at] for at in fitting), _HALF).reshape(-1, dimensions)
        self._embedded[rows] = True


def _grown(array: NDArray[Any], rows: int) -> NDArray[Any]:
    larger = np.zeros((rows, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger
