"""What the four request shapes share.

A request is written in two passes. Each message, or each turn of the model, is first converted on its own, so that
its cost is known. `assemble` then applies the rules that span messages, looking only backwards across turns, so that
a longer conversation never changes how a shorter one was written.
"""

import re
from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from lorelog.formats.view import Call, Json, View, items, mapping, string
from lorelog.formats.writing import text_message, tool_result


class Read(NamedTuple):
    """A stored message with its view."""

    message: Json
    view: View


class Shape(ABC):
    format: ClassVar[str]
    messages_key: ClassVar[str]
    alternates: ClassVar[bool] = False
    """The roles must alternate, starting and ending with the user's."""
    binds_reasoning: ClassVar[bool] = False
    """Reasoning is valid only after the very prefix that it was written for."""

    @abstractmethod
    def is_native(self, read: Read) -> bool:
        """Whether the message can be replayed, rather than translated."""

    @abstractmethod
    def reply(self, turn: Sequence[Read], *, reasoning: bool) -> list[Json]:
        """One turn of the model, which may have been stored as several messages. It may come to nothing."""

    @abstractmethod
    def assemble(self, messages: list[Json], prompt: Json) -> list[Json]: ...

    @abstractmethod
    def prompt(self, system: Any, logged: Sequence[Read], tools: list[Any]) -> Json:
        """A request with no conversation yet. `logged` are the system messages with which the session starts."""

    @abstractmethod
    def _native_input(self, read: Read) -> list[Json]: ...

    @abstractmethod
    def _native_result(self, call: Call, read: Read, index: int) -> Json: ...

    def text(self, role: str, text: str) -> Json:
        return text_message(self.format, role, text)

    def input(self, read: Read) -> list[Json]:
        """A user's or system message, less its tool results. It may come to nothing."""
        view = read.view
        if self.is_native(read) and not (self.alternates and view.role == "system"):
            return self._native_input(read)
        text = view.text
        if not text.strip():
            if view.results or not view.other:
                return []
            text = f"[Not shown: {', '.join(view.other)}]"
        if not view.instructs:
            return [self.text("user", f"{view.speaker}: {text}" if view.speaker else text)]
        return [self.text("user", f"[System message]\n{text}") if self.alternates else self.text("system", text)]

    def result(self, call: Call, read: Read, index: int) -> Json:
        if self.is_native(read):
            return self._native_result(call, read, index)
        result = read.view.results[index]
        return self.answer(call, result.text, is_error=result.is_error)

    def answer(self, call: Call, text: str, *, is_error: bool) -> Json:
        return tool_result(self.format, call.id, call.name, scrubbed(text), is_error=is_error)

    def request(self, prompt: Json, messages: list[Json]) -> Json:
        return {**prompt, self.messages_key: [*prompt[self.messages_key], *self.assemble(messages, prompt)]}


class CallIds:
    """Gives each call an id that the provider accepts, and each result the id of its call."""

    def __init__(self, pattern: str) -> None:
        self._valid = re.compile(pattern).fullmatch
        self._used: set[str] = set()
        self._waiting: defaultdict[str, deque[str]] = defaultdict(deque)
        self._count = 0

    def for_call(self, given: object) -> str:
        chosen = string(given)
        while chosen in self._used or not self._valid(chosen):
            self._count += 1
            chosen = f"call_renamed_{self._count}"
        self._used.add(chosen)
        self._waiting[string(given)].append(chosen)
        return chosen

    def for_result(self, given: object) -> str:
        return self._waiting[string(given)].popleft()

    def allow_reuse(self) -> None:
        self._used.clear()


_SURROGATE = re.compile("[\ud800-\udfff]")


def scrubbed(value: Any) -> Any:
    """With U+FFFD in place of each lone surrogate, which no provider accepts."""
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value)
    if isinstance(value, list):
        return [scrubbed(item) for item in value]
    if isinstance(value, dict):
        return {scrubbed(key): scrubbed(item) for key, item in value.items()}
    return value


def tool_name(call: Call) -> str:
    return re.sub(r"[^a-zA-Z0-9_-]", "_", call.name)[:64] or "unnamed"


def object_arguments(call: Call) -> Json:
    return call.arguments if isinstance(call.arguments, dict) else {"input": call.arguments}


def has_typed_content(message: Json) -> bool:
    content = message.get("content")
    return isinstance(content, str) or (
        isinstance(content, list) and all(string(mapping(part).get("type")) for part in content)
    )


def fits_role(view: View) -> bool:
    """Only the model makes calls, and it gives no results."""
    return not (view.results if view.role == "assistant" else view.calls)


def system_texts(system: Any, logged: Sequence[Read]) -> list[str]:
    given = [system] if isinstance(system, str) else [string(mapping(block).get("text")) for block in items(system)]
    return [text for text in dict.fromkeys([*given, *(read.view.text for read in logged)]) if text.strip()]


def present(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value}
