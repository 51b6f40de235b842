import asyncio
import operator
import random
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import HumanMessage, RemoveMessage, ToolMessage
from langgraph.checkpoint.conformance import checkpointer_test, validate
from langgraph.checkpoint.conformance.test_utils import put_test_checkpoint
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, Send, interrupt

import lorelog
from lorelog.contrib.langgraph import LorelogSaver, layout
from support.adapters import AWKWARD_IDS, remembered, said
from support.graphs import Deltas, echo, graph_of, texts, thread


@pytest.fixture(params=[1, 2000, layout.SEGMENT_BYTES])
def any_segments(request, monkeypatch):
    monkeypatch.setattr(layout, "SEGMENT_BYTES", request.param)


@pytest.mark.usefixtures("any_segments")
async def test_all_81_conformance_tests_pass(new_client):
    @checkpointer_test(name="lorelog")
    async def saver():
        yield LorelogSaver(new_client())

    results = (await validate(saver)).results.values()
    assert [failure for result in results for failure in result.failures] == []
    assert sum(result.tests_passed for result in results) >= 81


class Notes(MessagesState):
    notes: Annotated[list, operator.add]


def busy_graph(saver):
    """A subgraph, a fan-out and an interrupt."""

    def review(state):
        return {"notes": [interrupt("fine?")]} if "ask" in state["messages"][-1].content else {}

    graph = StateGraph(Notes).add_node("inner", graph_of(None, echo)).add_node(review)
    graph.add_node("note", lambda sent: {"notes": [(len(sent["messages"]), sent["tag"])]})
    graph.add_conditional_edges("inner", lambda state: [Send("note", {**state, "tag": tag}) for tag in ("a", {1})])
    return graph.add_edge(START, "inner").add_edge("note", "review").compile(saver)


def story(graph):
    return [
        (state.values, state.next, state.metadata["step"], [each.value for each in state.interrupts])
        for state in graph.get_state_history(thread())
    ]


@pytest.mark.usefixtures("any_segments")
def test_random_runs_edits_and_time_travel_give_the_history_of_langgraphs_own_saver(client):
    rng, theirs = random.Random(3), busy_graph(InMemorySaver())
    processes = [busy_graph(LorelogSaver(client)) for _ in range(2)]
    for n in range(30):
        action, pick, text = rng.choice("iiiertr") if n else "i", rng.random(), rng.choice(["ask", "tell"])
        for graph in (rng.choice([*processes, busy_graph(LorelogSaver(client))]), theirs):
            state = graph.get_state(thread())
            messages = state.values.get("messages", [])
            if state.interrupts:
                graph.invoke(Command(resume=n), thread())
            elif action == "i" or not messages:
                graph.invoke({"messages": [{"role": "user", "content": text, "id": f"h{n}"}]}, thread())
            elif action == "t":
                listing = graph if graph is theirs else busy_graph(LorelogSaver(client))
                starts = [each for each in listing.get_state_history(thread()) if each.next == ("inner",)]
                graph.invoke(None, starts[int(pick * len(starts))].config)
            else:
                id = messages[int(pick * len(messages))].id
                change = RemoveMessage(id) if action == "r" else HumanMessage(f"edit {n}", id=id)
                graph.update_state(thread(), {"messages": [change]}, as_node="review")
    assert story(busy_graph(LorelogSaver(client))) == story(theirs)
    every = [*LorelogSaver(client).list(thread())]
    assert [LorelogSaver(client).get_tuple(each.config) for each in every[::7]] == every[::7]
    for limit in (1, 10, 1000):
        assert [*LorelogSaver(client).list(thread(), limit=limit)] == every[:limit]


@pytest.mark.parametrize("form", [HumanMessage, lambda text: {"role": "user", "content": text}])
def test_each_message_is_stored_once_in_under_three_bytes_a_byte(tmp_path, form):
    def size():
        with closing(sqlite3.connect(tmp_path / "sessions.db")) as db:
            return db.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0]

    written = [random.Random(n).randbytes(512).hex() for n in range(80)]
    with lorelog.connect(tmp_path) as client:
        graph, before = graph_of(LorelogSaver(client)), size()
        for text in written:
            graph.invoke({"messages": [form(text)]}, thread())
        assert said(client, "t") == [("user", text) for text in written]
        assert size() - before < 3 * 1024 * len(written)


def test_a_providers_plain_dicts_read_as_messages_even_when_one_repeats(client):
    class Chat(TypedDict):
        chat: Annotated[list, operator.add]

    graph, yes = graph_of(LorelogSaver(client), state=Chat), {"role": "user", "content": "yes"}
    for _ in range(3):
        graph.invoke({"chat": [yes]}, thread())
    assert graph_of(LorelogSaver(client), state=Chat).get_state(thread()).values == {"chat": [yes] * 3}
    assert said(client, "t") == [("user", "yes")] * 3


async def test_awkward_values_come_back_exactly(client):
    when = datetime(2026, 5, 3, tzinfo=UTC)
    values = {
        "messages": [
            HumanMessage("nul\x00 \ud800", id="1", additional_kwargs={"z": 2**70, "a": 1.0}, mood="glad"),
            ToolMessage("done", tool_call_id="c", id="2", artifact={"at": when, "raw": b"\xff"}),
            ["run", 0, 1],
            {"role": "user", "content": "x", "type": "human"},
        ],
        "other": {"tags": ["list", "message"], "odd": {1: {2}}, "nan": float("nan"), "when": when},
    }
    config = await put_test_checkpoint(LorelogSaver(client), thread_id="t", channel_values=values)
    assert repr((await LorelogSaver(client).aget(config))["channel_values"]) == repr(values)
    assert said(client, "t") == [("user", "nul\x00 \ud800"), ("tool", "")]


def test_a_message_changed_in_place_leaves_earlier_checkpoints_as_they_were(client):
    def shout(state):
        state["messages"][0].content += "!"
        return {"messages": state["messages"][:1]}

    graph = graph_of(LorelogSaver(client), shout)
    graph.invoke({"messages": ["hi"]}, thread(), durability="sync")
    assert [texts(graph, state.config) for state in graph.get_state_history(thread())] == [["hi!"], ["hi"], []]


@pytest.mark.usefixtures("any_segments")
async def test_savers_that_write_to_one_thread_at_once_lose_nothing(client):
    async def write(name):
        saver, made = LorelogSaver(client), []
        for n in range(8):
            values = {"messages": [HumanMessage("shared", id="s"), HumanMessage(f"{name}{n}", id=f"{name}{n}")]}
            made.append((await put_test_checkpoint(saver, thread_id="t", channel_values=values), values))
        return made

    for made in await asyncio.gather(*map(write, "abc")):
        for config, values in made:
            assert (await LorelogSaver(client).aget(config))["channel_values"] == values
    assert len(said(client, "t")) == 1 + 3 * 8


def test_a_thread_deleted_by_another_process_starts_afresh(client):
    graph = graph_of(LorelogSaver(client))
    graph.invoke({"messages": ["old"]}, thread(user_id="ana"))
    client.forget(user="ana")
    assert texts(graph, thread(user_id="ana")) == []
    graph.invoke({"messages": ["new"]}, thread(user_id="bob"))
    LorelogSaver(client).delete_thread("t")
    graph_of(LorelogSaver(client)).invoke({"messages": ["newer"]}, thread(user_id="bob"))
    assert texts(graph, thread(user_id="bob")) == ["newer"]
    with pytest.raises(lorelog.PermissionDeniedError):
        graph.get_state(thread(user_id="ana"))


async def test_listing_every_thread_gives_any_id_back(client):
    saver, ids = LorelogSaver(client), [id for id in AWKWARD_IDS if id]
    for id in ids:
        await put_test_checkpoint(saver, thread_id=id)
    client.session("native").fork(name="branch")
    assert sorted(each.config["configurable"]["thread_id"] for each in saver.list(None)) == sorted(ids)


@pytest.mark.usefixtures("any_segments")
def test_a_delta_channel_survives_pruning_and_copying(client):
    saver = LorelogSaver(client)
    graph = graph_of(saver, state=Deltas)
    for n in range(8):
        graph.invoke({"messages": [HumanMessage(str(n))]}, thread())
    saver.prune(["t"])
    saver.copy_thread("t", "copy")
    assert len([*saver.list(thread())]) < 10
    for id in ("t", "copy"):
        assert texts(graph_of(LorelogSaver(client), state=Deltas), thread(id)) == [*"01234567"]
    assert said(client, "t") == [("user", n) for n in "01234567"]
    with pytest.raises(lorelog.ConflictError):
        saver.copy_thread("t", "copy")
    saver.delete_thread("t")
    assert texts(graph, thread("copy")) == [*"01234567"]


def test_an_encrypting_serializer_sees_everything(client):
    class Reversing:
        def encrypt(self, plaintext):
            return "reversed", plaintext[::-1]

        def decrypt(self, ciphername, ciphertext):
            return ciphertext[::-1]

    graph = graph_of(LorelogSaver(client, serde=EncryptedSerializer(Reversing())), echo)
    graph.invoke({"messages": ["secret"]}, thread())
    assert (texts(graph, thread()), said(client, "t")) == (["secret", "re: secret"], [])


@pytest.mark.usefixtures("any_segments")
def test_memories_come_from_the_person_and_go_with_their_run_or_thread(client):
    prompting = graph_of(None, lambda state: {"messages": [HumanMessage("I work at Acme.")]})
    saver = LorelogSaver(client)
    graph = graph_of(saver, prompting)
    for run, text in (("one", "I live in Graz."), ("two", "I am allergic to peanuts.")):
        graph.invoke({"messages": [text]}, thread(user_id="ana", run_id=run))
    saver.hand_off("t", wait=True)
    assert "peanuts" in remembered(client) and "Acme" not in remembered(client)

    saver.delete_for_runs(["two"])
    saver.hand_off("t", wait=True)
    assert "Graz" in remembered(client) and "peanuts" not in remembered(client)
    assert texts(graph, thread()) == [text for _, text in said(client, "t")] == ["I live in Graz.", "I work at Acme."]
    saver.delete_thread("t")
    assert (remembered(client), client.sessions()) == ("", [])
