"""How long to wait between attempts."""

import random
from collections.abc import Iterator


def pauses(first: float = 0.02, longest: float = 0.25) -> Iterator[float]:
    """Seconds, without end. They vary, so that those who failed together do not keep trying together."""
    while True:
        yield first * random.uniform(0.5, 1)
        first = min(2 * first, longest)
