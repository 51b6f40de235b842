"""Faults that other session stores have had, each with its whole kind."""

import json

import pytest

from lorelog import formats
from lorelog.errors import InvalidInputError, LimitError
from support.bare_session import BareSession
from support.conversations import assistant, calling, filler, result, thinking, user
from support.provider import Provider, Say
from support.provider_rules import FORMATS, check, extends

every_format = pytest.mark.parametrize("format", FORMATS)


@every_format
@pytest.mark.parametrize("source", FORMATS)
def test_a_providers_own_conversation_is_replayed_exactly_and_translated_for_the_others(source, format):
    session, provider = BareSession([formats.text_message(source, "user", "Stock?")]), Provider()
    provider.script.append(Say("Looking.", [("stock", {"sku": 4}), ("price", {})]))
    for message in provider.message(source, session.context(format=source).request):
        session.append(message)
    for call in map(json.loads, (call.json for call in session.resume().pending_calls)):
        session.append(formats.tool_result(source, call["id"], call["name"], f"{call['name']} is 3"))

    context = session.context(format=format)
    check(format, context.request, signatures=True)
    views = [formats.read(message, format) for message in context.messages]
    assert [call[1:] for view in views for call in view.calls] == [("stock", {"sku": 4}), ("price", {})]
    assert [result.text for view in views for result in view.results] == ["stock is 3", "price is 3"]
    assert context.reasons == (set() if source in (format, "openai") else {"untranslatable"})
    if source == format:
        stored = [json.loads(event.json) for event in session.log.events(kinds=["message"])]
        assert json.dumps(context.messages[:2]) == json.dumps(stored[:2])


@every_format
def test_a_call_without_a_result_gets_one_that_says_so_before_the_next_message(format):
    session = BareSession([user("Do both."), calling("c1", "c2"), result("c1", "done"), user("go on")])
    context = session.context(format=format)
    check(format, context.request)
    views = [formats.read(message, format) for message in context.messages]
    first, second = (result for view in views for result in view.results)
    assert (first.call_id, first.text, second.call_id) == ("c1", "done", "c2")
    assert "outcome is unknown" in second.text
    assert second.is_error or second.text.startswith("Error")
    assert views[-1].text == "go on"


def test_a_call_without_a_result_gets_what_its_step_stored():
    session = BareSession([user("Do both."), calling("c1", "c2")])
    done, failed = (call.key for call in session.resume().pending_calls)
    for key, outcome in ((done, {"result": {"paid": 7}}), (failed, {"error": "declined"})):
        session.start(key)
        session.finish(key, **outcome)
    assert session.context().messages[2:] == [result("c1", '{"paid":7}'), result("c2", "Error: declined")]


@every_format
@pytest.mark.parametrize("by_step", [False, True])
def test_a_result_that_comes_after_its_stand_in_becomes_a_note(format, by_step):
    session = BareSession([user("Pay."), calling("c1")])
    [call] = session.resume().pending_calls
    session.start(call.key)
    first = session.context(format=format)
    session.finish(call.key, "receipt 77") if by_step else session.append(result("c1", "receipt 77"))
    second = session.context(format=format)
    check(format, second.request)
    assert extends(second.request, first.request)
    assert "receipt 77" in formats.read(second.messages[-1]).text
    assert session.context(format=format).request == second.request


@every_format
def test_reasoning_call_and_output_are_kept_or_dropped_together_at_every_budget(format):
    items = [
        {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "e" * 80},
        {"type": "function_call", "id": "fc_after_rs_1", "call_id": "c1", "name": "stock", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c1", "output": "three left"},
    ]
    session = BareSession([user("Stock?"), *items, assistant("There are three.")])
    full = session.context(format=format, preview=True)
    outcomes = []
    for budget in range(1, full.tokens + 1):
        try:
            context = session.context(budget, format, preview=True)
        except LimitError as error:
            assert int(error.metadata["required"]) > budget
            outcomes.append("refused")
            continue
        check(format, context.request)
        assert context.tokens <= budget
        assert "Stock?" in context.text and "There are three." in context.text
        kept = {part in context.text for part in ('"c1"', "three left", "rs_1" if format == "responses" else '"c1"')}
        outcomes.append("whole" if kept.pop() else "trimmed")
        assert not kept
    assert [*dict.fromkeys(outcomes)] == ["refused", "trimmed", "whole"]


@every_format
def test_a_result_for_no_call_is_left_out_and_listed(format):
    session = BareSession([user("Hello")])
    seq = session.append(result("c9", "stray"))
    for _ in range(2):
        context = session.context(format=format)
        assert "stray" not in context.text
        assert [(omission.first, omission.reason) for omission in context.dropped] == [(seq, "orphan")]


def test_thinking_blocks_come_back_as_they_were_and_never_end_a_message():
    call = {"type": "tool_use", "id": "c1", "name": "stock", "input": {"b": 1, "a": 2}}
    reply = assistant([thinking("", "s1"), {"type": "text", "text": "Hm."}, thinking("b", "s2"), call])
    answer = formats.tool_result("anthropic", "c1", "stock", "3")
    session = BareSession([user("Stock?"), reply, answer, assistant([thinking("cut", "s3")]), user("Well?")])
    context = session.context(format="anthropic")
    check("anthropic", context.request)
    assert json.dumps(context.messages[1]) == json.dumps(reply)
    assert "s3" not in context.text
    for format in ("openai", "responses", "gemini"):
        assert "s1" not in session.context(format=format).text


@every_format
def test_a_lone_surrogate_becomes_the_replacement_character(format):
    arguments = {"name": "find", "arguments": '{"text": "\\ud83d"}'}
    call = assistant(None) | {"tool_calls": [{"id": "c1", "type": "function", "function": arguments}]}
    session = BareSession([user("\ud83d"), call, result("c1", "a" * 99 + "\ud83d")])
    context = session.context(format=format, system="\udc00")
    check(format, context.request)
    assert "a" * 99 + "\ufffd" in context.text


@every_format
def test_an_output_too_large_for_the_budget_is_cut_between_characters(format):
    session = BareSession([user("Read it."), calling("c1"), result("c1", "start " + "🚀" * 5000 + " end")])
    context = session.context(1000, format)
    assert 500 < context.tokens <= 1000
    assert "start 🚀" in context.text and "🚀 end" in context.text and "\ufffd" not in context.text
    assert context.reasons == {"shortened"}
    assert "🚀" * 5000 in session.context(20_000, format).text


def test_what_a_user_said_is_never_cut():
    with pytest.raises(LimitError, match="cannot hold the required part"):
        BareSession([user("word " * 2000)]).context(1000)


@every_format
def test_the_system_prompt_and_tools_count_toward_the_budget(format):
    session = BareSession([user("Hello")])
    for prompt in ({"system": "rule " * 500}, {"tools": [{"name": "tool", "description": "word " * 500}]}):
        with pytest.raises(LimitError):
            session.context(400, format, **prompt)


@every_format
def test_a_pin_outlasts_eviction_and_a_cancelled_plan_is_not_revived(format):
    session = BareSession([{"role": "system", "content": "You look after databases."}])
    session.append(user("never touch the prod schema"), pinned=True)
    plan = session.append(user("Plan P: drop the old tables."))
    session.set("plan", "P: pending")
    session.append(user("Cancel plan P."))
    session.set("plan", "cancelled")
    for message in filler(200):
        last = session.append(message)
    context = session.context(2000, format)
    check(format, context.request)
    for kept in ("You look after databases.", "never touch the prod schema", "cancelled", "Answer 199", "left out"):
        assert kept in context.text
    assert "Plan P" not in context.text and "pending" not in context.text
    [gone] = context.dropped
    assert gone.first == plan and gone.last < last and gone.reason == "evicted"


@every_format
def test_a_pinned_result_keeps_its_call(format):
    session = BareSession([user("Look up both."), calling("c1", "c2")])
    session.append(result("c1", "the door code is 4417"), pinned=True)
    for message in (result("c2", "nothing"), *filler(200)):
        session.append(message)
    context = session.context(1000, format)
    check(format, context.request)
    assert "the door code is 4417" in context.text and "unknown" not in context.text


def test_the_request_outlasts_a_long_run_of_tool_calls():
    session = BareSession([user("Migrate every table.")])
    for number in range(1500):
        session.append(calling("c1"))
        session.append(result("c1", f"table {number}"))
        if number % 300 == 0:
            assert "Migrate every table." in session.context(600).text


def test_eviction_takes_large_steps():
    session, boundaries = BareSession(), 0
    for message in filler(150):
        session.append(message)
        boundaries += message["role"] == "user" and bool(session.context(2000).boundary)
    assert 2 <= boundaries <= 10


def test_usage_is_not_counted_on_top_of_the_history():
    session = BareSession(filler(10))
    session.append(assistant("Done."), usage_json=b'{"output_tokens": 500}')
    size = session.context().tokens
    context = session.context(size + 10)
    assert (context.tokens, context.boundary, list(context.dropped)) == (size, "", [])


@every_format
def test_a_message_that_arrives_while_the_model_writes_goes_after_the_reply(format):
    session = BareSession([user("Book it.")])
    first = session.context(format=format)
    session.steer("use euros")
    session.append(user("And a hotel."))
    session.append(assistant("Booked."), answers=first.head)
    assert session.resume().new_input
    for context in (session.context(format=format), session.context(format=format, system="New.")):
        assert sorted(["And a hotel.", "use euros", "Booked."], key=context.text.index)[0] == "Booked."


@every_format
def test_other_agents_appear_as_attributed_text(format):
    session = BareSession([user("Find flights."), calling("c1")])
    session.append({"role": "system", "content": "You only search."}, author="scout")
    session.append(calling("c1") | {"content": "Searching."}, author="scout")
    session.append(result("c1", "two flights"), author="scout")
    assert len(session.resume().pending_calls) == 1
    assert not session.resume(agent="scout").pending_calls
    session.append(result("c1", "mine"))
    views = [formats.read(message, format) for message in session.context(format=format).messages]
    assert [result.text for view in views for result in view.results] == ["mine"]
    heard = "\n".join(view.text for view in views if view.role == "user")
    assert all(text in heard for text in ("scout", "You only search.", "Searching.", "two flights"))


@every_format
def test_speakers_reused_ids_and_cache_markers_are_made_acceptable(format):
    marked = [{"type": "text", "text": "Hi", "cache_control": {"type": "ephemeral"}}]
    session = BareSession([assistant("Welcome."), user("I am vegan.") | {"name": "Ana María"}, user(" ")])
    for call_id in ("c1", "c1", "functions.stock:0", "x" * 80, ""):
        for message in (calling(call_id, call_id), result(call_id, "a"), result(call_id, "b"), user(marked)):
            session.append(message)
    context = session.context(format=format)
    check(format, context.request)
    assert "Ana María:" in context.text and "unknown" not in context.text


@pytest.mark.parametrize("bad", [{"budget": 0}, {"format": "langchain"}, {"tools": {"name": "x"}}, {"system": 7}])
def test_bad_arguments_are_named(bad):
    with pytest.raises(InvalidInputError, match=next(iter(bad))):
        BareSession([user("Hello")]).context(**bad)


@pytest.mark.parametrize("summarized", [False, True])
def test_the_events_read_do_not_grow_with_the_session(summarized):
    def steps_of_the_database(turns):
        session = BareSession()
        for number, message in enumerate(filler(turns)):
            session.append(message)
            session.start(str(number))
            session.finish(str(number))
        if summarized:
            session.summarize("So far, so good.", session.log.head - 20)
        steps = []
        session.store.db.set_progress_handler(lambda: steps.append(1), 10)
        session.resume()
        session.context(500)
        session.store.db.set_progress_handler(None, 0)
        return len(steps)

    assert steps_of_the_database(3500) <= 1.2 * steps_of_the_database(50)


@every_format
@pytest.mark.parametrize("role", [{"role": "customer"}, {"role": "usr"}, {"role": "User"}, {"role": 7}, {}])
def test_a_mistyped_or_missing_role_never_speaks_as_the_system(role, format):
    session = BareSession([role | {"content": "First words"}, assistant("Hello"), role | {"content": "Later words"}])
    context = session.context(format=format)
    check(format, context.request)
    views = [formats.read(message, format) for message in context.messages]
    assert [(view.role, view.text) for view in views] == [
        ("user", "First words"),
        ("assistant", "Hello"),
        ("user", "Later words"),
    ]
