import asyncio
import copy
import random
from datetime import UTC, datetime

import pytest
from google.adk.errors import StaleSessionError
from google.adk.errors.already_exists_error import AlreadyExistsError
from google.adk.errors.session_not_found_error import SessionNotFoundError
from google.adk.events import Event, EventActions
from google.adk.memory.memory_entry import MemoryEntry
from google.adk.sessions import InMemorySessionService, Session
from google.adk.sessions.base_session_service import GetSessionConfig
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.genai import types

import lorelog
from lorelog.contrib.adk import LorelogMemoryService, LorelogSessionService
from support.adapters import AWKWARD_IDS, remembered, said

ANA = {"app_name": "shop", "user_id": "ana"}
START = 4_000_000_000
VALUES = [1, 1.5, None, "é", {"b": [1], "a": None}, (1, 2), datetime(2026, 5, 3, tzinfo=UTC)]
PARTS = [
    {"text": "hello"},
    {"function_call": {"name": "f", "args": {"x": None}}, "thought_signature": b"\xff\x00"},
    {"function_response": {"name": "f", "response": {"big": 2**70}}},
    {"inline_data": {"mime_type": "image/png", "data": b"\x89PNG"}},
]


def saying(text, author="user", **more):
    return Event(author=author, content={"role": "user", "parts": [{"text": text}]}, **more)


def random_state(rng):
    return {
        rng.choice(["", "app:", "user:", "temp:"]) + rng.choice("ab"): rng.choice(VALUES)
        for _ in range(rng.randrange(3))
    }


def random_event(rng, timestamp):
    size = rng.randrange(3)
    return Event(
        author=rng.choice(["user", "agent"]),
        content=rng.choice([None, {"role": rng.choice(["user", "model"]), "parts": rng.sample(PARTS, size)}]),
        actions=EventActions(state_delta=random_state(rng)),
        partial=rng.random() < 0.1 or None,
        timestamp=timestamp,
    )


def comparable(value):
    """Creation times are each service's own."""
    if isinstance(value, Session):
        return value.app_name, value.user_id, value.id, value.state, value.events, max(value.last_update_time, START)
    return [*map(comparable, value.sessions)] if hasattr(value, "sessions") else value


async def test_random_operations_answer_as_the_sqlite_service_does(client):
    rng, theirs = random.Random(2), SqliteSessionService(":memory:")
    processes, held, outcomes = [LorelogSessionService(client), LorelogSessionService(client.aio)], [], set()

    async def both(method, sessions=(None, None), **arguments):
        results = []
        for service, session in zip((rng.choice(processes), theirs), sessions, strict=True):
            try:
                results.append(await getattr(service, method)(*filter(None, [session]), **copy.deepcopy(arguments)))
            except (AlreadyExistsError, SessionNotFoundError, StaleSessionError) as error:
                results.append(type(error))
        assert comparable(results[0]) == comparable(results[1]), (method, arguments)
        assert comparable(sessions[0]) == comparable(sessions[1])
        outcomes.add(results[0] if isinstance(results[0], type) else None)
        if isinstance(results[0], Session):
            held.append(results)

    for n in range(200):
        owner = {"app_name": rng.choice(["shop", "user"]), "user_id": rng.choice(["ana", "bob"])}
        name, roll = owner | {"session_id": rng.choice(["s", "t"])}, rng.random()
        if roll < 0.12 or not held:
            await both("create_session", **name, state=random_state(rng))
            # The SQLite service cannot tell a session that was created again from the one that was deleted.
            held[:-1] = [pair for pair in held[:-1] if comparable(pair[0])[:3] != comparable(held[-1][0])[:3]]
        elif roll < 0.6:
            events = [random_event(rng, START + n + part / 4) for part in range(rng.randint(1, 3))]
            await both("append_events", rng.choice(held[-5:]), events=events)
        elif roll < 0.85:
            recent, since = rng.choice([None, 0, 1, 3]), rng.choice([None, START + n / 2])
            await both("get_session", **name, config=GetSessionConfig(num_recent_events=recent, after_timestamp=since))
        elif roll < 0.92:
            await both("list_sessions", **rng.choice([owner, {"app_name": "shop"}]))
        else:
            await (both("get_user_state", **owner) if roll < 0.96 else both("delete_session", **name))
    await theirs.close()
    assert outcomes == {None, AlreadyExistsError, SessionNotFoundError, StaleSessionError}


async def test_appends_through_one_object_queue_and_another_object_goes_stale(client):
    service = LorelogSessionService(client)
    session = await service.create_session(**ANA, session_id="s")
    through_json = Session.model_validate_json(session.model_dump_json())
    await asyncio.gather(*(service.append_event(session, saying(str(n))) for n in range(5)))
    assert (await service.get_session(**ANA, session_id="s")).events == session.events
    with pytest.raises(StaleSessionError):
        await service.append_event(through_json, saying("late", state={"user:x": 1}))
    await service.append_event(Session.model_validate_json(session.model_dump_json()), saying("5"))
    assert said(client, "adk/shop/ana/s") == [("user", n) for n in "012345"]
    assert await service.get_user_state(**ANA) == {}


async def test_a_message_that_another_program_appended_or_rolled_back_leaves_each_event_its_own_content(client):
    service = LorelogSessionService(client)
    session = await service.create_session(**ANA, session_id="s")
    await service.append_events(session, [saying("a"), saying("b"), Event(author="agent")])
    native = client.get_session("adk/shop/ana/s")
    native.append({"role": "user", "content": "from elsewhere"})
    assert (await service.get_session(**ANA, session_id="s")).events == session.events
    native.rollback(native.events(kinds="message")[0].seq)
    native.append({"role": "user", "content": "from elsewhere"})
    loaded = await service.get_session(**ANA, session_id="s")
    assert loaded.events == session.events
    await service.append_event(loaded, saying("c"))


async def test_a_batch_that_is_refused_leaves_no_trace(client):
    service = LorelogSessionService(client)
    session = await service.create_session(**ANA, session_id="s")
    with pytest.raises(lorelog.LimitError):
        await service.append_events(session, [saying("a", state={"k": 1, "temp:t": 1}), saying("x" * (17 << 20))])
    assert session == await service.get_session(**ANA, session_id="s") and not session.state


async def test_temp_state_is_never_stored_and_user_state_goes_with_the_user(client):
    service = LorelogSessionService(client)
    session = await service.create_session(**ANA, session_id="s", state={"temp:a": "fleeting", "app:v": 1})
    await service.append_event(session, saying("hi", state={"temp:b": "fleeting", "user:seat": "aisle"}))
    assert session.state == {"temp:b": "fleeting", "user:seat": "aisle", "app:v": 1}
    assert "fleeting" not in repr(client.get_session("adk/shop/ana/s").events())
    client.forget(user="ana")
    assert (await service.create_session(**ANA, session_id="s")).state == {"app:v": 1}
    with pytest.raises(StaleSessionError):
        await service.append_event(session, saying("from before"))


async def test_any_id_is_listed_as_it_was_given(client):
    service, ids = (
        LorelogSessionService(client),
        [id for id in AWKWARD_IDS if id.strip() == id and id not in ("", "\ud800")],
    )
    for id in ids:
        await service.create_session(app_name="a/b~", user_id="u" * 300, session_id=id)
    listed = (await service.list_sessions(app_name="a/b~")).sessions
    assert [(session.user_id, session.id) for session in listed] == [("u" * 300, id) for id in ids]


async def found(memory, query="Where do I live?", **whose):
    return (await memory.search_memory(**ANA | whose, query=query)).memories


@pytest.mark.parametrize("in_lorelog", [True, False])
async def test_a_session_added_twice_gives_one_memory_for_that_user_and_app(client, in_lorelog):
    service, memory = (
        LorelogSessionService(client) if in_lorelog else InMemorySessionService(),
        LorelogMemoryService(client),
    )
    session = await service.create_session(**ANA)
    for event in (saying("I live in Graz."), saying("I work at Acme.", author="planner")):
        await service.append_event(session, event)
        await memory.add_session_to_memory(session)
    (entry,), (stored,) = await found(memory), client.memories(user="ana")
    assert "Graz" in entry.content.parts[0].text and stored.mentions == 1 and len(client.sessions()) == 1
    assert await found(memory, user_id="bob") == await found(memory, app_name="bank") == []
    assert await found(LorelogMemoryService(client, across_apps=True), app_name="bank")
    await LorelogSessionService(client).delete_session(**ANA, session_id=session.id)
    assert (remembered(client), client.sessions()) == ("", [])


async def test_a_rewind_keeps_the_events_and_withdraws_their_memories(client):
    service, memory = LorelogSessionService(client), LorelogMemoryService(client)
    session = await service.create_session(**ANA, session_id="s")
    for invocation, text in (("1", "I live in Graz."), ("2", "I am allergic to peanuts.")):
        await service.append_event(session, saying(text, invocation_id=invocation))
    await memory.add_session_to_memory(session)
    assert "peanuts" in remembered(client)
    await service.append_event(session, Event(author="user", actions=EventActions(rewind_before_invocation_id="2")))
    await service.append_event(session, saying("Thanks."))
    await memory.add_session_to_memory(session)
    assert "Graz" in remembered(client) and "peanuts" not in remembered(client)
    assert (await service.get_session(**ANA, session_id="s")).events == session.events


async def test_a_memory_added_directly_is_deleted_only_by_its_user_and_app_without_listing(client, monkeypatch):
    memory = LorelogMemoryService(client)
    entry = MemoryEntry(id="1", content=types.Content(parts=[types.Part(text="I live in Graz.")]))
    await memory.add_memory(**ANA, memories=[entry])
    (entry,) = await found(memory)
    assert await found(memory, app_name="bank") == []
    for wrong in ({"user_id": "bob"}, {"app_name": "bank"}, {"memory_id": "unknown"}):
        await memory.delete_memory(**{**ANA, "memory_id": entry.id, **wrong})
    assert "Graz" in remembered(client)
    with monkeypatch.context() as patch:
        patch.setattr(lorelog.aio.Client, "memories", None)
        await memory.delete_memory(**ANA, memory_id=entry.id)
    assert remembered(client) == ""
