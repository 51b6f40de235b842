"""Reads a message of any shape into the neutral view. No JSON makes it raise."""

from collections.abc import Callable
from typing import Any

from lorelog.formats.view import Call, Json, Result, View, as_text, items, mapping, parsed_arguments, role_of, string

TEXT_PARTS = frozenset({"text", "input_text", "output_text"})
_CHAT_PARTS = frozenset({"text", "image_url", "input_audio", "file", "refusal"})
_RESPONSES_PARTS = frozenset({"input_text", "output_text", "input_image", "input_file"})
_LANGCHAIN_TYPES = frozenset({"human", "ai", "system", "tool", "function", "chat", "constructor"})


def read(message: object, format: str = "") -> View:
    """Reads a stored message. Without a known `format`, its shape decides."""
    fields = mapping(message)
    if format not in _READERS:
        format = detect(fields)
    view = _READERS[format](fields)
    if view.results and view.role == "user" and not view.text:
        view.role = "tool"
    return view


def detect(message: Json) -> str:
    """The format that a message's shape shows. Plain text, which several providers accept, counts as "openai"."""
    kind, content = string(message.get("type")), message.get("content")
    if "parts" in message:
        return "gemini"
    if kind in _LANGCHAIN_TYPES or kind.endswith("MessageChunk"):
        return "langchain"
    if kind == "message" and "stop_reason" in message:
        return "anthropic"
    if kind and (kind == "message" or "role" not in message):
        return "responses"
    if isinstance(content, list) and "tool_calls" not in message and "tool_call_id" not in message:
        kinds = {string(mapping(part).get("type")) for part in content}
        if kinds & _RESPONSES_PARTS:
            return "responses"
        if kinds - _CHAT_PARTS - {""} or any(mapping(part).keys() & {"cache_control", "citations"} for part in content):
            return "anthropic"
    return "openai"


def _content(view: View, content: object) -> None:
    """A string or a list of typed parts, as all but Gemini have it."""
    if not isinstance(content, list):
        view.say(content)
        return
    said: list[object] = []
    thoughts = []
    for part in content:
        block = mapping(part)
        kind = string(block.get("type"))
        if isinstance(part, str):
            said.append(part)
        elif kind in TEXT_PARTS:
            said.append(block.get("text"))
        elif kind == "refusal":
            said.append(block.get("refusal"))
        elif kind in ("thinking", "redacted_thinking", "reasoning"):
            thoughts.append(block.get(kind))
        elif kind == "tool_use":
            view.calls.append(Call(string(block.get("id")), string(block.get("name")), block.get("input", {})))
        elif kind == "tool_result":
            text = _output(view, block.get("content"))
            view.results.append(Result(string(block.get("tool_use_id")), text, block.get("is_error") is True))
        else:
            view.other.append(kind or "unknown")
    view.say(*said)
    view.think(*thoughts)


def _output(view: View, content: object) -> str:
    """The text of a tool's output."""
    if content is None:
        return ""
    if not isinstance(content, list) or not all(isinstance(mapping(part).get("type"), str) for part in content):
        return as_text(content)
    view.other.extend(part["type"] for part in content if part["type"] not in TEXT_PARTS)
    return "\n".join(string(part.get("text")) for part in content if part["type"] in TEXT_PARTS)


def _anthropic(message: Json) -> View:
    view = View.of("anthropic", message.get("role"), string(message.get("name")))
    _content(view, message.get("content"))
    return view


def _openai(message: Json) -> View:
    view = View.of("openai", message.get("role"))
    name = string(message.get("name"))
    if view.role == "tool":
        text = _output(view, message.get("content"))
        view.results.append(Result(string(message.get("tool_call_id")), text, name=name))
        return view
    view.speaker = name
    _content(view, message.get("content"))
    if refusal := message.get("refusal"):
        view.say(refusal)
    if reasoning := message.get("reasoning_content") or message.get("reasoning"):
        view.think(reasoning)
    for call in map(mapping, items(message.get("tool_calls"))):
        function = mapping(call.get("function") or call.get("custom"))
        arguments = function["input"] if "input" in function else parsed_arguments(function.get("arguments"))
        view.calls.append(Call(string(call.get("id")), string(function.get("name")), arguments))
    if function := mapping(message.get("function_call")):
        view.calls.append(Call("", string(function.get("name")), parsed_arguments(function.get("arguments"))))
    return view


def _responses(item: Json) -> View:
    kind = string(item.get("type")) or "message"
    if kind == "message":
        view = View.of("responses", item.get("role"), string(item.get("name")))
        _content(view, item.get("content"))
        return view
    view = View("responses", "assistant")
    call_id = string(item.get("call_id"))
    if kind == "reasoning":
        parts = items(item.get("summary")) + items(item.get("content"))
        view.think("\n".join(string(mapping(part).get("text")) for part in parts))
    elif kind == "function_call":
        view.calls.append(Call(call_id, string(item.get("name")), parsed_arguments(item.get("arguments"))))
    elif kind.endswith("_call_output"):
        view.role = "tool"
        view.results.append(Result(call_id, _output(view, item.get("output"))))
    elif kind.endswith("_call") and call_id:  # custom, computer, shell and patch calls, which the caller runs too
        arguments = item.get("input", item.get("action", item.get("operation", {})))
        view.calls.append(Call(call_id, string(item.get("name")) or kind.removesuffix("_call"), arguments))
    else:
        view.other.append(kind)
    return view


def gemini_field(part: Json, snake: str) -> Any:
    """A field under either of its spellings."""
    first, _, second = snake.partition("_")
    value = part.get(first + second.title())
    return part.get(snake) if value is None else value


def _gemini(message: Json) -> View:
    role = message.get("role") or "user"
    view = View.of("gemini", "user" if role_of(role) == "tool" else role, string(message.get("name")))
    said, thoughts = [], []
    for part in map(mapping, items(message.get("parts"))):
        if call := mapping(gemini_field(part, "function_call")):
            view.calls.append(Call(string(call.get("id")), string(call.get("name")), call.get("args") or {}))
        elif answer := mapping(gemini_field(part, "function_response")):
            response = mapping(answer.get("response"))
            wrapped = len(response) == 1 and response.keys() <= {"output", "result", "error"}
            text = as_text(next(iter(response.values())) if wrapped else response)
            failed = bool(response.get("error"))
            view.results.append(Result(string(answer.get("id")), text, failed, string(answer.get("name"))))
        elif part.get("thought"):
            thoughts.append(part.get("text"))
        elif part.get("text") is not None:
            said.append(part["text"])
        else:
            view.other.append(next((name for name, value in part.items() if value is not None), "unknown"))
        if gemini_field(part, "thought_signature"):
            thoughts.append("")
    view.say(*said)
    view.think(*thoughts)
    return view


def _langchain(message: Json) -> View:
    """Reads `model_dump()`, `message_to_dict` and `dumpd` alike."""
    fields = mapping(message.get("kwargs") or message.get("data")) or message
    kind = string(fields.get("type") or message.get("type"))
    if kind == "constructor":
        kind = string(next(reversed(items(message.get("id"))), ""))
    kind = kind.removesuffix("Chunk").removesuffix("Message").lower()
    view = View.of("langchain", fields.get("role") if kind in ("chat", "") else kind)
    name = string(fields.get("name"))
    if view.role == "tool":
        text = _output(view, fields.get("content"))
        view.results.append(Result(string(fields.get("tool_call_id")), text, fields.get("status") == "error", name))
        return view
    view.speaker = name
    _content(view, fields.get("content"))
    if calls := items(fields.get("tool_calls")) + items(fields.get("invalid_tool_calls")):
        # The content may repeat them in the provider's shape.
        view.calls = [
            Call(string(call.get("id")), string(call.get("name")), parsed_arguments(call.get("args")))
            for call in map(mapping, calls)
        ]
    return view


_READERS: dict[str, Callable[[Json], View]] = {
    "openai": _openai,
    "responses": _responses,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "langchain": _langchain,
}
FORMATS = tuple(_READERS)
