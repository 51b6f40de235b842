"""What load to offer."""

from dataclasses import dataclass
from typing import Literal

Workload = Literal["fleet", "sessions", "appends"]
DEFAULT_RATES: dict[str, float] = {"fleet": 10, "sessions": 10, "appends": 1000}


@dataclass(frozen=True)
class Plan:
    workload: Workload = "fleet"
    rate: float = DEFAULT_RATES["fleet"]
    """Arrivals a second: turns, or appends."""
    seconds: float = 30.0
    sessions: int = 16
    """How many are open at once."""
    turns: int = 5
    """In each session, before it is completed and another takes its place."""
    users: int = 8
    message_bytes: int = 1000
    max_in_flight: int = 50_000
    """Past this an arrival is counted as not sent, which bounds the generator's own memory."""
    compaction_timeout: float = 60.0
    seed: int = 0
    keep: bool = False

    @property
    def arrivals(self) -> int:
        return max(round(self.rate * self.seconds), 1)

    @property
    def uses_memory(self) -> bool:
        return self.workload == "fleet"
