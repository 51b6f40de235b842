"""Keeps recorded contexts from one build to the next, so that a build reads and renders only what is new."""

import threading
from collections import OrderedDict
from weakref import WeakKeyDictionary, ref

from lorelog_session.context.recorded import Recorded
from lorelog_session.history import History

_PLACEMENT_BYTES = 1000
"""About what Python adds to the text of each message."""


class Cache:
    """A context is kept with the very object that it was read from, and no longer than that lives.

    The store lets go of that object when its session is erased or a transaction fails, so nothing here outlasts the
    events that it was made from.
    """

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes, self._bytes = most_bytes, 0
        self._contexts: WeakKeyDictionary[History, dict[str, Recorded]] = WeakKeyDictionary()
        self._sizes: OrderedDict[tuple[ref[History], str], int] = OrderedDict()
        """The least recently used first."""
        self._lock = threading.Lock()  # a process may have several folders open, each on a loop of its own

    def take(self, history: History, tag: str) -> Recorded | None:
        """It is gone from here until it is kept again, so a build that fails leaves nothing half done."""
        with self._lock:
            return self._remove(ref(history), tag)

    def keep(self, history: History, tag: str, context: Recorded, text_bytes: int) -> None:
        size = text_bytes + _PLACEMENT_BYTES * (len(context.placements) + 1)
        if size > self._most_bytes:
            return
        with self._lock:
            self._remove(ref(history), tag)
            while self._bytes + size > self._most_bytes:
                self._remove(*next(iter(self._sizes)))
            self._contexts.setdefault(history, {})[tag] = context
            self._sizes[ref(history), tag] = size
            self._bytes += size

    def _remove(self, owner: ref[History], tag: str) -> Recorded | None:
        self._bytes -= self._sizes.pop((owner, tag), 0)
        history = owner()
        return self._contexts.get(history, {}).pop(tag, None) if history else None
