"""What the saver reads and how often it calls, and threads that other releases wrote."""

import asyncio
import json
import operator
from collections import Counter
from pathlib import Path
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.checkpoint.conformance.test_utils import put_test_checkpoint
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

import lorelog
from lorelog.contrib.langgraph import LorelogSaver, layout
from support.adapters import said
from support.graphs import Deltas, echo, graph_of, texts, thread

BRIEF = "Fly to Graz. " * 100


class Briefed(MessagesState):
    brief: str


@pytest.fixture
def traffic(client, monkeypatch):
    """Counts the calls by their request's name, and the events that are read."""
    counts, transport = Counter(), client.aio.rpc.transport
    call = transport.call

    async def counted(request, reply, timeout):
        response = await call(request, reply, timeout)
        counts.update({type(request).__name__: 1, "events": len(getattr(response, "events", ()))})
        return response

    monkeypatch.setattr(transport, "call", counted)
    return counts


def test_a_request_in_a_new_saver_reads_a_few_events_however_old_the_thread(client, traffic, monkeypatch):
    monkeypatch.setattr(layout, "SEGMENT_BYTES", 4000)

    def keep_first_and_last(state):
        return {"messages": [RemoveMessage(message.id) for message in state["messages"][1:-6]]}

    def request(n, **more):
        graph = graph_of(LorelogSaver(client), graph_of(None, state=Briefed), Briefed)
        traffic.clear()
        state = graph.invoke({"messages": [str(n)], **more}, thread())
        graph.update_state(thread(), keep_first_and_last(state))
        assert state["brief"] == BRIEF
        assert [message.content for message in state["messages"]] == ["0", *map(str, range(max(n - 6, 1), n + 1))]
        return traffic["events"]

    read = [request(0, brief=BRIEF), *map(request, range(1, 150))]
    assert max(read[15:]) < 100 and client.get_session("t").head() > 1500
    assert said(client, "t") == [("user", str(n)) for n in range(150)]


def test_a_large_value_that_does_not_change_is_stored_once(client, monkeypatch):
    monkeypatch.setattr(layout, "SEGMENT_BYTES", 1)
    brief = "".join(map(str, range(10_000)))
    for n in range(12):
        graph = graph_of(LorelogSaver(client), echo, Briefed)
        state = graph.invoke({"messages": [str(n)]} | ({"brief": brief} if n == 5 else {}), thread())
        assert state.get("brief") == (brief if n >= 5 else None)
    large = [event for event in client.get_session("t").events() if len(event.raw.json) > 5000]
    assert len(large) == 3  # as the input, as its write, and as the channel's value


@pytest.mark.parametrize(("state", "then"), [(MessagesState, graph_of(None, echo)), (Deltas, echo)])
def test_a_saver_that_drops_a_thread_in_the_middle_of_a_run_stores_no_message_twice(client, monkeypatch, state, then):
    monkeypatch.setattr(layout, "SEGMENT_BYTES", 1)
    saver = LorelogSaver(client, cache_bytes=0)

    def evict(_):
        saver.get_tuple(thread("other"))

    def evict_and_go_on(values):
        evict(values)
        return then(values) if callable(then) else then.invoke(values)

    builder = StateGraph(state).add_sequence([evict, evict_and_go_on]).add_edge(START, "evict")
    graph = builder.compile(saver)
    for n in range(6):
        graph.invoke({"messages": [HumanMessage(str(n))]}, thread(), durability="sync")
    assert [text for _, text in said(client, "t")] == texts(graph, thread())


def test_a_message_that_was_rolled_back_long_ago_is_stored_when_it_is_said_again(client, monkeypatch):
    class Chat(TypedDict):
        chat: Annotated[list, operator.add]

    def say(text, **more):
        graph_of(LorelogSaver(client), state=Chat).invoke({"chat": [{"role": "user", "content": text}]}, thread(**more))

    monkeypatch.setattr(layout, "SEGMENT_BYTES", 1)
    say("first")
    say("yes", run_id="undone")
    LorelogSaver(client).delete_for_runs(["undone"])
    for text in [*"abcdefgh", "yes"]:
        say(text)
    assert [text for _, text in said(client, "t")] == ["first", *"abcdefgh", "yes"]


async def test_writes_that_wait_share_a_call_and_a_bad_one_fails_alone(client, traffic):
    saver = LorelogSaver(client)
    config = await put_test_checkpoint(saver, thread_id="t")

    def write(task, value):
        return saver.aput_writes(config, [("messages", [HumanMessage(task, id=task), value])], task)

    async def together(*writes):
        return await asyncio.gather(*writes, return_exceptions=True)

    traffic.clear()
    await lorelog.background.run(together(*(write(task, 1) for task in "abc")))
    assert traffic["AppendRequest"] == 1
    outcomes = await lorelog.background.run(together(write("d", 1), write("e", object()), write("f", 1)))
    assert [type(outcome) for outcome in outcomes] == [type(None), TypeError, type(None)]
    pending = (await LorelogSaver(client).aget_tuple(config)).pending_writes
    assert [value[0].content for _, _, value in pending] == [text for _, text in said(client, "t")] == [*"abcdf"]


def test_a_thread_in_the_first_format_is_read_and_goes_on(client, monkeypatch):
    """The file holds the messages and records of two runs, the second of them interrupted in its subgraph."""
    monkeypatch.setattr(layout, "SEGMENT_BYTES", 1)
    stored = map(json.loads, Path(__file__).with_name("langgraph_format_1.jsonl").read_text().splitlines())
    client.session("t").extend(lorelog.Data("langgraph", "1", one) if isinstance(one, str) else one for one in stored)

    def graph():
        inner = graph_of(None, lambda state: {"messages": [AIMessage(interrupt("Sure?"))]}, Briefed)
        return graph_of(LorelogSaver(client), inner, Briefed)

    before = [*LorelogSaver(client).list(thread())]
    assert (len(before), texts(graph(), thread())) == (10, ["Book it.", "Booked.", "Pay."])
    for answer in ("Paid.", "Welcome."):
        graph().invoke(Command(resume=answer), thread())
        state = graph().invoke({"messages": ["Thanks."]}, thread())
    expected = ["Book it.", "Booked.", "Pay.", "Paid.", "Thanks.", "Welcome.", "Thanks."]
    assert texts(graph(), thread()) == [text for _, text in said(client, "t")] == expected
    assert state["brief"] == BRIEF
    oldest = next(each for each in reversed(before) if each.config["configurable"]["checkpoint_ns"])
    assert LorelogSaver(client).get_tuple(thread(checkpoint_ns=oldest.config["configurable"]["checkpoint_ns"]))


def test_a_thread_in_a_later_format_is_refused(client):
    graph_of(LorelogSaver(client)).invoke({"messages": ["hi"]}, thread())
    client.get_session("t").extend([lorelog.Data("langgraph", "3:mark", {})])
    with pytest.raises(lorelog.SetupError, match="format 3"):
        LorelogSaver(client).get_tuple(thread())
