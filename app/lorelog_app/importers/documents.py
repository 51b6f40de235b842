"""SKILL.md becomes one skill. CLAUDE.md and AGENTS.md become one rule for each list item, paragraph or table row."""

import re
import textwrap
from collections.abc import Iterator
from pathlib import PurePath
from typing import IO

import yaml
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from lorelog.formats.view import mapping, string
from lorelog_app.importers.model import Document, Problem

MAX_BYTES = 1 << 20
_SKILL = "skill.md"
_CONVENTIONS = frozenset({"claude.md", "claude.local.md", "agents.md"})
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"^(name|description):[ \t]*(.+)$", re.MULTILINE)
_ENTRY = re.compile(r"^(?=\w)", re.MULTILINE)
_LEAD = re.compile(r".*:[*_]*|(\*\*|__)[^*_.!]+\1")
"""It ends in a colon, or is a label in bold."""
_FORBIDS = re.compile(r"(?i)\b(?:never|not|don['’]?ts?|avoid|forbidden|prohibited|banned|anti-?patterns?)\b")
_MARKER = re.compile(r"\s*(?:[-*+]|\d+[.)])\s*")


def is_document(path: PurePath) -> bool:
    return path.name.lower() in {_SKILL, *_CONVENTIONS}


def read(stream: IO[bytes], path: str) -> Iterator[Document | Problem]:
    data = stream.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        yield Problem(path, 0, f"past the limit of {MAX_BYTES >> 20} MiB for Markdown", "failed")
        return
    try:
        text = re.sub(r"\r\n?", "\n", data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        yield Problem(path, data.count(b"\n", 0, error.start) + 1, "not UTF-8 text. Save it as UTF-8", "failed")
        return
    name = PurePath(path).name.lower()
    front = _FRONT_MATTER.match(text)
    if name in _CONVENTIONS:
        yield from _rules("\n" * front[0].count("\n") + text[front.end() :] if front else text, path)
    elif front:
        yield _skill(front[1], text[front.end() :].strip(), path)
    elif name == _SKILL:
        yield Problem(path, 1, "a skill starts with its name and description between two lines of ---", "failed")
    else:
        yield Problem(path, 0, "Markdown is read only as SKILL.md, CLAUDE.md or AGENTS.md", "ignored")


def _skill(front: str, body: str, path: str) -> Document | Problem:
    try:
        fields = mapping(yaml.load(front, yaml.BaseLoader))  # every value stays a string
    except (yaml.YAMLError, RecursionError):
        fields = dict(_FIELD.findall(front))  # agents accept an unquoted colon in a description, so people write one
    name = string(fields.get("name")).strip() or PurePath(path).parent.name
    description = string(fields.get("description")).strip()
    if not name or not description:
        return Problem(path, 1, "a skill needs a name and a description in its front matter", "failed")
    others = "".join(entry for entry in _ENTRY.split(front) if not entry.startswith(("name:", "description:")))
    return Document(path, 1, description, name=re.sub(r"[\s_-]+", "-", name.lower()), steps=body, front_matter=others)


def _rules(text: str, path: str) -> Iterator[Document]:
    """A rule must stand alone, so it has every heading above it, and starts with the line that introduced its list."""
    lines = text.split("\n")
    lead, above = "", dict[str, str]()
    parsed = SyntaxTreeNode(MarkdownIt("commonmark").enable("table").parse(text)).children
    blocks = [block for block in parsed if block.type != "html_block" or not block.content.lstrip().startswith("<!--")]

    def source(node: SyntaxTreeNode) -> str:
        first, last = node.map or (0, 0)
        return "\n".join(lines[first:last]).strip("\n")

    def rule(node: SyntaxTreeNode, body: str) -> Document:
        joint = "\n" if "\n" in body.strip() else " "
        heading = ": ".join(filter(None, above.values()))
        return Document(path, (node.map or (0, 0))[0] + 1, f"{lead}{joint}{body.strip()}".strip(), heading)

    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        if block.type == "heading":
            words = "" if _is_title(block, blocks) else block.children[0].content.rstrip(":")
            lead, above = "", {tag: each for tag, each in above.items() if tag < block.tag} | {block.tag: words}
            continue
        if block.type == "paragraph":
            said = " ".join(source(block).split())
            if _LEAD.fullmatch(said) and following and following.type not in ("heading", "paragraph", "hr"):
                lead = said
                continue
            yield rule(block, said)
        elif block.type == "bullet_list":
            for item in block.children:
                first, _, rest = _MARKER.sub("", source(item), count=1).partition("\n")
                if first or rest:
                    yield rule(item, f"{first}\n{textwrap.dedent(rest)}")
        elif block.type == "table":
            names, *rows = [row for part in block.children for row in part.children]
            for row in rows:
                cells = zip(names.children, row.children, strict=False)
                yield rule(row, "; ".join(f"{a.children[0].content}: {b.children[0].content}" for a, b in cells))
        elif block.type != "hr":
            yield rule(block, source(block))  # numbered steps and code only make sense whole
        lead = ""


def _is_title(heading: SyntaxTreeNode, blocks: list[SyntaxTreeNode]) -> bool:
    """A file's title says nothing about the rules under it, unless it forbids them."""
    return heading is blocks[0] and heading.tag == "h1" and not _FORBIDS.search(heading.children[0].content)
