"""What an agent should know before it is asked anything."""

from collections.abc import Iterable

from lorelog_memory.memory import Memory
from lorelog_memory.rules.decay import FADED, strength


def in_order(memories: Iterable[Memory], now_us: int) -> list[Memory]:
    """Those that have not faded: pinned ones, lasting facts, then the strongest. A file's rules keep their order."""

    def priority(memory: Memory) -> tuple[bool, bool, float, int, int]:
        lasting_fact = memory.lasting and not memory.skill
        return not memory.pinned, not lasting_fact, -strength(memory, now_us), -memory.said_us, memory.position

    return sorted((memory for memory in memories if strength(memory, now_us) >= FADED), key=priority)
