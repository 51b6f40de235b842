"""Plain numbers, which prometheus-client reads at a scrape.

Its own instruments take a lock for each update, and its import is slow for a command that nobody will scrape.
Update these from the event loop only.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

Labels = tuple[str, ...]
Reader = Callable[[], Awaitable[Mapping[Labels, float]]]


class Instrument:
    def __init__(self, name: str, description: str, *labels: str) -> None:
        self.name, self.description, self.labels = name, description, labels


class Counter(Instrument):
    def __init__(self, name: str, description: str, *labels: str) -> None:
        super().__init__(name, description, *labels)
        self.values: defaultdict[Labels, float] = defaultdict(float)

    def add(self, *labels: str, count: float = 1) -> None:
        self.values[labels] += count


class Level(Instrument):
    """How many of something are in progress."""

    value = 0

    @contextmanager
    def held(self) -> Iterator[None]:
        self.value += 1
        try:
            yield
        finally:
            self.value -= 1


class Reading(Instrument):
    """A gauge that is asked of its sources at each scrape, so it costs nothing in between."""

    def __init__(self, name: str, description: str, *labels: str) -> None:
        super().__init__(name, description, *labels)
        self.readers: list[Reader] = []

    @contextmanager
    def read_by(self, reader: Reader) -> Iterator[None]:
        self.readers.append(reader)
        try:
            yield
        finally:
            self.readers.remove(reader)


class Series:
    """One histogram's observations under one set of labels."""

    __slots__ = ("bounds", "counts", "total")

    def __init__(self, bounds: Sequence[float]) -> None:
        self.bounds, self.counts, self.total = bounds, [0] * (len(bounds) + 1), 0.0

    def observe(self, value: float) -> None:
        self.counts[bisect_left(self.bounds, value)] += 1
        self.total += value


class Histogram(Instrument):
    def __init__(self, name: str, description: str, *labels: str, bounds: Sequence[float]) -> None:
        super().__init__(name, description, *labels)
        self.bounds = tuple(map(float, bounds))
        self.series: defaultdict[Labels, Series] = defaultdict(lambda: Series(self.bounds))

    def observe(self, value: float, *labels: str) -> None:
        self.series[labels].observe(value)


class Capped:
    """Lets the first few of a label's values through, and gives the rest one name."""

    OTHER = "(other)"
    _LONGEST = 64

    def __init__(self, most: int) -> None:
        self._most = most
        self._seen: set[str] = set()

    def __call__(self, value: str) -> str:
        value = value[: self._LONGEST]
        if len(self._seen) < self._most:
            self._seen.add(value)
        return value if value in self._seen else self.OTHER
