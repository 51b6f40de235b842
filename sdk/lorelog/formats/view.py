"""The neutral view of a message, and the lenient accessors with which each shape is read into it."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from lorelog import exactjson
from lorelog.errors import LorelogError

Json = dict[str, Any]
Role = Literal["system", "user", "assistant", "tool"]

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "model": "assistant",
    "ai": "assistant",
    "tool": "tool",
    "function": "tool",
}


class Call(NamedTuple):
    id: str
    """Empty where the provider pairs calls with results by name."""
    name: str
    arguments: Any
    """Normally a dict. Arguments that are not valid JSON stay the string that the model wrote."""


class Result(NamedTuple):
    call_id: str
    text: str
    is_error: bool = False
    name: str = ""
    """The tool's name, in the shapes that carry it."""


@dataclass(slots=True)
class View:
    format: str
    role: Role
    """It is "tool" when the message holds results and says nothing else. An unknown role reads as "system"."""
    speaker: str = ""
    text: str = ""
    """What was said: no tool output or reasoning."""
    calls: list[Call] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    reasoning: str = ""
    other: list[str] = field(default_factory=list)
    """The kinds of the parts that the fields above cannot hold: images, signed reasoning, a provider's own tools."""
    unknown_role: bool = False
    """No provider has its role, or it has none. So it is no person's word, and no instruction either."""

    @classmethod
    def of(cls, format: str, role: object, speaker: str = "") -> "View":
        """An empty view for a message's own spelling of its role."""
        return cls(format, role_of(role), speaker, unknown_role=_spelt(role) not in _ROLES)

    @property
    def instructs(self) -> bool:
        """Whether it may speak to a model with the system's authority."""
        return self.role == "system" and not self.unknown_role

    def say(self, *texts: object) -> None:
        """Takes all of a message's parts at once, since each call copies the text so far."""
        self.text = _joined(self.text, *texts)

    def think(self, *texts: object) -> None:
        if texts:
            self.reasoning = _joined(self.reasoning, *texts)
            self.other.append("reasoning")


def _joined(*texts: object) -> str:
    return "\n".join([text for text in texts if text and isinstance(text, str)])


def role_of(value: object) -> Role:
    return _ROLES.get(_spelt(value), "system")


def _spelt(role: object) -> str:
    return string(role).strip().lower()


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_text(value: object) -> str:
    """A string as it is, and anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def parsed_arguments(value: object) -> Any:
    if value is None or value == "":
        return {}
    if not isinstance(value, str):
        return value
    try:
        return exactjson.parse(value.encode(errors="replace"))
    except LorelogError:
        return value
