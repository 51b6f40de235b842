"""Skills and conventions, in the files that agents read and that `lorelog import` takes back."""

import textwrap
from collections.abc import Iterable, Sequence

import yaml

from lorelog.memories import SKILL_NAME, Memory

CONVENTION_FILES = ("AGENTS.md", "CLAUDE.md")
_LONGEST_DESCRIPTION = 1024


def files(memories: Sequence[Memory], conventions_file: str) -> dict[str, str]:
    """Texts by relative path, from memories as they are listed: the most recently said first."""
    made = {f"skills/{each.name}/SKILL.md": skill(each) for each in memories if SKILL_NAME.fullmatch(each.name)}
    if rules := [memory for memory in reversed(memories) if memory.convention]:
        made[conventions_file] = conventions(rules)
    return dict(sorted(made.items()))


def skill(memory: Memory) -> str:
    fields = {"name": memory.name, "description": memory.text[:_LONGEST_DESCRIPTION]}
    front = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=2 * _LONGEST_DESCRIPTION)
    return f"---\n{(front + memory.front_matter).rstrip()}\n---\n\n{memory.steps.strip()}\n"


def conventions(rules: Iterable[Memory]) -> str:
    sections: dict[str, list[str]] = {"": []}
    for rule in rules:
        item = "- " + textwrap.indent(rule.text, "  ").removeprefix("  ")
        sections.setdefault(" ".join(rule.heading.split()), []).append(item)
    blocks = ["# Conventions"]
    for heading, items in sections.items():
        blocks += [f"## {heading}"] if heading else []
        blocks += ["\n".join(items)] if items else []
    return "\n\n".join(blocks) + "\n"
