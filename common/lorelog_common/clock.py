"""Time, as something that tests can replace."""

import time
from collections.abc import Callable

Clock = Callable[[], int]
"""Returns microseconds since the Unix epoch."""


def wall_clock() -> int:
    return time.time_ns() // 1000
