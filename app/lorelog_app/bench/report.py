"""What a run comes to."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from lorelog_app.bench.plan import Plan


@dataclass(frozen=True)
class Latency:
    """A call that failed counts with the time that it took to fail."""

    count: int
    failed: int
    p50_ms: float
    p95_ms: float
    p99_ms: float
    max_ms: float

    @classmethod
    def of(cls, seconds: Sequence[float], failed: int = 0) -> "Latency":
        ordered = sorted(seconds) or [0.0]
        ranks = (math.ceil(share * len(ordered)) - 1 for share in (0.5, 0.95, 0.99, 1))
        return cls(len(seconds), failed, *(round(1000 * ordered[rank], 2) for rank in ranks))


@dataclass(frozen=True)
class Report:
    plan: Plan
    users: list[str]
    offered: int
    finished: int
    not_sent: int
    achieved_rate: float
    operations: dict[str, Latency]
    generator_lag: Latency
    """How late arrivals began. It is part of their latency; if it is large, the generator was the limit."""
    refusals: dict[str, int]
    """Attempts that got a retryable error, by cause. The client sends them again until its deadline."""
    errors: dict[str, int]
    events_checked: int
    violations: list[str]

    @property
    def passed(self) -> bool:
        return self.finished == self.offered and not self.errors and not self.violations
