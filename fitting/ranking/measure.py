"""How much of a question's evidence a packed text carries."""

import re
from collections.abc import Sequence

from pools import Case

from lorelog_memory.index.analysis import STOP_WORDS
from lorelog_memory.memory import Memory


def stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"\w+", text.lower()) if word not in STOP_WORDS}


def turns_of(case: Case, memory: Memory) -> list[tuple[str, str]]:
    places = ((source.session_id, source.seq) for source in memory.sources)
    return [case.turns[place] for place in places if place in case.turns]


def recall(case: Case, text: str, kept: Sequence[Memory]) -> float:
    """A turn counts if a memory quotes it, and every word of the answer that the turn has is in the text."""
    shown, answer = stems(text), stems(case.probe.answer)
    quoted = (turn for memory in kept for turn in turns_of(case, memory))
    carried = {name for name, said in quoted if name in case.probe.evidence and answer & stems(said) <= shown}
    return len(carried) / len(case.probe.evidence)


def newer_first(case: Case, kept: Sequence[Memory]) -> bool:
    names = (name for memory in kept for name, _ in turns_of(case, memory))
    return (
        next((name for name in names if name in case.probe.evidence | case.probe.outdated), "") in case.probe.evidence
    )
