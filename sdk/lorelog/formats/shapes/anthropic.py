"""Anthropic's Messages API."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from lorelog.formats.shapes.base import (
    CallIds,
    Read,
    Shape,
    fits_role,
    has_typed_content,
    object_arguments,
    present,
    system_texts,
    tool_name,
)
from lorelog.formats.view import Call, Json, items, mapping, string

_THINKING = ("thinking", "redacted_thinking")
_CACHE_MARKERS = 3  # of the four allowed, which leaves one for the request's own `cache_control`


class Anthropic(Shape):
    format = "anthropic"
    messages_key = "messages"
    alternates = True
    binds_reasoning = True

    def is_native(self, read: Read) -> bool:
        message, view = read
        plain = view.format == "openai" and not (view.calls or view.results or view.other or message.get("refusal"))
        return (
            (view.format == self.format or plain)
            and message.get("role") in ("user", "assistant")
            and has_typed_content(message)
            and fits_role(view)
        )

    def _native_input(self, read: Read) -> list[Json]:
        blocks = [b for b in _blocks(read.message) if b["type"] not in ("tool_result", *_THINKING)]
        if blocks and read.view.speaker:
            blocks.insert(0, _text(f"{read.view.speaker}:"))
        return _message("user", blocks, read.message)

    def _native_result(self, call: Call, read: Read, index: int) -> Json:
        block = [b for b in _blocks(read.message) if b["type"] == "tool_result"][index] | {"tool_use_id": call.id}
        if isinstance(block.get("content"), list) and has_typed_content(block):
            block["content"] = _blocks(block)
        elif not isinstance(block.get("content", ""), str):
            block["content"] = read.view.results[index].text
        if block.get("is_error") and not block.get("content"):
            block["content"] = "Error"  # an error may not be empty
        return _message("user", [block], read.message)[0]

    def answer(self, call: Call, text: str, *, is_error: bool) -> Json:
        return super().answer(call, text or ("Error" if is_error else ""), is_error=is_error)

    def reply(self, turn: Sequence[Read], *, reasoning: bool) -> list[Json]:
        blocks = [block for read in turn for block in self._reply_blocks(read)]
        blocks = [b for b in blocks if b["type"] not in _THINKING or (reasoning and _is_signed(b))]
        if not any(block["type"] == "tool_use" for block in blocks):  # then no server tool can still be running
            answered = {string(block.get("tool_use_id")) for block in blocks}
            blocks = [b for b in blocks if b["type"] != "server_tool_use" or string(b.get("id")) in answered]
        while blocks and blocks[-1]["type"] in _THINKING:
            blocks.pop()
        return _message("assistant", blocks, turn[0].message if self.is_native(turn[0]) else {})

    def _reply_blocks(self, read: Read) -> list[Json]:
        calls = iter(read.view.calls)
        if not self.is_native(read):
            return _blocks({"content": read.view.text}) + [_tool_use(call) for call in calls]
        return [_mended(b, next(calls)) if b["type"] == "tool_use" else b for b in _blocks(read.message)]

    def prompt(self, system: Any, logged: Sequence[Read], tools: list[Any]) -> Json:
        texts = system_texts(system, logged)
        if isinstance(system, list):
            system = system + [_text(text) for text in texts[len(system_texts(system, ())) :]]
        else:
            system = "\n\n".join(texts)
        return {**present(system=system, tools=tools), "messages": []}

    def assemble(self, messages: list[Json], prompt: Json) -> list[Json]:
        ids = CallIds(r"[a-zA-Z0-9_-]+")
        markers = sum(
            "cache_control" in mapping(part) for key in ("system", "tools") for part in items(prompt.get(key))
        )
        merged = []
        for _, run in groupby(messages, lambda message: message["role"]):
            first, *rest = run
            if not rest and isinstance(first["content"], str):
                merged.append(first)
                continue
            blocks = [dict(block) for message in (first, *rest) for block in _blocks(message)]
            for block in blocks:
                if block["type"] == "tool_use":
                    block["id"] = ids.for_call(block.get("id"))
                elif block["type"] == "tool_result":
                    block["tool_use_id"] = ids.for_result(block["tool_use_id"])
                if block.get("cache_control") and (markers := markers + 1) > _CACHE_MARKERS:
                    del block["cache_control"]
            merged.append({**first, "content": blocks})
        return merged


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _tool_use(call: Call) -> Json:
    return {"type": "tool_use", "id": call.id, "name": tool_name(call), "input": object_arguments(call)}


def _mended(block: Json, call: Call) -> Json:
    return block if call.name and isinstance(block.get("input"), dict) else block | _tool_use(call)


def _is_signed(block: Json) -> bool:
    return bool(block.get("signature") or block.get("data"))


def _blocks(message: Json) -> list[Json]:
    """Its content as blocks, less the empty text that the API refuses."""
    content = message["content"]
    blocks = [_text(content)] if isinstance(content, str) else content
    return [block for block in blocks if block["type"] != "text" or string(block.get("text")).strip()]


def _message(role: str, blocks: list[Json], stored: Json) -> list[Json]:
    """Keeps the stored message's key order, and its content as a string if it was one."""
    if not blocks:
        return []
    content = stored.get("content")
    fields = {"role": role, "content": content if blocks == [_text(string(content))] and content else blocks}
    return [{key: fields[key] for key in (*stored, *fields) if key in fields}]
