"""Loading messages, which come in pages and may come from the service's memory."""

import asyncio
import uuid
from contextlib import aclosing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lorelog
from lorelog import exactjson
from lorelog.sync.bridge import wait
from lorelog.v1 import session_pb2 as rpc
from lorelog_session.operations import loading
from lorelog_session.store.log import View
from support.conversations import said

ACTIONS = st.lists(
    st.tuples(
        st.sampled_from(["append", "append", "set", "load", "load", "begin", "page", "page", "rollback", "fork"]),
        st.integers(0, 150),
    ),
    min_size=15,
    max_size=60,
)


@pytest.fixture
def small_pages(monkeypatch):
    monkeypatch.setattr(loading, "_SENT_PAGE_BYTES", 200)
    monkeypatch.setattr(loading, "PAGE_BYTES", 200)
    monkeypatch.setattr(loading, "_KEPT_OF_ONE", 2000)


def pages_of(client, session):
    return client.rpc.stream(rpc.ReadMessagesRequest(session_id=session.id), rpc.ReadMessagesResponse)


async def test_a_rollback_during_a_load_does_not_change_it(tmp_path, small_pages):
    written = [said(f"{number} " + "x" * 100) for number in range(12)]
    async with lorelog.aio.connect(tmp_path) as client:
        session = await client.session("trip")
        await session.extend(written)
        async with aclosing(pages_of(client, session)) as pages:
            loaded = exactjson.loads((await anext(pages)).json)
            assert len(loaded) < len(written)
            await session.rollback(2)
            loaded += [message async for page in pages for message in exactjson.loads(page.json)]
        assert loaded == written
        assert await session.messages() == written[:1]


def test_any_load_gives_the_messages_as_they_stood_when_it_began(tmp_path, small_pages):
    async def play(actions):
        async with lorelog.aio.connect(tmp_path) as client:
            session, visible, begun = await client.session(uuid.uuid4().hex), {}, []
            for step, (action, number) in enumerate(actions):
                messages = [*visible.values()]
                if action == "append":
                    message = said(f"{step} " + "x" * number)
                    visible[await session.append(message)] = message
                elif action == "set":
                    await session.set("slot", number)
                elif action == "load":
                    assert await session.messages() == messages
                    assert await session.messages(last=2) == messages[-2:]
                elif action == "begin" and messages:
                    pages = pages_of(client, session)
                    begun.append((pages, exactjson.loads((await anext(pages)).json), messages))
                elif action == "page" and begun:
                    pages, loaded, _ = begun[number % len(begun)]
                    if page := await anext(pages, None):
                        loaded += exactjson.loads(page.json)
                elif action == "rollback":
                    to = max(1, await session.head() - number % 4)
                    await session.rollback(to)
                    visible = {seq: message for seq, message in visible.items() if seq <= to}
                elif action == "fork":
                    session = await session.fork()
            for pages, loaded, messages in begun:
                assert loaded + [each async for page in pages for each in exactjson.loads(page.json)] == messages

    @settings(max_examples=150)
    @given(ACTIONS)
    def check(actions):
        asyncio.run(play(actions))

    with lorelog.connect(tmp_path):  # keeps the folder open
        check()


def test_a_session_that_is_loaded_often_has_only_its_new_messages_read(session, monkeypatch):
    written, read, rows = [said(f"{number} " + "x" * 100_000) for number in range(12)], [], View.rows

    def counted(view, columns, *more):
        for row in rows(view, columns, *more):
            read.extend(row[:1] if columns == "seq, json" else ())
            yield row

    monkeypatch.setattr(View, "rows", counted)
    session.extend(written)
    assert session.messages() == session.messages() == written
    assert len(read) == 2 * len(written)
    read.clear()
    seq = session.append(said("one more"))
    assert session.messages() == session.messages() == [*written, said("one more")]
    assert read == [seq]


def test_a_new_session_has_none_of_the_messages_of_an_erased_one_of_its_name(client, session):
    session.append(said("secret"))
    assert session.messages() == session.messages() == [said("secret")]
    wait(client.aio.rpc.call(rpc.EraseSessionRequest(session_id="trip"), rpc.EraseSessionResponse))
    successor = client.session("trip")
    successor.append(said("new"))
    assert successor.messages() == [said("new")]
