"""Measures how fast a session's messages and state grow."""

from collections import defaultdict
from itertools import pairwise
from statistics import median

from lorelog.v1.scores_pb2 import Score
from lorelog_compactor.evaluators.window import Window, verdict
from lorelog_compactor.transcript import Entry

_FEWEST = 6
"""Turns or writes that it takes to show a trend."""
_FACTOR = 4
_LARGE_TURN = 8 * 1024
_LARGE_SLOT = 32 * 1024


def state_growth(window: Window) -> Score:
    writes: defaultdict[str, list[Entry]] = defaultdict(list)
    added = [0]
    seqs = [window.entries[0].seq if window.entries else 0]
    replied = False
    for entry in window.entries:
        if entry.role == "assistant":
            if replied:
                added.append(0)
                seqs.append(entry.seq)
            replied = True
        if entry.role == "state":
            earlier = writes[entry.slot]
            added[-1] += entry.size - (earlier[-1].size if earlier else 0)
            earlier.append(entry)
        elif entry.role not in ("system", "step"):
            added[-1] += entry.size
    third = len(added) // 3
    findings = {
        "turns keep getting larger": seqs[-third:] if _speeds_up(added) else [],
        "a state slot grows with every write": [seq for slot in writes.values() for seq in _swelling(slot)],
    }
    return verdict("state_growth", round(sum(added) / len(added)), any(findings.values()), findings, "growth is steady")


def _speeds_up(added: list[int]) -> bool:
    """Medians, so that reading one large file is no trend."""
    if len(added) < _FEWEST:
        return False
    third = len(added) // 3
    early, middle, late = median(added[:third]), median(added[third:-third]), median(added[-third:])
    return early < middle < late and late >= max(_FACTOR * early, _LARGE_TURN)


def _swelling(writes: list[Entry]) -> list[int]:
    start = max((place for place, (a, b) in enumerate(pairwise(writes), 1) if b.size < a.size), default=0)
    grown = [b for a, b in pairwise(writes[start:]) if b.size > a.size]
    runaway = len(grown) >= _FEWEST and grown[-1].size >= max(_FACTOR * writes[start].size, _LARGE_SLOT)
    return [write.seq for write in grown[-_FEWEST:]] if runaway else []
