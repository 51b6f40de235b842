"""Keeps what was worked out from users' text, up to a fixed size and never past a `forget`.

A cache is shared by all users and does not know whose a text is, so it is only ever emptied whole. Filling it again
costs one recall a few milliseconds.
"""

from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

CHARACTERS = 2_000_000
"""What one cache holds: about 13,000 memories of the usual length."""
_ENTRY = 50
"""What an entry counts for beside its text."""


class _Cache(dict[str, T]):
    def __init__(self, work: Callable[[str], T]) -> None:
        self._work, self._held = work, 0

    def __missing__(self, text: str) -> T:
        if self._held > CHARACTERS:
            self.clear()
        self[text] = result = self._work(text)
        self._held += len(text) + _ENTRY
        return result

    def clear(self) -> None:
        super().clear()
        self._held = 0


_caches: list[_Cache[Any]] = []


def by_text(work: Callable[[str], T]) -> Callable[[str], T]:
    """Caches a pure function of a text."""
    _caches.append(cache := _Cache(work))
    return cache.__getitem__


def clear() -> None:
    for cache in _caches:
        cache.clear()
