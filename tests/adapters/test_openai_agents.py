import asyncio
import json
import random

import pytest
from agents import Session, SQLiteSession
from agents.tool_context import ToolContext

import lorelog
from lorelog.contrib.openai_agents import LorelogSession, recall_tool
from support.adapters import AWKWARD_IDS, remembered, said
from support.conversations import user


def random_item(rng):
    return rng.choice(
        [
            user(rng.choice(["hi", "nul\x00", "\ud800", str(rng.random())])),
            {"type": "function_call", "call_id": "c", "name": "f", "arguments": "{"},
            {"type": "function_call_output", "call_id": "c", "output": "x", "z": 2**70, "a": 1.0},
            {"type": "reasoning", "id": "r", "summary": [], "encrypted_content": "abc"},
        ]
    )


@pytest.mark.parametrize("settings", [None, {"limit": 3}])
async def test_random_operations_answer_as_the_sqlite_session_does(client, settings):
    rng, theirs = random.Random(1), SQLiteSession("s", session_settings=settings)
    processes = [LorelogSession("s", each, session_settings=settings) for each in (client, client.aio)]
    assert isinstance(processes[0], Session)
    for _ in range(250):
        name, *arguments = rng.choices(
            [
                ("add_items", [random_item(rng) for _ in range(rng.randrange(4))]),
                ("get_items", rng.choice([None, 0, 1, 2, 50])),
                ("pop_item",),
                ("clear_session",),
            ],
            [10, 10, 8, 1],
        )[0]
        ours = await getattr(rng.choice(processes), name)(*arguments)
        assert repr(ours) == repr(await getattr(theirs, name)(*arguments))
    theirs.close()


async def test_concurrent_pops_give_each_item_once(client):
    await LorelogSession("s", client).add_items([user(str(n)) for n in range(6)])
    popped = await asyncio.gather(*(LorelogSession("s", client).pop_item() for _ in range(8)))
    assert sorted(item["content"] for item in popped if item) == [*"012345"]


async def test_a_cancelled_add_has_landed_once_when_it_raises(client):
    session = LorelogSession("s", client)
    for n in range(10):
        adding = asyncio.create_task(session.add_items([user(str(n))]))
        await asyncio.sleep(0)
        adding.cancel()
        with pytest.raises(asyncio.CancelledError):
            await adding
        assert await session.get_items() == [user(str(each)) for each in range(n + 1)]


async def test_any_id_has_a_session_of_its_own_with_no_lifetime(client):
    for n, id in enumerate(AWKWARD_IDS):
        await LorelogSession(id, client).add_items([user(str(n))])
    for n, id in enumerate(AWKWARD_IDS):
        assert await LorelogSession(id, client).get_items() == [user(str(n))]
    assert {info.lifetime for info in client.sessions()} == {None}


async def test_reading_creates_nothing(client):
    session = LorelogSession("s", client)
    assert (await session.get_items(), await session.pop_item(), client.sessions()) == ([], None, [])


async def test_another_user_can_neither_read_write_nor_clear(client):
    await LorelogSession("s", client, user="ana").add_items([user("mine")])
    other = LorelogSession("s", client, user="bob")
    for call in (other.get_items, other.pop_item, other.clear_session, lambda: other.add_items([user("x")])):
        with pytest.raises(lorelog.PermissionDeniedError):
            await call()
    assert said(client, "s") == [("user", "mine")]


async def test_memories_come_from_the_session_and_go_with_it(client):
    session = LorelogSession("s", client, user="ana")
    await session.add_items([user("I live in Graz."), user("I am allergic to peanuts.")])
    await session.hand_off(wait=True)
    tool = recall_tool(client, user=lambda context: context["user"])
    assert [*tool.params_json_schema["properties"]] == ["query"]

    async def ask(whose):
        arguments = json.dumps({"query": "Where does the user live?"})
        context = ToolContext({"user": whose}, tool_name="recall", tool_call_id="c", tool_arguments=arguments)
        return await tool.on_invoke_tool(context, arguments)

    assert "Graz" in await ask("ana") and "Graz" not in await ask("bob")
    assert "peanuts" in remembered(client)
    await session.pop_item()
    await session.hand_off(wait=True)
    assert "peanuts" not in remembered(client) and "Graz" in remembered(client)
    await session.clear_session()
    assert (remembered(client), client.sessions()) == ("", [])
