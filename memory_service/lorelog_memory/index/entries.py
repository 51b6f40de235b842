"""What an index is told of a memory."""

from collections.abc import Sequence

from lorelog_memory.embedding.base import Vector
from lorelog_memory.index.analysis import terms
from lorelog_memory.index.base import FOREVER, Entry, Span
from lorelog_memory.memory import Memory

_AS_ASKED = {"residence": "lives in", "employer": "works at", "occupation": "job:", "called": "name:"}
"""The words in which people ask about an attribute. "I moved to Graz" has none of "Where do I live?"."""


def searchable(memory: Memory) -> str:
    """The text that is embedded and analysed. An answer is found by its question too."""
    return f"{stated(memory)} {memory.cue}" if memory.cue else stated(memory)


def stated(memory: Memory) -> str:
    """Its text, with a fact's attribute or a skill's name."""
    if memory.single_valued and memory.value:
        return f"{memory.text} ({_AS_ASKED.get(memory.attribute, memory.attribute)} {memory.value})"
    title = memory.skill.name.replace("-", " ") if memory.skill else memory.heading
    return f"{title}: {memory.text}" if title else memory.text


def happened(memory: Memory) -> Span:
    if memory.happened_until_us > memory.happened_from_us:
        return Span(memory.happened_from_us, memory.happened_until_us)
    return Span(memory.said_us, memory.said_us + 1)


def clamped(moment_us: int) -> int:
    return max(-FOREVER, min(moment_us, FOREVER))


def to_entries(memories: Sequence[Memory], vectors: Sequence[Vector | None] | None) -> list[Entry]:
    """Gaps between a memory's periods are left to the record, against which every hit is checked."""
    return [
        Entry(
            memory.id,
            terms(searchable(memory)),
            vector,
            memory.type,
            Span(min(clamped(memory.periods[0][0]), FOREVER - 1), clamped(memory.periods[-1][1])),
            clamped(memory.said_us),
            Span(*map(clamped, happened(memory))),
        )
        for memory, vector in zip(memories, vectors or [None] * len(memories), strict=True)
    ]
