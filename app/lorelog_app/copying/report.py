"""What a copy has done."""

from collections.abc import Callable
from dataclasses import dataclass, field

Progress = Callable[[str, int, int | None], None]
"""Takes what is being counted, how many are done, and how many there are if that is known."""


@dataclass
class Report:
    """All but `events_written` and `forgotten` count what was read back from the target and found equal."""

    sessions: int = 0
    events: int = 0
    events_written: int = 0
    claims: int = 0
    values: int = 0
    forgotten: int = 0
    """Claims that the target had erased, and that stay so."""
    problems: list[str] = field(default_factory=list)
