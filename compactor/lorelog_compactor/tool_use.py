"""Pairs tool calls with their results, and tells from a tool's name what kind of thing it does."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from lorelog_compactor.transcript import Call, Entry, Result

Kind = Literal["read", "aside", "sum", "edit", "shell", "action"]
CHANGING = ("edit", "shell", "action")

_KINDS: dict[Kind, str] = {
    "aside": "think thinking thought todo todos sleep wait ask scratchpad exit enter",
    "sum": "calculate calculator calc",
    "shell": "bash shell terminal powershell exec cmd",
    "read": "get list search find read fetch lookup look query view show describe retrieve check browse glob grep ls "
    "cat inspect count load open output status details info verify validate",
    "edit": "edit editor write patch replace",
    "action": "add book cancel change create delete modify pay post put refund remove send set submit update",
}
_KIND_OF = {word: kind for kind, names in _KINDS.items() for word in names.split()}
_NAME_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


@dataclass(slots=True)
class Use:
    call: Call
    asked: Entry
    result: Result | None = None
    answered: Entry | None = None

    @property
    def worked(self) -> bool:
        return self.result is not None and not self.result.failed

    @property
    def failed(self) -> bool:
        return self.result is not None and self.result.failed

    @property
    def command(self) -> str:
        return self.call.fields.get("command") or self.call.fields.get("cmd", "")

    @property
    def path(self) -> str:
        return next((value for name, value in self.call.fields.items() if "path" in name or "file" in name), "")

    @property
    def kind(self) -> Kind:
        kind = _kind(self.call.name)
        if kind == "shell" or (kind == "action" and self.command):
            return "shell" if self.command else "aside"
        if kind == "edit" and not self.path:
            return "action"
        return "read" if kind == "action" and "prompt" in self.call.fields else kind  # a question to another model


def name_words(tool: str) -> list[str]:
    """`mcp__shop__getOrder` gives "get" and "order"."""
    return [part.lower() for part in _NAME_PART.findall(tool.rpartition("__")[2])]


def gives_up(use: Use) -> bool:
    """Whether the call hands the task on to somebody else."""
    return not {"human", "escalate", "handoff"}.isdisjoint(name_words(use.call.name))


@lru_cache(maxsize=1024)
def _kind(tool: str) -> Kind:
    return next((_KIND_OF[word] for word in name_words(tool) if word in _KIND_OF), "action" if tool else "aside")


def pair(entries: Sequence[Entry]) -> tuple[list[Use], list[Entry]]:
    """Every call in order, and the entries with a result that answers none.

    Ids get used again, so a result answers the newest open call with its id. A step counts as a call unless it ran
    a tool that the model called.
    """
    called = {call.name for entry in entries if entry.role != "step" for call in entry.calls}
    uses: list[Use] = []
    orphans: list[Entry] = []
    waiting: defaultdict[str, list[Use]] = defaultdict(list)
    for entry in entries:
        is_step = entry.role == "step"
        for result in entry.results:
            if open_calls := waiting[result.call_id or result.name]:
                use = open_calls.pop()
                use.result, use.answered = result, entry
            elif not is_step:
                orphans.append(entry)
        made = [Use(call, entry) for call in entry.calls if not (is_step and call.name in called)]
        uses += made
        for use in reversed(made):
            waiting[use.call.id or use.call.name].append(use)
    return uses, orphans
