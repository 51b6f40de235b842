"""Writes new messages in a provider's shape."""

from lorelog import exactjson
from lorelog.errors import InvalidInputError
from lorelog.formats.reading import FORMATS
from lorelog.formats.view import Json, as_text, mapping, string

_LANGCHAIN_TYPES = {"user": "human", "assistant": "ai"}
_CONTENT_PARTS = {
    "anthropic": frozenset({"text", "image", "document", "search_result"}),
    "responses": frozenset({"input_text", "input_image", "input_file"}),
}


def _known(format: str) -> str:
    if format and format not in FORMATS:
        raise InvalidInputError(f"format must be one of {', '.join(FORMATS)}, not {format!r}")
    return format


def text_message(format: str, role: str, text: str) -> Json:
    """A message of plain text from "user", "assistant" or "system". An empty format gives OpenAI's shape."""
    match _known(format):
        case "gemini":
            return {"role": "model" if role == "assistant" else role, "parts": [{"text": text}]}
        case "langchain":
            return {"type": _LANGCHAIN_TYPES.get(role, role), "content": text}
        case _:
            return {"role": role, "content": text}


def tool_result(format: str, call_id: str, name: str, result: object, *, is_error: bool = False) -> Json:
    """The message that answers a call.

    A string goes in as it is, and so does a list of the provider's own content parts (an image, say). Any other
    value goes in as JSON.
    """
    exactjson.dumps(result, "result")
    if _known(format) == "gemini":
        answer = {"name": name, "response": {"error" if is_error else "output": result}}
        return {"role": "user", "parts": [{"functionResponse": {"id": call_id, **answer} if call_id else answer}]}
    content = result if _is_content(format, result) else as_text(result)
    if format == "anthropic":
        block = {"type": "tool_result", "tool_use_id": call_id, "content": content}
        return {"role": "user", "content": [{**block, "is_error": True} if is_error else block]}
    if format == "langchain":
        status = "error" if is_error else "success"
        return {"type": "tool", "content": content, "tool_call_id": call_id, "name": name, "status": status}
    if is_error and isinstance(content, str) and not content.lower().startswith("error"):
        content = f"Error: {content}"  # OpenAI's shapes have no flag for it
    if format == "responses":
        return {"type": "function_call_output", "call_id": call_id, "output": content}
    return {"role": "tool", "tool_call_id": call_id, "content": content}


def _is_content(format: str, result: object) -> bool:
    kinds = _CONTENT_PARTS.get(format, frozenset())
    return isinstance(result, list) and bool(result) and all(string(mapping(p).get("type")) in kinds for p in result)
