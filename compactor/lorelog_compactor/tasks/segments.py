"""Splits a session into tasks."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from lorelog_common.language.mood import Mood, mood, opening
from lorelog_compactor.prose import sentences
from lorelog_compactor.terms import terms
from lorelog_compactor.tool_use import Use, pair
from lorelog_compactor.transcript import Entry

_PAUSE = timedelta(minutes=30)
_REQUEST = re.compile(
    r"\b(?:(?:can|could|would|will) (?:you|we)|please|let['’]s|help me|how (?:do|can|to)|is there|do you think"
    r"|(?:i|we)(?:['’]d| would|['’]m| am| was| are)? (?:also |just |really )?"
    r"(?:like|love|need|want|wanted|have to|looking|hoping|trying))\b",
    re.IGNORECASE,
)
_NOTHING_NEW = re.compile(r"\b(?:go ahead|proceed|(?:transfer|connect) me|human agent)\b", re.IGNORECASE)
_FILLER = terms(
    "hi hello hey help assist assistance need want like looking hoping make something proceed go ahead confirm sure "
    "great good perfect sounds fine alright appreciate possible know works way use bye day everything right details"
)


@dataclass(slots=True)
class Task:
    entries: list[Entry] = field(default_factory=list)
    uses: list[Use] = field(default_factory=list)


def substance(sentence: str) -> set[str]:
    """The terms that say more than politeness does."""
    return terms(sentence) - _FILLER


def is_request(sentence: str) -> bool:
    asks = _REQUEST.search(sentence) or mood(sentence[opening(sentence[:200]) :][:400]) is Mood.REQUEST
    return bool(asks) and not _NOTHING_NEW.search(sentence) and len(substance(sentence)) >= 2


def split(entries: Sequence[Entry]) -> list[Task]:
    """A task lasts until something has been done and a person asks for more, or comes back after a pause."""
    uses: defaultdict[int, list[Use]] = defaultdict(list)
    for use in pair(entries)[0]:
        uses[use.asked.seq].append(use)
    tasks = [Task()]
    acted = False
    for entry in entries:
        if entry.role == "state":
            continue
        task = tasks[-1]
        if entry.role == "person" and entry.text and task.entries:
            paused = entry.said_at - task.entries[-1].said_at > _PAUSE
            if paused or (acted and _asks_for_more(entry, task.entries[-1])):
                tasks.append(task := Task())
                acted = False
        task.entries.append(entry)
        task.uses += uses[entry.seq]
        acted = acted or any(use.worked and use.kind in ("action", "edit") for use in uses[entry.seq])
    return tasks


def _asks_for_more(entry: Entry, before: Entry) -> bool:
    if any(map(is_request, sentences(entry.text[:2000]))):
        return True
    return before.role == "assistant" and "?" not in before.text[-300:] and len(substance(entry.text[:2000])) >= 3
