"""The agent loop, through the providers' own packages, against a provider that refuses what real ones do."""

import uuid
from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lorelog
from support.conversations import user
from support.provider import Say, serving
from support.provider_rules import FORMATS, extends

SYSTEM = "You book flights."
SCHEMA = {"type": "object", "properties": {"ticket": {"type": "integer"}}}
TOOLS = {
    "anthropic": [{"name": "pay", "input_schema": SCHEMA}],
    "openai": [{"type": "function", "function": {"name": "pay", "parameters": SCHEMA}}],
    "responses": [{"type": "function", "name": "pay", "parameters": SCHEMA}],
    "gemini": [{"function_declarations": [{"name": "pay", "parameters_json_schema": SCHEMA}]}],
}


class Killed(BaseException):
    """Like the death of a process, it leaves a step in doubt."""


@pytest.fixture(scope="module")
def provider():
    with serving() as provider:
        yield provider


def loop(session, llm, tools, format, budget=8000, between=lambda run: None):
    with session.run() as run:
        while True:
            context = run.context(budget=budget, format=format, system=SYSTEM, tools=TOOLS[format], recall=500)
            assert context.tokens <= budget
            between(run)
            run.append(llm(**context.request))
            between(run)
            calls = run.pending_calls()
            for call in calls:
                result = run.step(call.name, tools[call.name], args=call.arguments, key=call.key)
                between(run)
                run.tool_result(call, result)
            if not calls and not run.has_new_input():
                break


@pytest.mark.parametrize("format", FORMATS)
def test_the_loop_calls_its_tools_and_hears_what_is_said_meanwhile(session, connect, provider, format):
    phone, llm, paid = connect().session("trip"), provider.llm(format), []
    provider.requests.clear()
    provider.script += [Say("Paying.", [("pay", {"ticket": 1}), ("pay", {"ticket": 2})]), Say("Paid."), Say("Noted.")]

    def slow_llm(**request):
        if len(provider.requests) == 1:
            phone.steer("use euros")
        return llm(**request)

    session.append(user("Book two tickets."))
    loop(session, slow_llm, {"pay": lambda ticket: paid.append(ticket)}, format)

    first, second, third = provider.requests
    assert extends(second, first) and extends(third, second)
    assert str(third).index("Paid.") < str(third).index("use euros")
    assert paid == [1, 2]
    assert not session.resume().unfinished


MISHAPS = ("", "", "", "", "", "crash", "cancel", "steer", "say", "rollback", "summarize")


@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=6)
@given(
    budget=st.integers(150, 900),
    calls=st.lists(st.integers(0, 3), min_size=4, max_size=8),
    mishaps=st.lists(st.sampled_from(MISHAPS), min_size=10, max_size=25),
    forks=st.lists(st.integers(0, 9), min_size=3, max_size=3),
)
def test_no_mishap_gets_a_request_rejected_or_a_payment_repeated(
    client, provider, format, budget, calls, mishaps, forks
):
    session, paid, tickets, mishaps = client.session(uuid.uuid4().hex), Counter(), iter(range(99)), iter(mishaps)
    provider.script.clear()
    provider.script += [Say("On it.", [("pay", {"ticket": next(tickets)}) for _ in range(count)]) for count in calls]

    def between(run):
        other = client.session(session.id)
        match next(mishaps, ""):
            case "crash":
                raise Killed
            case "cancel" if run:
                other.cancel(run.id)
            case "steer":
                other.steer("use euros")
            case "say":
                other.append(user("And a hotel, please."))
            case "rollback":
                other.rollback(max(1, other.head() - 4))
            case "summarize":
                other.summarize("Tickets are being booked.", through=other.head())

    def pay(ticket):
        paid[ticket] += 1
        between(None)
        return "receipt " * 30

    for back in forks:
        session.append(user("Book the next one."))
        with suppress(Killed, lorelog.RunCancelledError, lorelog.LimitError, lorelog.StepInDoubtError):
            loop(session, provider.llm(format), {"pay": pay}, format, budget, between)
        session = session.fork(max(1, session.head() - back)) if back > 5 else client.session(session.id)
    mishaps = iter(())
    loop(session, provider.llm(format), {"pay": pay}, format)
    assert set(paid.values()) <= {1}
