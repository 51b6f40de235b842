"""From a normalised value back to the words that were used for it."""

from lorelog_common.language.words import WORD, content, straight
from lorelog_memory.memory import Memory


def as_said(memory: Memory) -> str:
    """The run of the text that means the value: "Isle of Man" for `isle man`. The value itself if there is none."""
    wanted = memory.value.split()
    if memory.exact_value or not wanted:
        return memory.value
    text = straight(memory.text)
    words = [(meaning, found) for found in WORD.finditer(text) for meaning in content(found[0])]
    for start in range(len(words) - len(wanted) + 1):
        run = words[start : start + len(wanted)]
        if [meaning for meaning, _ in run] == wanted:
            return text[run[0][1].start() : run[-1][1].end()]
    return memory.value
