import pytest
from hypothesis import given, settings
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, message_to_dict

from lorelog import formats
from lorelog.errors import InvalidInputError
from lorelog.formats import Call, read
from support.json_values import messages, values

CALLS = {
    "openai": {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"id": "c1", "type": "function", "function": {"name": "stock", "arguments": '{"sku": 4}'}}],
    },
    "responses": {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "stock", "arguments": '{"sku": 4}'},
    "anthropic": {
        "role": "assistant",
        "content": [{"type": "tool_use", "id": "c1", "name": "stock", "input": {"sku": 4}}],
    },
    "gemini": {"role": "model", "parts": [{"functionCall": {"id": "c1", "name": "stock", "args": {"sku": 4}}}]},
    "langchain": {"type": "ai", "content": "", "tool_calls": [{"id": "c1", "name": "stock", "args": {"sku": 4}}]},
}


@pytest.mark.parametrize("format", CALLS)
def test_a_call_reads_the_same_in_every_shape(format):
    view = read(CALLS[format])
    assert (view.format, view.role, view.text) == (format, "assistant", "")
    assert view.calls == [Call("c1", "stock", {"sku": 4})]


@pytest.mark.parametrize("format", formats.FORMATS)
def test_a_result_is_not_something_that_the_user_said(format):
    view = read(formats.tool_result(format, "c1", "stock", {"left": 3}))
    assert (view.format, view.role, view.text) == (format, "tool", "")
    assert view.results[0][:3] == ("c1", '{"left":3}', False)


@pytest.mark.parametrize("format", formats.FORMATS)
def test_an_error_shows_as_a_flag_or_in_the_text(format):
    [result] = read(formats.tool_result(format, "c1", "stock", "no such item", is_error=True)).results
    assert (result.is_error, result.text) in [(True, "no such item"), (False, "Error: no such item")]


@pytest.mark.parametrize("format", formats.FORMATS)
@pytest.mark.parametrize("role", ["system", "user", "assistant"])
def test_text_reads_back(format, role):
    view = read(formats.text_message(format, role, "Grüß dich"))
    assert (view.role, view.text) == (role, "Grüß dich")


def test_gemini_in_snake_case_with_unset_fields():
    parts = [
        {"text": "Hmm.", "thought": True},
        {"text": "Looking.", "function_call": None},
        {"text": None, "function_call": {"id": None, "name": "stock", "args": None}},
    ]
    view = read({"role": "model", "parts": parts})
    assert (view.text, view.reasoning, view.calls) == ("Looking.", "Hmm.", [Call("", "stock", {})])


@pytest.mark.parametrize("dump", [dumpd, message_to_dict, lambda message: message.model_dump()])
def test_each_way_that_langchain_writes_a_message(dump):
    said = read(dump(HumanMessage("Hello", name="Ana")))
    assert (said.format, said.role, said.speaker, said.text) == ("langchain", "user", "Ana", "Hello")
    assert read(dump(AIMessage("", tool_calls=[{"id": "c1", "name": "f", "args": {}}]))).calls == [Call("c1", "f", {})]
    assert read(dump(ToolMessage("no", tool_call_id="c1", status="error"))).results[0][:3] == ("c1", "no", True)


def test_text_beside_results_is_the_users():
    result = {"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": "3"}, {"type": "image"}]}
    view = read({"role": "user", "content": [result, {"type": "text", "text": "Go on."}]})
    assert (view.role, view.text, view.results[0].text, view.other) == ("user", "Go on.", "3", ["image"])


def test_arguments_that_are_not_json_stay_as_written():
    assert read(CALLS["responses"] | {"arguments": '{"sku": '}).calls[0].arguments == '{"sku": '


def test_a_result_that_json_cannot_hold_is_refused():
    with pytest.raises(InvalidInputError, match=r"result\['tags'\] is of type set"):
        formats.tool_result("openai", "c1", "stock", {"tags": {1}})


def test_a_providers_own_content_parts_pass_as_a_result():
    parts = [{"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}}]
    assert formats.tool_result("anthropic", "c1", "shot", parts)["content"][0]["content"] == parts


@settings(max_examples=400)
@given(messages | values)
def test_no_json_makes_reading_raise(message):
    for format in ("", "unheard-of", *formats.FORMATS):
        view = read(message, format)
        assert view.role in ("system", "user", "assistant", "tool")
        texts = [view.text, view.speaker, view.reasoning, *view.other]
        texts += [text for call in view.calls for text in call[:2]] + [text for r in view.results for text in r[:2]]
        assert all(isinstance(text, str) for text in texts)


@pytest.mark.parametrize("key, part", [("content", {"type": "text"}), ("parts", {}), ("parts", {"thought": True})])
def test_a_message_of_very_many_parts_is_read_in_one_pass(key, part):
    view = read({"role": "user", key: [part | {"text": "x" * 99}] * 150_000})  # a copy for each would be a terabyte
    assert len(view.text + view.reasoning) == 100 * 150_000 - 1
