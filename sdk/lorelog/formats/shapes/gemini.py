"""Gemini's generateContent, as the google-genai package takes it."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from lorelog.formats.reading import gemini_field
from lorelog.formats.shapes.base import Read, Shape, fits_role, object_arguments, present, system_texts
from lorelog.formats.view import Call, Json, items, mapping

# What Google documents for calls that no Gemini model made.
_NO_SIGNATURE = "skip_thought_signature_validator"


class Gemini(Shape):
    format = "gemini"
    messages_key = "contents"
    alternates = True

    def is_native(self, read: Read) -> bool:
        parts = read.message.get("parts")
        return (
            read.view.format == self.format
            and isinstance(parts, list)
            and all(isinstance(part, dict) for part in parts)
            and fits_role(read.view)
        )

    def _native_input(self, read: Read) -> list[Json]:
        parts = [part for part in _parts(read) if not _response(part)]
        if parts and read.view.speaker:
            parts.insert(0, {"text": f"{read.view.speaker}:"})
        return _content("user", parts, read.message)

    def _native_result(self, call: Call, read: Read, index: int) -> Json:
        part = [part for part in _parts(read) if _response(part)][index]
        key = "functionResponse" if part.get("functionResponse") else "function_response"
        response = part[key] | {"name": call.name} | present(id=call.id)
        if not call.id and response.get("id"):
            del response["id"]
        return _content("user", [part | {key: response}], read.message)[0]

    def reply(self, turn: Sequence[Read], *, reasoning: bool) -> list[Json]:
        parts: list[Json] = []
        signed = False
        for read in turn:
            if self.is_native(read):
                parts += _parts(read)
                signed = signed or bool(read.view.calls)
                continue
            parts += [{"text": read.view.text}] if read.view.text.strip() else []
            for call in read.view.calls:
                function = {**present(id=call.id), "name": call.name, "args": object_arguments(call)}
                parts.append({"functionCall": function} | ({} if signed else {"thoughtSignature": _NO_SIGNATURE}))
                signed = True
        if all(part.get("thought") for part in parts) and not any(read.view.calls for read in turn):
            return []
        return _content("model", parts, turn[0].message)

    def prompt(self, system: Any, logged: Sequence[Read], tools: list[Any]) -> Json:
        config = present(system_instruction="\n\n".join(system_texts(system, logged)), tools=tools)
        return {**present(config=config), "contents": []}

    def assemble(self, messages: list[Json], prompt: Json) -> list[Json]:
        runs = (list(run) for _, run in groupby(messages, lambda message: message["role"]))
        return [run[0] | {"parts": [part for message in run for part in message["parts"]]} for run in runs]


def _response(part: Json) -> bool:
    return not mapping(gemini_field(part, "function_call")) and bool(mapping(gemini_field(part, "function_response")))


def _parts(read: Read) -> list[Json]:
    """Its parts, less the empty ones that the API refuses. Empty text may carry a signature, and then stays."""
    return [part for part in items(read.message["parts"]) if any(part.values())]


def _content(role: str, parts: list[Json], stored: Json) -> list[Json]:
    fields = {"role": role, "parts": parts}
    return [{key: fields[key] for key in (*stored, *fields) if key in fields}] if parts else []
