"""Telling when calls wait too long, so that an overloaded service refuses some instead of answering all too late.

These go by time rather than by count: no count suits both an append and a recall, or both a fast disk and a slow one.
Times are monotonic seconds.
"""

import math
from collections.abc import Iterable
from itertools import islice

from lorelog.errors import UnavailableError

_DRIFT = 0.001
"""How much faster than a client's clock the server's may run."""
_SLOW_CALLS = 64
"""So many may be slow by nature, as an erasure is, without being a queue."""


def overloaded(service: str) -> UnavailableError:
    return UnavailableError(f"the {service} service is overloaded", {"overloaded": "true"})


def is_backed_up(starts: Iterable[float], now: float, limit: float) -> bool:
    """`starts` are those of the calls in progress, the oldest first."""
    return now - next(islice(starts, _SLOW_CALLS, None), now) > limit


class Transit:
    """How long a stream's messages lay in buffers that the service cannot see, judged by the sender's own stamps.

    The clocks need not agree: a message is late by how much longer it took than the quickest one did.
    """

    def __init__(self, limit: float) -> None:
        self._limit = limit
        self._quickest = math.inf
        self._last = self._admitted = 0.0

    def admits(self, sent: float, now: float) -> bool:
        self._quickest = min(self._quickest + _DRIFT * (now - self._last), now - sent)
        self._last = now
        # On a slow link every large message is late, and some must still get through.
        if now - sent - self._quickest <= self._limit or now - self._admitted >= self._limit:
            self._admitted = now
            return True
        return False
