"""OpenAI's Responses API."""

from collections.abc import Sequence
from typing import Any

from lorelog.formats.reading import read as read_message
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
from lorelog.formats.view import Call, Json, as_text, string


class Responses(Shape):
    format = "responses"
    messages_key = "input"

    def is_native(self, read: Read) -> bool:
        item, view = read
        if view.format != self.format:
            return False
        if _kind(item) == "message":
            known_role = item.get("role") in ("system", "developer", "user", "assistant")
            return known_role and has_typed_content(item) and not (view.speaker or view.calls or view.results)
        if _kind(item) == "function_call":
            return bool(view.calls[0].name) and isinstance(item.get("arguments"), str)
        if _kind(item) == "function_call_output":
            return has_typed_content({"content": item.get("output")})
        return fits_role(view)

    def _native_input(self, read: Read) -> list[Json]:
        return [read.message] if read.message.get("content") and not read.view.results else []

    def _native_result(self, call: Call, read: Read, index: int) -> Json:
        return read.message | {"call_id": call.id}

    def reply(self, turn: Sequence[Read], *, reasoning: bool) -> list[Json]:
        written = []
        for read in turn:
            if self.is_native(read):
                written.append(read.message)
                continue
            written += [self.text("assistant", read.view.text)] if read.view.text else []
            written += map(_function_call, read.view.calls)
        while written and _kind(written[-1]) == "reasoning":  # it must be followed by what it led to
            written.pop()
        return written

    def prompt(self, system: Any, logged: Sequence[Read], tools: list[Any]) -> Json:
        given = system_texts(system, ())
        messages = [message for read in logged if read.view.text not in given for message in self.input(read)]
        return {**present(instructions="\n\n".join(given), tools=tools), "input": messages}

    def assemble(self, messages: list[Json], prompt: Json) -> list[Json]:
        ids = CallIds(r".{1,64}")
        written: list[Json] = []
        positions: dict[str, int] = {}
        for item in messages:
            kind = _kind(item)
            if kind.endswith("_call_output"):
                item = item | {"call_id": ids.for_result(item["call_id"])}
                at = positions[item["call_id"]]
                written[at], item = _matched(written[at], item)
            elif kind == "function_call" or (kind.endswith("_call") and string(item.get("call_id"))):
                item = item | {"call_id": ids.for_call(item.get("call_id"))}
                positions[item["call_id"]] = len(written)
            written.append(item)
        return written


def _kind(item: Json) -> str:
    return string(item.get("type")) or "message"


def _function_call(call: Call) -> Json:
    return {"type": "function_call", "call_id": call.id, "name": tool_name(call), "arguments": as_text(call.arguments)}


def _matched(call: Json, output: Json) -> tuple[Json, Json]:
    """Each kind of call has its own kind of output. Where text cannot be that, the pair becomes a function's."""
    if _kind(output) == f"{_kind(call)}_output":
        return call, output
    text = read_message(output, "responses").results[0].text
    if _kind(call) not in ("function_call", "custom_tool_call"):
        call = _function_call(read_message(call, "responses").calls[0])
    return call, {"type": f"{_kind(call)}_output", "call_id": output["call_id"], "output": text}
