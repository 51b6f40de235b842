"""How memories fade. It is computed when reading, and never deletes."""

import math

from lorelog.v1 import claims_pb2
from lorelog_memory.memory import DAY, Memory

HALF_LIVES = {
    claims_pb2.MEMORY_TYPE_SEMANTIC: 365 * DAY,
    claims_pb2.MEMORY_TYPE_PREFERENCE: 365 * DAY,
    claims_pb2.MEMORY_TYPE_EPISODIC: 60 * DAY,
    claims_pb2.MEMORY_TYPE_PROCEDURAL: 180 * DAY,
}
FADED = 0.25
"""Below this strength a memory leaves the standing context."""


def strength(memory: Memory, now_us: int) -> float:
    """From 1, when it has just been said, towards 0. Each doubling of its mentions adds one half-life's length."""
    if memory.permanent:
        return 1.0
    half_life = HALF_LIVES[memory.type] * (1 + math.log2(memory.mentions))
    return math.pow(0.5, max(0, now_us - memory.said_us) / half_life)
