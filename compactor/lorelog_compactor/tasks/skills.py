"""Procedures from tool calls that worked.

They are made of the names of tools, arguments and well-known commands alone. No value or output is used, so neither
a user's data nor an instruction planted in a result can get in.
"""

import re
from collections import deque
from collections.abc import Iterator, Sequence

from lorelog.v1.claims_pb2 import MEMORY_TYPE_PROCEDURAL, Claim, Skill
from lorelog_compactor.checks import source
from lorelog_compactor.tasks.segments import Task
from lorelog_compactor.tool_use import Use, gives_up, name_words

_MOST_STEPS = 8
_MOST_LOOKUPS = 32
_BRIEF = 200
_VALUE = re.compile(r':"([^"]{2,64})"')
_IDENTIFIER = re.compile(r"[A-Za-z][\w.-]{0,127}", re.ASCII)
_ARGUMENT = re.compile(r"[a-z][A-Za-z_]{0,39}\d?")
_COMMAND = re.compile(
    r"(?:^|&& |; )(?:(?:uv|poetry|pipenv) run |python3? -m |npx )?"
    r"(?:(?:npm|pnpm|yarn|bun|make|just|cargo|go|uv|pip|poetry|docker|kubectl|helm|terraform|git|gradle|mvn|dotnet)"
    r"(?: run| compose)? (?:install|ci|sync|add|build|test|lint|check|fmt|format|typecheck|dev|start|serve|up|migrate"
    r"|init|plan|apply|deploy|upgrade|publish|release|commit|push|pull|rebase|merge|tag|package)"
    r"|pytest|tox|mypy|ruff (?:check|format)|eslint|tsc|jest|vitest)(?![\w-])"
)


def commands(use: Use) -> list[str]:
    """The project commands that a shell call ran, without their arguments."""
    return [found.lstrip("&; ") for found in _COMMAND.findall(use.command)] if use.kind == "shell" else []


def skills(task: Task, first: int, *, user: str, agent: str) -> list[Claim]:
    found = {}
    for last, title, steps in (*_tool_sequences(task.uses), *_command_sequences(task.uses)):
        name = re.sub("[^a-z0-9]+", "-", title)[:64].strip("-")
        if name and len(steps) >= 2 and last.asked.seq >= first:
            order = list(steps)[-_MOST_STEPS:]
            lines = (f"{number}. {steps[step]}" for number, step in enumerate(order, 1))
            found[name] = Claim(
                type=MEMORY_TYPE_PROCEDURAL,
                text=f"How to {title}: {', '.join(order[:-1])}, then {order[-1]}.",
                subject=user,
                attribute=f"skill:{name}",
                value=" > ".join(order),
                skill=Skill(name=name, steps="\n".join(lines)),
                source=source(last.asked, last.call.name, agent),
                salience=0.5,
            )
    return list(found.values())


def _tool_sequences(uses: Sequence[Use]) -> Iterator[tuple[Use, str, dict[str, str]]]:
    """Each action, after the look-ups that led to it."""
    lookups: deque[Use] = deque(maxlen=_MOST_LOOKUPS)
    actions: deque[Use] = deque(maxlen=_MOST_STEPS)
    for use in uses:
        if not use.worked or use.kind not in ("read", "action") or not _IDENTIFIER.fullmatch(use.call.name):
            continue
        if use.kind == "read":
            lookups.append(use)
        elif not gives_up(use):
            values = set(_VALUE.findall(use.call.arguments)[:32])
            earlier = [lookup for lookup in lookups if _bears_on(lookup, values)] or lookups or actions
            steps = [*(step for step in earlier if step.call.name != use.call.name), use]
            yield use, " ".join(name_words(use.call.name)), {step.call.name: _instruction(step) for step in steps}
            actions.append(use)


def _bears_on(lookup: Use, values: set[str]) -> bool:
    """A look-up that gave none of an action's arguments was a detour, unless it was a brief check."""
    output = lookup.result.text if lookup.result else ""
    return output != "[]" and (len(output) < _BRIEF or any(value in output for value in values))


def _instruction(use: Use) -> str:
    arguments = ", ".join(f"`{name}`" for name in use.call.fields if _ARGUMENT.fullmatch(name))
    return f"Call `{use.call.name}` with {arguments}." if arguments else f"Call `{use.call.name}`."


def _command_sequences(uses: Sequence[Use]) -> Iterator[tuple[Use, str, dict[str, str]]]:
    ran = [(use, command) for use in uses if use.worked for command in commands(use)]
    if ran:
        last, final = ran[-1]
        order = [command for _, command in ran if command != final] + [final]
        yield last, f"run {final}", {command: f"Run `{command}`." for command in order}
