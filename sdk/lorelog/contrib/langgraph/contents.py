"""What a thread's checkpoints refer to by number, as far as it has been read."""

from bisect import insort
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any


@dataclass(kw_only=True)
class NotReadError(Exception):
    """An answer needs more of the thread than has been read. If it names nothing, that is earlier segments."""

    messages: Collection[int] = ()
    holders: Collection[int] = ()
    """Checkpoints that hold a value, by their records' numbers."""
    namespace: str = ""
    """A subgraph's, of which earlier segments may or may not have records."""
    everything: bool = False


class Contents:
    def __init__(self) -> None:
        self.messages: dict[int, bytes] = {}
        self.numbers: dict[bytes, list[int]] = {}
        """Where in `messages` each one stands, unless it was rolled back."""
        self.values: dict[int, dict[str, Any]] = {}
        """Each checkpoint's trees, by its record's number."""
        self.complete: set[int] = set()
        """The checkpoints that are known to refer to nothing that is missing here."""
        self.size = 0
        self._seqs: dict[int, int] = {}
        self._hidden: set[range] = set()

    def add_message(self, number: int, json: bytes, seq: int) -> None:
        if number not in self.messages:
            self.messages[number], self._seqs[number] = json, seq
            self.size += len(json)
            if not (self._hidden and any(seq in hidden for hidden in self._hidden)):
                insort(self.numbers.setdefault(json, []), number)

    def hide(self, seqs: range) -> None:
        """Checkpoints can still read a hidden message, but if it is said again it must be appended again."""
        self._hidden.add(seqs)
        for number, seq in self._seqs.items():
            if seq in seqs and number in (numbers := self.numbers.get(self.messages[number], [])):
                numbers.remove(number)

    def run(self, first: int, count: int) -> list[bytes]:
        try:
            return [self.messages[number] for number in range(first, first + count)]
        except KeyError:
            raise NotReadError from None

    def held(self, holder: int, channel: str) -> Any:
        if holder not in self.values:
            raise NotReadError(holders=[holder])
        return self.values[holder][channel]
