"""Keeps what was made from a session's events from one call to the next, so that a call reads only what is new."""

import threading
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

from lorelog_session.history import History

T = TypeVar("T")

_TRIM_TO = 0.9


class Cache(Generic[T]):
    """A value is kept with the very object that it was read from, and no longer than that lives.

    The store lets go of that object when its session is erased or a transaction fails, so nothing here outlasts the
    events that it was made from.
    """

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._kept: WeakKeyDictionary[History, dict[str, tuple[T, int]]] = WeakKeyDictionary()
        """Each session's values and their sizes. The least recently used session is first."""
        self._bytes = 0
        """It may count sessions that have gone, until `_trim` counts again."""
        self._lock = threading.Lock()  # a process may have several folders open, each on a loop of its own

    def take(self, history: History, tag: str) -> T | None:
        """It is gone from here until it is kept again, so a call that fails leaves nothing half done."""
        with self._lock:
            value, size = self._kept.get(history, {}).pop(tag, (None, 0))
            self._bytes -= size
            return value

    def keep(self, history: History, tag: str, value: T, size: int) -> None:
        if size > self._most_bytes * _TRIM_TO:
            return
        with self._lock:
            values = self._kept.pop(history, {})
            self._bytes += size - values.get(tag, (None, 0))[1]
            self._kept[history] = values | {tag: (value, size)}
            if self._bytes > self._most_bytes:
                self._trim()

    def _trim(self) -> None:
        sizes = {history: sum(size for _, size in values.values()) for history, values in self._kept.items()}
        self._bytes = sum(sizes.values())
        for history, size in sizes.items():
            if self._bytes <= self._most_bytes * _TRIM_TO:
                break
            del self._kept[history]
            self._bytes -= size
