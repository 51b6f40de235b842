import uuid

import claude_agent_sdk as sdk
import pytest
from claude_agent_sdk.testing import run_session_store_conformance

import lorelog
from lorelog.contrib.claude_agent import LorelogSessionStore
from support.adapters import AWKWARD_IDS, remembered, said

KEY = {"project_key": "shop", "session_id": "s"}


def entry(role, content, **more):
    message = {"role": role, "content": content}
    return {"type": role, "message": message, "uuid": str(uuid.uuid4()), "timestamp": "2026-05-03T10:00:00Z", **more}


async def test_the_conformance_helper_passes(new_client):
    await run_session_store_conformance(lambda: LorelogSessionStore(new_client()))


async def test_a_repeated_uuid_is_stored_once_and_an_entry_without_one_each_time(client):
    store, title = LorelogSessionStore(client), {"type": "custom-title", "customTitle": "t"}
    first, second, third = entry("user", "a\ud800"), entry("assistant", "b", big=2**70), {"type": "x", "uuid": "x"}
    await store.append(KEY, [first, title, first])
    await store.append(KEY, [first])
    await store.append(KEY, [first | {"later": 1}, second, title, third])
    await store.append(KEY, [third | {"type": "user", "message": {}}, second])
    assert repr(await store.load(KEY)) == repr([first, title, second, title, third])


async def test_any_key_is_listed_as_it_was_given(client):
    store, project = LorelogSessionStore(client), "p/" * 150
    for id in AWKWARD_IDS:
        await store.append({"project_key": project, "session_id": id}, [entry("user", "x")])
        await store.append({"project_key": project, "session_id": "", "subpath": f"s/{id}"}, [entry("user", "x")])
    assert sorted(each["session_id"] for each in await store.list_sessions(project)) == sorted(AWKWARD_IDS)
    subpaths = await store.list_subkeys({"project_key": project, "session_id": ""})
    assert sorted(subpaths) == sorted(f"s/{id}" for id in AWKWARD_IDS)


async def test_summaries_of_a_long_transcript_are_those_of_the_sdks_own_store(client):
    ours, theirs = LorelogSessionStore(client), sdk.InMemorySessionStore()
    for n in range(12):
        batch = [entry("user", f"prompt {n}") for _ in range(12)] + [{"type": "tag", "tag": f"t{n}" * (n % 3)}]
        for store in (ours, theirs):
            await store.append(KEY, batch)
        summaries = [(await store.list_session_summaries("shop"))[0]["data"] for store in (ours, theirs)]
        assert summaries[0] == summaries[1]
    assert await ours.load(KEY) == await theirs.load(KEY)
    assert any(event.details.get("key") == "summary" for event in client.get_session("claude/shop/s").events())


async def test_the_sdks_helpers_read_rename_fork_and_delete(client, tmp_path):
    store, id, where = LorelogSessionStore(client), str(uuid.uuid4()), str(tmp_path)
    asked = entry("user", "Hello", sessionId=id, parentUuid=None)
    answer = entry("assistant", [{"type": "text", "text": "Hi"}], sessionId=id, parentUuid=asked["uuid"])
    await store.append({"project_key": sdk.project_key_for_directory(where), "session_id": id}, [asked, answer])
    await sdk.rename_session_via_store(store, id, "Greeting", directory=where)
    assert [each.summary for each in await sdk.list_sessions_from_store(store, directory=where)] == ["Greeting"]
    fork = await sdk.fork_session_via_store(store, id, directory=where)
    await sdk.delete_session_via_store(store, id, directory=where)
    messages = await sdk.get_session_messages_from_store(store, fork.session_id, directory=where)
    assert [each.message for each in messages] == [asked["message"], answer["message"]]
    assert len(client.sessions()) == 1


async def test_only_what_the_person_typed_is_remembered_until_it_is_deleted(client):
    store, below = LorelogSessionStore(client, user="ana"), KEY | {"subpath": "subagents/agent-1"}
    await store.append(KEY, [entry("user", "I live in Graz."), entry("user", "I work at Acme.", isMeta=True)])
    await store.append(below, [entry("user", "I am allergic to peanuts.")])
    for key in (KEY, below):
        await store.hand_off(key, wait=True)
    assert said(client, "claude/shop/s") == [("user", "I live in Graz."), ("user", "I work at Acme.")]
    (memory,) = client.memories(user="ana")
    assert "Graz" in memory.text and memory.sources[0].said_at.isoformat() == "2026-05-03T10:00:00+00:00"

    other = LorelogSessionStore(client, user="bob")
    assert await other.list_sessions("shop") == []
    with pytest.raises(lorelog.PermissionDeniedError):
        await other.delete(KEY)
    await store.delete(KEY)
    assert (remembered(client), client.sessions()) == ("", [])
