"""What every reader gives."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

Json = dict[str, Any]
ROOT = -1
_UNIX_SECONDS = (1e8, 1e10)
"""From 1973 to 2286. Other numbers are years, durations, or dates without their hyphens."""


class Record(NamedTuple):
    """One JSON value of a file."""

    line: int
    value: Any
    array: int = 0
    """Which of the file's outermost arrays it is an element of, from 1. 0 if none."""


@dataclass(frozen=True, slots=True)
class Turn:
    message: Json
    line: int = 0
    format: str = ""
    said_at: datetime | None = None
    author: str = ""
    synthetic: bool = False
    """A program wrote it, so it gives no memories."""
    pinned: bool = False


@dataclass(slots=True)
class Transcript:
    """A conversation is a tree, because people edit and retry. The path to `tip` is the one that they kept."""

    id: str
    path: str
    line: int = 0
    identity: Literal["unique", "exported", "content"] = "unique"
    """How to know it again: by an id that its maker never reuses, by its id in lorelog, or by what was said."""
    agent: str = ""
    user: str | None = None
    remember: bool = True
    state: Json = field(default_factory=dict)
    private: frozenset[str] = frozenset()
    tree: list[Turn] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)
    """For each turn of `tree`, the index of the earlier turn that it follows, or ROOT."""
    tip: int = ROOT
    skipped: Counter[str] = field(default_factory=Counter)
    """Records that are not dialogue, by kind."""

    def add(self, turn: Turn, after: int | None = None) -> int:
        """Adds a turn, after the tip unless told otherwise, and makes it the tip."""
        self.tree.append(turn)
        self.parents.append(self.tip if after is None else after)
        self.tip = len(self.tree) - 1
        return self.tip

    def kept(self) -> list[int]:
        path, index = [], self.tip
        while index != ROOT:
            path.append(index)
            index = self.parents[index]
        return path[::-1]

    @property
    def turns(self) -> list[Turn]:
        """The conversation without its abandoned branches."""
        return [self.tree[index] for index in self.kept()]


@dataclass(frozen=True, slots=True)
class Document:
    """A skill, which has a name, or one rule of a convention file."""

    path: str
    line: int
    text: str
    """The rule, or the skill's description."""
    heading: str = ""
    name: str = ""
    steps: str = ""
    front_matter: str = ""
    """The YAML of a skill's other fields."""


@dataclass(frozen=True, slots=True)
class Problem:
    path: str
    line: int
    """0 for the whole file."""
    what: str
    kind: Literal["damaged", "ignored", "failed"] = "damaged"
    """Part of a file is broken; a file is not of a known kind; or something sound could not be read or stored."""

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.what}" if self.line else f"{self.path}: {self.what}"


Item = Transcript | Document | Problem


def moment(value: object) -> datetime | None:
    """Reads ISO 8601, or seconds or milliseconds since 1970. A time with no zone is UTC."""
    try:
        if isinstance(value, str) and (len(value) <= len("YYYYMMDD") or not value.replace(".", "", 1).isdecimal()):
            read = datetime.fromisoformat(value.strip())
            read = read if read.tzinfo else read.replace(tzinfo=UTC)
            return read if 1 < read.year < 9999 else None  # the first and last years stand for "never"
        if isinstance(value, str | int | float):
            for seconds in (float(value), float(value) / 1000):
                if _UNIX_SECONDS[0] <= seconds < _UNIX_SECONDS[1]:
                    return datetime.fromtimestamp(seconds, UTC)
    except (ValueError, OverflowError, OSError):
        return None
    return None
