"""Short ways to write messages."""

import json

PROMPT_TOOLS = [{"name": "stock", "description": "Counts an item.", "input_schema": {"type": "object"}}]


def user(content, **more):
    return {"role": "user", "content": content, **more}


def system(content):
    return {"role": "system", "content": content}


def said(value, role="user"):
    return {"role": role, "content": str(value)}


def assistant(content):
    return {"role": "assistant", "content": content}


def calling(*call_ids, **arguments):
    function = {"name": "stock", "arguments": json.dumps(arguments)}
    return assistant(None) | {"tool_calls": [{"id": id, "type": "function", "function": function} for id in call_ids]}


def result(call_id, content):
    return {"role": "tool", "tool_call_id": call_id, "content": content}


def thinking(text, signature):
    return {"type": "thinking", "thinking": text, "signature": signature}


def filler(turns):
    for number in range(turns):
        yield user(f"Question {number}: what else is there to know about this?")
        yield assistant(f"Answer {number}: there is always a little more to know.")
