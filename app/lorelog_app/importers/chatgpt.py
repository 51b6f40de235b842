"""A conversation of a ChatGPT export, as OpenAI chat messages."""

import json
from collections.abc import Iterator
from pathlib import PurePath

from lorelog.formats.view import items, mapping, string
from lorelog_app.importers.model import ROOT, Json, Problem, Record, Transcript, Turn, moment
from lorelog_app.importers.trees import parents_first

_NOT_DIALOGUE = frozenset({"thoughts", "reasoning_recap", "user_editable_context", "model_editable_context"})


def is_conversation(value: object) -> bool:
    nodes = mapping(mapping(value).get("mapping")).values()
    return any("message" in mapping(node) for node in nodes)


def read(record: Record, path: str) -> Iterator[Transcript | Problem]:
    fields = record.value
    id = string(fields.get("conversation_id")) or string(fields.get("id"))
    transcript = Transcript(id or PurePath(path).stem, path, record.line, "unique" if id else "content", "chatgpt")
    nodes = {key: mapping(node) for key, node in fields["mapping"].items()}
    parents = {key: string(node.get("parent")) for key, node in nodes.items()}
    places: dict[str, int] = {}
    for key in parents_first(parents):
        parent, source = parents[key], mapping(nodes[key].get("message"))
        if parent and parent not in places:
            yield Problem(path, record.line, f"a gap: the parent of message {key} is missing")
        after = places[key] = places.get(parent, transcript.tip)
        before = transcript.tree[after] if after != ROOT else Turn({}, said_at=moment(fields.get("create_time")))
        if message := _message(source, key, before.message):
            said_at = moment(source.get("create_time")) or before.said_at
            places[key] = transcript.add(Turn(message, record.line, "openai", said_at), after)
        elif source:
            transcript.skipped[string(mapping(source.get("content")).get("content_type")) or "empty"] += 1
    if transcript.tree:
        transcript.tip = places.get(string(fields.get("current_node")), _newest(transcript))
        yield transcript


def _newest(transcript: Transcript) -> int:
    leaves = set(range(len(transcript.tree))).difference(transcript.parents)
    return max(leaves, key=lambda index: (time.timestamp() if (time := transcript.tree[index].said_at) else 0, index))


def _message(source: Json, key: str, before: Json) -> Json | None:
    author, content = mapping(source.get("author")), mapping(source.get("content"))
    role, text = string(author.get("role")), _text(content)
    if string(content.get("content_type")) in _NOT_DIALOGUE:
        return None
    if role == "tool":
        call_id = before["tool_calls"][0]["id"] if "tool_calls" in before else before.get("tool_call_id", key)
        return {"role": role, "tool_call_id": call_id, "content": text} if text or "tool_calls" in before else None
    if role == "assistant" and (tool := string(source.get("recipient"))) not in ("", "all"):
        function = {"name": tool.replace(".", "_"), "arguments": json.dumps({"input": text}, ensure_ascii=False)}
        return {"role": role, "content": None, "tool_calls": [{"id": key, "type": "function", "function": function}]}
    hidden = mapping(source.get("metadata")).get("is_visually_hidden_from_conversation")
    return {"role": role, "content": text} if role and text and not hidden else None


def _text(content: Json) -> str:
    """A picture or a file is only a pointer in an export, so its kind stands for it."""
    parts = []
    for part in items(content.get("parts")) or [content.get("text") or content.get("result")]:
        kind = string(mapping(part).get("content_type"))
        parts.append(string(part) or string(mapping(part).get("text")) or ("[image]" if "image" in kind else ""))
    return "\n".join(filter(None, parts))
