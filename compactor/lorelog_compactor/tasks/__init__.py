"""What tool calls teach: an episode for each task, and a skill for each sequence that worked."""

from collections.abc import Sequence

from lorelog.v1.claims_pb2 import Claim
from lorelog_compactor.tasks.episodes import episode, phrases
from lorelog_compactor.tasks.segments import split
from lorelog_compactor.tasks.skills import skills
from lorelog_compactor.transcript import Entry


def claims(entries: Sequence[Entry], first: int, *, user: str, agent: str) -> list[Claim]:
    """Entries before the event `first` only say what a task was for."""
    tasks = [task for task in split(entries) if any(use.answered and use.answered.seq >= first for use in task.uses)]
    if not tasks:
        return []
    prompt = set().union(*map(phrases, {entry.text for entry in entries if entry.role == "system"}))
    found: list[Claim] = []
    for task in tasks:
        if told := episode(task, first, prompt, user=user, agent=agent):
            found.append(told)
        found += skills(task, first, user=user, agent=agent)
    return found
