"""Each adapter through a replica that forwards to the sessions' owners, with a second adapter as the reader."""

import pytest
from google.adk.errors import StaleSessionError
from google.adk.events import Event
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

import lorelog
from lorelog.contrib.adk import LorelogMemoryService, LorelogSessionService
from lorelog.contrib.claude_agent import LorelogSessionStore
from lorelog.contrib.langgraph import LorelogSaver, LorelogStore
from lorelog.contrib.openai_agents import LorelogSession
from support.adapters import remembered
from support.cluster import on_kafka

HOME = {"role": "user", "content": "I live in Graz."}


@pytest.fixture(scope="module")
def cluster(kafka, tmp_path_factory):
    with on_kafka(tmp_path_factory.mktemp("replicas"), ("session", "memory", "compactor"), **kafka) as deployment:
        yield deployment


@pytest.fixture
def client(cluster, tenant):
    with lorelog.connect(cluster.target, tenant=tenant, timeout=90) as client:
        yield client


async def test_openai_agents(client):
    writer, reader = (LorelogSession("s", client, user="ana") for _ in range(2))
    await writer.add_items([HOME, {"role": "assistant", "content": "Noted."}])
    assert (await reader.pop_item())["content"] == "Noted." and await writer.get_items() == [HOME]
    await reader.hand_off(wait=True)
    assert "Graz" in remembered(client)
    await reader.clear_session()
    assert (await writer.get_items(), remembered(client)) == ([], "")


def test_langgraph(client):
    def ask(state, *, store):
        store.put(("users", "ana"), "answer", {"text": (answer := interrupt("Sure?"))})
        return {"messages": [("ai", answer)]}

    builder, config = (
        StateGraph(MessagesState).add_node(ask).add_edge(START, "ask"),
        {"configurable": {"thread_id": "t"}},
    )
    writer, reader = (builder.compile(LorelogSaver(client, user="ana"), store=LorelogStore(client)) for _ in range(2))
    writer.invoke({"messages": [HOME]}, config)
    assert [each.text for each in reader.invoke(Command(resume="Yes"), config)["messages"]] == [HOME["content"], "Yes"]
    assert writer.store.get(("users", "ana"), "answer").value == {"text": "Yes"}
    reader.checkpointer.hand_off("t", wait=True)
    assert "Graz" in remembered(client)
    reader.checkpointer.delete_thread("t")
    assert (writer.get_state(config).values, remembered(client)) == ({}, "")


async def test_adk(client):
    writer, reader = LorelogSessionService(client), LorelogSessionService(client)
    name = {"app_name": "shop", "user_id": "ana", "session_id": "s"}
    session, stale = await writer.create_session(**name), await reader.get_session(**name)
    await writer.append_event(session, Event(author="user", message=HOME["content"], state={"a": 1, "user:b": 2}))
    assert (await reader.get_session(**name)).model_dump() == session.model_dump()
    with pytest.raises(StaleSessionError):
        await reader.append_event(stale, Event(author="user"))
    await LorelogMemoryService(client).add_session_to_memory(session)
    assert "Graz" in remembered(client)
    await reader.delete_session(**name)
    assert ((await writer.list_sessions(app_name="shop")).sessions, remembered(client)) == ([], "")


async def test_claude_agent(client):
    writer, reader = (LorelogSessionStore(client, user="ana") for _ in range(2))
    key, entry = {"project_key": "shop", "session_id": "s"}, {"type": "user", "uuid": "1", "message": HOME}
    for store in (writer, reader):
        await store.append(key, [entry])
    assert await reader.load(key) == [entry] and len(await reader.list_session_summaries("shop")) == 1
    await reader.hand_off(key, wait=True)
    assert "Graz" in remembered(client)
    await reader.delete(key)
    assert (await writer.load(key), remembered(client)) == (None, "")
