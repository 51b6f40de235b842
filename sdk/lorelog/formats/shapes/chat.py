"""OpenAI's Chat Completions API, and the many servers that copy it."""

import re
from collections.abc import Sequence
from typing import Any

from lorelog.formats.shapes.base import (
    CallIds,
    Read,
    Shape,
    fits_role,
    has_typed_content,
    present,
    system_texts,
    tool_name,
)
from lorelog.formats.view import Call, Json, as_text, items, mapping, string

_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")


class Chat(Shape):
    format = "openai"
    messages_key = "messages"

    def is_native(self, read: Read) -> bool:
        message, view = read
        calls = [mapping(call) for call in items(message.get("tool_calls"))]
        return (
            view.format == self.format
            and message.get("role") in ("system", "developer", "user", "assistant", "tool")
            and (has_typed_content(message) or (view.role == "assistant" and message.get("content") is None))
            and (not view.speaker or _NAME.fullmatch(view.speaker) is not None)
            and fits_role(view)
            and len(view.results) == (message["role"] == "tool")
            and len(calls) == len(view.calls)
            and all(map(_is_whole, calls))
        )

    def _native_input(self, read: Read) -> list[Json]:
        return [read.message] if read.message["content"] and not read.view.results else []

    def _native_result(self, call: Call, read: Read, index: int) -> Json:
        return read.message | {"tool_call_id": call.id, "content": read.message["content"] or ""}

    def reply(self, turn: Sequence[Read], *, reasoning: bool) -> list[Json]:
        if all(map(self.is_native, turn)) and not any(read.view.calls for read in turn[:-1]):
            return [message for read in turn for message in _replayed(read)]
        text = "\n".join(read.view.text for read in turn if read.view.text)
        calls = [_tool_call(call) for read in turn for call in read.view.calls]
        return [{"role": "assistant", "content": text or None, **present(tool_calls=calls)}] if text or calls else []

    def prompt(self, system: Any, logged: Sequence[Read], tools: list[Any]) -> Json:
        given = system_texts(system, ())
        messages = [self.text("system", "\n\n".join(given))] if given else []
        messages += [message for read in logged if read.view.text not in given for message in self.input(read)]
        return {"messages": messages, **present(tools=tools)}

    def assemble(self, messages: list[Json], prompt: Json) -> list[Json]:
        ids = CallIds(r".{1,40}")
        written = []
        for message in messages:
            if message["role"] == "tool":
                message = message | {"tool_call_id": ids.for_result(message["tool_call_id"])}
            elif calls := items(message.get("tool_calls")):
                ids.allow_reuse()
                message = message | {"tool_calls": [call | {"id": ids.for_call(call.get("id"))} for call in calls]}
            written.append(message)
        return written


def _replayed(read: Read) -> list[Json]:
    """The API refuses an empty list of calls, and null content without calls (which is how a refusal comes)."""
    message = {key: value for key, value in read.message.items() if key != "tool_calls" or read.view.calls}
    if read.view.calls or message.get("content") or message.get("audio"):
        return [message]
    return [message | {"content": read.view.text}] if read.view.text else []


def _is_whole(call: Json) -> bool:
    function = mapping(call.get("function"))
    if call.get("type") == "custom":
        return bool(string(mapping(call.get("custom")).get("name")))
    return call.get("type") == "function" and bool(function.get("name")) and isinstance(function.get("arguments"), str)


def _tool_call(call: Call) -> Json:
    function = {"name": tool_name(call), "arguments": as_text(call.arguments)}
    return {"id": call.id, "type": "function", "function": function}
