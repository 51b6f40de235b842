"""What is kept from one build to the next saves work, is bounded, and never outlasts its events."""

import gc
import weakref
from contextlib import closing, suppress

import pytest

from lorelog import exactjson
from lorelog.v1 import events_pb2 as pb
from lorelog.v1.context_pb2 import BuildContextRequest
from lorelog_session import context
from lorelog_session.cache import Cache
from lorelog_session.context import building
from lorelog_session.context.recorded import Recorded
from lorelog_session.context.rendering import Renderer
from lorelog_session.kinds import kind_of
from lorelog_session.settings import SessionSettings
from lorelog_session.store.store import Store
from support.bare_session import BareSession
from support.conversations import PROMPT_TOOLS, assistant, calling, filler, result, user
from support.provider_rules import FORMATS


def queries_of_a_turn(session, format):
    for message in (assistant("Done."), user("And the next?"), calling("c1"), result("c1", "3")):
        session.append(message)
    queries = []
    session.store.db.set_trace_callback(queries.append)
    session.context(format=format, tools=PROMPT_TOOLS)
    session.store.db.set_trace_callback(None)
    return len(queries)


@pytest.mark.parametrize("format", FORMATS)
def test_a_build_reads_only_what_is_new(format):
    session = BareSession([user("Hello")])
    queries = [queries_of_a_turn(session, format) for _ in range(30)]
    assert queries[-1] <= queries[4]


@pytest.mark.parametrize("format", FORMATS)
def test_an_eviction_does_not_render_what_it_leaves_out(format, monkeypatch):
    session, rendered, render = BareSession(filler(400)), [], Renderer.block
    monkeypatch.setattr(Renderer, "block", lambda *given: rendered.append(1) or render(*given))
    context = session.context(6000, format)
    assert context.boundary == "eviction" and len(rendered) < 1.2 * len(context.messages)


def test_what_a_failed_transaction_wrote_is_not_shown(tmp_path):
    def turn(text):
        log = store.find("tenant", "chat")

        def add(event):
            event.seq = log.head + 1
            store.add(log, event, kind_of(event), 0)

        add(pb.Event(message=pb.Message(), json=exactjson.dumps(user(text))))
        for _ in range(2):  # the second reads back what the first recorded
            response, events = context.build(log, BuildContextRequest(budget=1000), 0)
            for event in events:
                add(event)
        return log, exactjson.loads(response.request_json)["messages"]

    with closing(Store(tmp_path / "sessions.db", SessionSettings(), durable=False)) as store:
        with store.transaction():
            store.create("tenant", "chat", "one", pb.Event(seq=1, created=pb.Created()), 0)
        with suppress(OSError), store.transaction():
            _still_referred_to, _ = turn("lost")
            raise OSError
        with store.transaction():
            assert turn("kept")[1] == [user("kept")]


class Owner:
    """Stands for a session's log."""


def test_the_least_recently_used_context_makes_room():
    cache, owners = Cache(26_000), [Owner() for _ in range(4)]
    for owner in (owners[0], owners[1], owners[0], owners[2]):
        cache.keep(owner, "tag", Recorded(), 10_000)
    cache.keep(owners[3], "tag", Recorded(), 30_000)
    assert [bool(cache.take(owner, "tag")) for owner in owners] == [True, False, True, False]


def test_a_context_goes_with_its_session():
    cache, owner, kept = Cache(25_000), Owner(), Recorded()
    cache.keep(owner, "tag", kept, 20_000)
    alive = weakref.ref(kept)
    del owner, kept
    gc.collect()
    assert alive() is None
    owners = [Owner(), Owner()]
    for owner in owners:
        cache.keep(owner, "tag", Recorded(), 10_000)
    assert all(cache.take(owner, "tag") for owner in owners)


def is_cached(text):
    kept = [context for contexts in building._cache._kept.values() for context, _ in contexts.values()]
    return any(text in repr(vars(context)) for context in kept)


def test_recalled_text_is_never_kept_and_an_erased_session_goes_at_once(client):
    client.remember("I live in Ouagadougou.", user="ana")
    session = client.session("chat", user="ana", remember=False)
    session.append(user("Where do I live? I ask for the Quillfeather form."))
    for _ in range(2):
        assert "Ouagadougou" in str(session.context(recall=200, recall_timeout=120).request)
    assert is_cached("Quillfeather") and not is_cached("Ouagadougou")
    client.forget(session="chat")
    assert not is_cached("Quillfeather")
