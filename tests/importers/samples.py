"""Small invented transcripts in each shape."""

import io
import json

from lorelog import formats
from lorelog_app.importers import Problem, Transcript
from lorelog_app.importers.files import read_stream

CHAT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": 'I live in Graz. Is it raining? [{\\"}'},
    {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"id": "c1", "type": "function", "function": {"name": "weather", "arguments": "{}"}}],
    },
    {"role": "tool", "tool_call_id": "c1", "content": "dry"},
    {"role": "assistant", "content": "Nö, it is dry."},
]


def lines(values):
    return "".join((value if isinstance(value, str) else json.dumps(value)) + "\n" for value in values)


def read(data, name="chat.json"):
    """The transcripts and the problems in a file's content."""
    found = list(read_stream(io.BytesIO(data.encode() if isinstance(data, str) else data), name))
    return [item for item in found if isinstance(item, Transcript)], [item for item in found if type(item) is Problem]


def texts(turns):
    return [formats.read(turn.message).text for turn in turns]


def record(uuid, parent, role, content, reply=None, **more):
    """A line of Claude Code's."""
    message = {"role": role, "content": content} | ({"id": reply or f"msg-{uuid}"} if role == "assistant" else {})
    fields = {"type": role, "uuid": uuid, "parentUuid": parent, "sessionId": "s1", "message": message}
    return fields | {"timestamp": "2025-03-01T00:30:00+09:00"} | more


def text(words):
    return {"type": "text", "text": words}


def call(id):
    return {"type": "tool_use", "id": id, "name": "Read", "input": {"path": id}}


def result(id):
    return {"type": "tool_result", "tool_use_id": id, "content": f"inside {id}"}


def node(parent, role, words, time=None, kind="text", **more):
    """A node of ChatGPT's."""
    content = {"content_type": kind} | ({"parts": [words]} if "text" in kind else {"text": words})
    return {"parent": parent, "message": {"author": {"role": role}, "content": content, "create_time": time} | more}


BROKEN_CHAIN = [
    record("a", None, "user", "one"),
    record("b", "a", "assistant", [text("two")]),
    record("c", "b", "user", "three"),
    record("d", "lost", "assistant", [text("four")]),
    record("b", "d", "user", "again"),
    json.dumps(record("f", "d", "user", "torn"))[:60],
]
REWOUND = [
    record("a", None, "user", "Plan a trip."),
    record("b", "a", "assistant", [text("Where from?")]),
    record("c", "b", "user", "I live in Porto."),
    record("d", "c", "assistant", [call("t1")]),
    record("e", "d", "user", [result("t1")]),
    record("f", "b", "user", "I live in Graz."),
    record("g", "f", "assistant", [text("Noted.")]),
]
CHATGPT = {
    "id": "conv-1",
    "create_time": 1700000000.5,
    "current_node": "answer",
    "mapping": {
        "answer": node("output", "assistant", "It is 4."),
        "root": {"parent": None, "message": None},
        "hidden": node("root", "system", "x", metadata={"is_visually_hidden_from_conversation": True}),
        "draft": node("hidden", "user", "What is 2+3?", 1700000010),
        "question": node("hidden", "user", "What is 2+2?", 1700000020),
        "thinking": node("question", "assistant", "hmm", kind="thoughts"),
        "code": node("thinking", "assistant", "2+2", kind="code", recipient="python"),
        "output": node("code", "tool", "4", kind="execution_output"),
    },
}
CLAUDE_AI = {
    "uuid": "chat-1",
    "chat_messages": [
        {
            "uuid": "m1",
            "sender": "human",
            "text": "Read this.",
            "created_at": "2025-05-01T10:00:00Z",
            "attachments": [{"file_name": "cv.txt", "extracted_content": "I am a pilot."}],
        },
        {
            "uuid": "m2",
            "sender": "assistant",
            "content": [
                {"type": "thinking", "thinking": "hmm"},
                {"type": "tool_use", "name": "search", "input": {"q": "pilot"}},
                {"type": "tool_result", "name": "search", "content": [text("found")]},
                text("Done."),
            ],
        },
    ],
}
