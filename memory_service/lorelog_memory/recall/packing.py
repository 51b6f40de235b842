"""Memories into the text of a prompt, within a budget."""

from collections.abc import Iterable
from datetime import date

from lorelog.times import SECOND
from lorelog_memory.memory import Memory

_QUARTERS = 4
"""Costs are counted in quarters of a token, which is what a character of ASCII costs."""
_HEADING = len("2025-01-31:\n")
_MISSES = 20
"""Packing ends after so many memories in a row did not fit."""
_EPOCH = date(1970, 1, 1).toordinal()


def cost(text: str) -> int:
    """A letter of Greek or Cyrillic costs over half a token, and a character of Chinese a whole one."""
    return len(text) if text.isascii() else len(text) + (3 * (len(text.encode()) - len(text)) + 1) // 2


def tokens(text: str) -> int:
    return -(-cost(text) // _QUARTERS)


def line(memory: Memory) -> str:
    """Always one line, so that no memory can pass for a heading or for another memory."""
    title = memory.skill.name if memory.skill else memory.heading
    text = f"{title}: {memory.text}" if title else memory.text
    return f"- {' '.join(text.split())}\n"


def day(memory: Memory) -> int:
    """The day on which it was last said, in the speaker's own zone, as an ordinal."""
    days = (memory.said_us // SECOND + memory.latest.utc_offset) // 86_400
    return max(1, min(days + _EPOCH, date.max.toordinal()))


def pack(memories: Iterable[Memory], budget: int) -> tuple[str, list[Memory]]:
    """Takes memories in the order given while they fit, and prints them oldest first under a heading for each day.

    If the first is too long for the whole budget, its beginning is shown.
    """
    room, misses = budget * _QUARTERS, 0
    kept: list[Memory] = []
    lines: list[tuple[int, int, int, str]] = []
    days: set[int] = set()
    for memory in memories:
        text, said = line(memory), day(memory)
        heading = 0 if said in days else _HEADING
        if not kept and not misses and cost(text) + heading > room:
            text = _shortened(text, room - heading) or text
        if (needs := cost(text) + heading) <= room:
            kept.append(memory)
            lines.append((said, memory.said_us, memory.position, text))
            days.add(said)
            room, misses = room - needs, 0
        elif (misses := misses + 1) >= _MISSES:
            break
    printed, last = [], 0
    for said, _, _, text in sorted(lines):
        printed.append(text if said == last else f"{date.fromordinal(said)}:\n{text}")
        last = said
    return "".join(printed).rstrip("\n"), kept


def _shortened(text: str, room: int) -> str:
    """Cut between words where there are any. Empty if too little would be left to tell anything."""
    room -= cost("…\n")
    end = min(len(text), room)
    while end > 0 and (over := cost(text[:end]) - room) > 0:
        end -= -(-over // 6)
    if room < 40:
        return ""
    whole_words = text[: end + 1].rpartition(" ")[0]
    return f"{whole_words if 2 * len(whole_words) > end else text[:end]}…\n"
