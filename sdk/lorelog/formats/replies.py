"""Turns the reply objects of providers' packages into the messages that their next request expects.

The packages are never imported: an object is known by the module of its class, and read through pydantic.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from lorelog.errors import InvalidInputError
from lorelog.formats.view import Json, items, mapping, string

# What the packages' parsing and streaming helpers add, and the APIs refuse to take back.
_CLIENT_SIDE = frozenset({"parsed", "parsed_arguments", "parsed_output"})


class Stored(NamedTuple):
    messages: list[Json]
    format: str
    usage: Json | None


def to_stored(reply: object) -> Stored:
    """Takes a reply of the `anthropic`, `openai`, `google-genai` or `langchain-core` package."""
    for base in type(reply).__mro__:
        convert = _PACKAGES.get(base.__module__.partition(".")[0])
        if convert and hasattr(reply, "model_dump") and (stored := convert(reply)):
            return stored
    raise InvalidInputError(
        f"a message must be a dict or a provider's whole reply, not this {type(reply).__name__}",
    )


def _dump(model: Any, **options: bool) -> Json:
    return mapping(model.model_dump(mode="json", by_alias=True, warnings=False, **options))


def _first(choices: object) -> Json:
    return mapping(next(iter(items(choices)), None))


def _sendable(fields: Json, *unwanted: str) -> Json:
    return {k: v for k, v in fields.items() if v is not None and k not in _CLIENT_SIDE and k not in unwanted}


def _anthropic(reply: object) -> Stored | None:
    fields = _dump(reply, exclude_unset=True)
    if "role" not in fields or not isinstance(fields.get("content"), list):
        return None
    content = [_sendable(block) for block in fields["content"]]
    return Stored([{"role": fields["role"], "content": content}], "anthropic", fields.get("usage"))


def _openai(reply: object) -> Stored | None:
    fields = _dump(reply, exclude_unset=True)
    kind = string(fields.get("type"))
    if "choices" in fields:
        message = mapping(_first(fields["choices"]).get("message"))
        return Stored([_chat_message(message)], "openai", fields.get("usage")) if message else None
    if not kind and isinstance(fields.get("output"), list):
        return Stored([_item(item) for item in fields["output"]], "responses", fields.get("usage"))
    if kind and "." not in kind and fields.keys() & {"id", "call_id"}:  # a dot marks a stream's event
        return Stored([_item(fields)], "responses", None)
    if not kind and "role" in fields:
        return Stored([_chat_message(fields)], "openai", None)
    return None


def _chat_message(fields: Json) -> Json:
    message = {"role": "assistant", "content": None} | _sendable(fields, "annotations", "tool_calls")
    if audio := mapping(fields.get("audio")):
        message["audio"] = {"id": audio.get("id")}
    if calls := items(fields.get("tool_calls")):
        message["tool_calls"] = [
            {k: _sendable(v) if k == "function" else v for k, v in _sendable(call, "index").items()} for call in calls
        ]
    return message


def _item(fields: Json) -> Json:
    item = _sendable(fields, "created_by")
    if item.get("type") == "message":
        item["content"] = [_sendable(part) for part in items(item.get("content"))]
    return item


def _gemini(reply: object) -> Stored | None:
    fields = _dump(reply, exclude_none=True)
    if "parts" in fields:
        return Stored([fields], "gemini", None)
    if not hasattr(reply, "candidates"):
        return None
    content = _first(fields.get("candidates")).get("content", {})  # a blocked reply has none
    return Stored([{"role": "model", "parts": []} | content], "gemini", fields.get("usageMetadata"))


def _langchain(reply: object) -> Stored | None:
    fields = _dump(reply)
    return Stored([fields], "langchain", fields.get("usage_metadata")) if "content" in fields else None


_PACKAGES: dict[str, Callable[[object], Stored | None]] = {
    "anthropic": _anthropic,
    "openai": _openai,
    "google": _gemini,
    "langchain_core": _langchain,
}
