"""Reply objects of the real packages."""

import subprocess
import sys

import pytest
from langchain_core.messages import AIMessage

from lorelog import exactjson, formats
from lorelog.errors import InvalidInputError
from support.provider import Say, serving
from support.provider_rules import FORMATS, conversation

QUESTION = {
    "openai": {"messages": [{"role": "user", "content": "Stock?"}]},
    "anthropic": {"messages": [{"role": "user", "content": "Stock?"}]},
    "responses": {"input": [{"role": "user", "content": "Stock?"}]},
    "gemini": {"contents": [{"role": "user", "parts": [{"text": "Stock?"}]}]},
}


@pytest.fixture(scope="module")
def provider():
    with serving() as provider:
        yield provider


def ask(provider, format):
    provider.script.append(Say("Looking.", [("stock", {"sku": 4, "note": None})]))
    return provider.llm(format)(**QUESTION[format])


@pytest.mark.parametrize("format", FORMATS)
def test_a_stored_reply_is_what_the_next_request_expects(provider, format):
    stored = formats.to_stored(ask(provider, format))
    assert stored.format == format
    assert 9 in stored.usage.values()
    messages = exactjson.loads(exactjson.dumps(stored.messages))
    [call] = [call for message in messages for call in formats.read(message).calls]
    assert call.arguments == {"sku": 4, "note": None}

    [key] = QUESTION[format]
    result = formats.tool_result(format, call.id, call.name, 3)
    provider.llm(format)(**{key: [*QUESTION[format][key], *messages, result]})
    assert len(conversation(provider.requests[-1])) == len(messages) + 2


@pytest.mark.parametrize(
    ("format", "part"),
    [
        ("openai", lambda reply: reply.choices[0].message),
        ("responses", lambda reply: reply.output[-1]),
        ("gemini", lambda reply: reply.candidates[0].content),
    ],
)
def test_the_message_inside_a_reply_will_do(provider, format, part):
    reply = ask(provider, format)
    assert formats.to_stored(part(reply)) == (formats.to_stored(reply).messages[-1:], format, None)


def test_a_langchain_message_keeps_its_usage():
    usage = {"input_tokens": 1, "output_tokens": 2, "total_tokens": 3}
    stored = formats.to_stored(AIMessage("Hello", usage_metadata=usage))
    assert (stored.format, stored.usage, formats.read(stored.messages[0]).text) == ("langchain", usage, "Hello")


def test_anything_else_is_refused(provider):
    for unknown in ("text", object(), ask(provider, "anthropic").content[0], ask(provider, "openai").usage):
        with pytest.raises(InvalidInputError, match=type(unknown).__name__):
            formats.to_stored(unknown)


def test_no_providers_package_is_imported():
    code = "import sys, lorelog.formats; sys.exit(bool({'anthropic', 'openai', 'pydantic'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
