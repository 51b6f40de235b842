"""A conversation of a claude.ai export, as Anthropic messages."""

from collections import Counter, deque
from collections.abc import Iterator
from itertools import groupby
from pathlib import PurePath

from lorelog.formats.view import items, mapping, string
from lorelog_app.importers.model import ROOT, Json, Problem, Record, Transcript, Turn, moment

_NO_PARENT = "00000000-0000-4000-8000-000000000000"
_ROLES = {"human": "user", "assistant": "assistant"}


def is_conversation(value: object) -> bool:
    return isinstance(mapping(value).get("chat_messages"), list)


def read(record: Record, path: str) -> Iterator[Transcript | Problem]:
    id = string(record.value.get("uuid"))
    transcript = Transcript(id or PurePath(path).stem, path, record.line, "unique" if id else "content", "claude.ai")
    places = {_NO_PARENT: ROOT}
    for number, source in enumerate(map(mapping, record.value["chat_messages"]), 1):
        role = _ROLES.get(string(source.get("sender")))
        if role is None:
            yield Problem(path, record.line, f"skipped: message {number} has no known sender")
            continue
        transcript.tip = places.get(string(source.get("parent_message_uuid")), transcript.tip)
        said_at = moment(source.get("created_at")) or moment(record.value.get("created_at"))
        for attachment in map(mapping, items(source.get("attachments"))):
            if text := string(attachment.get("extracted_content")):
                attached = {"role": "user", "content": f"{string(attachment.get('file_name'))}\n{text}".lstrip()}
                transcript.add(Turn(attached, record.line, "anthropic", said_at, synthetic=True))
        # The export keeps a whole tool loop in one message.
        blocks = _blocks(source, number, transcript.skipped)
        for is_result, run in groupby(blocks, key=lambda block: block["type"] == "tool_result"):
            message = {"role": "user" if is_result else role, "content": list(run)}
            transcript.add(Turn(message, record.line, "anthropic", said_at))
        places[string(source.get("uuid")) or f"message {number}"] = transcript.tip
    if transcript.tree:
        yield transcript


def _blocks(source: Json, number: int, skipped: Counter[str]) -> Iterator[Json]:
    """Keeps the fields that the API takes. Thinking is left out: an export has no signature to replay it with."""
    unanswered: deque[str] = deque()
    for place, block in enumerate(map(mapping, items(source.get("content")) or [source | {"type": "text"}])):
        kind = string(block.get("type"))
        if kind == "tool_use":
            id = string(block.get("id")) or f"call_{number}_{place}"
            unanswered.append(id)
            yield {"type": kind, "id": id, "name": string(block.get("name")), "input": mapping(block.get("input"))}
        elif kind == "tool_result":
            oldest = unanswered.popleft() if unanswered else ""
            output = string(block.get("content")) or "\n".join(
                string(mapping(part).get("text")) for part in items(block.get("content"))
            )
            id = string(block.get("tool_use_id")) or oldest
            yield {"type": kind, "tool_use_id": id, "content": output, "is_error": block.get("is_error") is True}
        elif kind in ("text", "voice_note") and (text := string(block.get("text"))):
            yield {"type": "text", "text": text}
        else:
            skipped[kind or "empty"] += 1
