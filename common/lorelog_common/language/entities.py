"""Names of people, places and things, found by how they are written."""

import re

from lorelog_common.language.dates import MONTHS, WEEKDAYS
from lorelog_common.language.known import TOOLS
from lorelog_common.language.words import ADVERBS, straight, wordset

MOST = 12

_CAPITAL = r"[A-ZÀ-ÞĀ-ŽΑ-ΩА-Я]"
_NAME = rf"{_CAPITAL}[\w+#]{{0,40}}(?:[-.&]\w{{1,40}}){{0,4}}"
_CANDIDATE = re.compile(
    rf'["“]({_CAPITAL}[^"“”\n]{{1,60}})["”]|`([^`\n]{{2,60}})`|(?<![\w-])({_NAME}(?: {_NAME}){{0,4}})'
)
_COMMON = (
    wordset(
        "i a an the my our your his her their its we you he she it they this that these those there here what who how "
        "why when where which yes no ok okay oh hi hey hello wow thanks please and but so or if in on at for to with "
        "am pm id user everyone everything nothing something someone nobody yesterday today tomorrow people life "
        "things one do don let"
    )
    | ADVERBS
    | {name.lower()[:size] for name in MONTHS + WEEKDAYS for size in (3, 9)}
)
_ACTS = re.compile(
    r"'s\b| (?:and I|works|lives|runs|plays|likes|loves|moved|owns|leads|manages|prefers|said|told|left)\b"
)


def entities(text: str) -> list[str]:
    """In order, without repeats. A lone capital that opens a sentence counts only if it acts like a person."""
    text = straight(text)
    names: dict[str, str] = {}
    for found in _CANDIDATE.finditer(text):
        words = (found[1] or found[2] or found[3]).strip(".,!?").split()
        if found[3]:
            opens = text[max(0, found.start() - 3) : found.start()].rstrip()[-1:] in ".!?:\n"
            if (
                opens
                and len([word for word in words if word != "I"]) == 1
                and words[0][1:].islower()
                and not _ACTS.match(text, found.end())
            ):
                continue
            words = [word for word in words if word.lower() not in _COMMON]
        if len(name := " ".join(words)) > 1:
            names.setdefault(name.lower(), name)
    for word in re.findall(r"\w+", text):
        if word.lower() in TOOLS and word.lower() not in ("go", "rust", "swift", "black", "yarn", "poetry", "zoom"):
            names.setdefault(word.lower(), word)
    return list(names.values())[:MOST]
