"""Keeps recorded contexts from one build to the next, so that a build reads and renders only what is new."""

import threading
from weakref import WeakKeyDictionary

from lorelog_session.context.recorded import Recorded
from lorelog_session.history import History

_PLACEMENT_BYTES = 1300
"""About what Python adds to the text of each message."""
_TRIM_TO = 0.9


class Cache:
    """A context is kept with the very object that it was read from, and no longer than that lives.

    The store lets go of that object when its session is erased or a transaction fails, so nothing here outlasts the
    events that it was made from.
    """

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._kept: WeakKeyDictionary[History, dict[str, tuple[Recorded, int]]] = WeakKeyDictionary()
        """Each session's contexts and their sizes. The least recently used session is first."""
        self._bytes = 0
        """It may count sessions that have gone, until `_trim` counts again."""
        self._lock = threading.Lock()  # a process may have several folders open, each on a loop of its own

    def take(self, history: History, tag: str) -> Recorded | None:
        """It is gone from here until it is kept again, so a build that fails leaves nothing half done."""
        with self._lock:
            context, size = self._kept.get(history, {}).pop(tag, (None, 0))
            self._bytes -= size
            return context

    def keep(self, history: History, tag: str, context: Recorded, text_bytes: int) -> None:
        size = text_bytes + _PLACEMENT_BYTES * (len(context.placements) + 1)
        if size > self._most_bytes * _TRIM_TO:
            return
        with self._lock:
            self._kept[history] = self._kept.pop(history, {}) | {tag: (context, size)}
            self._bytes += size
            if self._bytes > self._most_bytes:
                self._trim()

    def _trim(self) -> None:
        sizes = {history: sum(size for _, size in contexts.values()) for history, contexts in self._kept.items()}
        self._bytes = sum(sizes.values())
        for history, size in sizes.items():
            if self._bytes <= self._most_bytes * _TRIM_TO:
                break
            del self._kept[history]
            self._bytes -= size
