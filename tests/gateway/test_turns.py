"""Which reply answers which message, when people and agents do not take neat turns."""

import json
from contextlib import ExitStack

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lorelog
from lorelog.v1 import events_pb2 as pb
from lorelog_app.gateway.chat import ai_sdk, turns
from support.conversations import user
from support.deployments import FakeClock, hosting
from support.live import calling, events, http_client, ok

RESUME = "/v1/ai/chat/chat/stream"


def asking(http, text, id=None):
    message = {"id": id or text, "role": "user", "parts": [{"type": "text", "text": text}]}
    return events(http, "/v1/ai/chat", "POST", json={"id": "chat", "messages": [message]})


def reply_in(stream):
    """The message's id, its text, and how it ended."""
    chunks = stream.rest()
    [start] = [chunk["messageId"] for chunk in chunks if chunk["type"] == "start"]
    return start, "".join(chunk.get("delta", "") for chunk in chunks), chunks[-1]["type"]


def say(run, text):
    run.append({"role": "assistant", "content": text})


def look(run):
    run.context(budget=2000, format="openai")


def test_a_message_sent_in_mid_reply_gets_its_own_reply_from_the_same_run(http, session):
    with asking(http, "one") as first, ExitStack() as running:
        run = running.enter_context(session.run())
        look(run)
        with asking(http, "two") as second:
            say(run, "to one")
            with events(http, RESUME) as resumed:
                look(run)
                say(run, "to two")
                assert reply_in(first) == reply_in(resumed) == ("reply-2", "to one", "finish")
            running.close()
            id, text, _ = reply_in(second)
    assert text == "to two"
    history = ok(http.get("/v1/ai/chat/chat/messages"))["messages"]
    assert [message["id"] for message in history] == ["one", "reply-2", "two", id]


def test_a_message_that_a_run_never_saw_waits_for_the_next_run(http, session):
    session.append(user("one"))
    with ExitStack() as running:
        run = running.enter_context(session.run())
        look(run)
        with asking(http, "two") as second:
            say(run, "to one")
            running.close()
            with session.run() as run:
                say(run, "to two")
            assert reply_in(second)[1:] == ("to two", "finish")


def test_two_messages_answered_together_share_the_reply(http, session):
    with asking(http, "one") as first, asking(http, "two") as second:
        with session.run() as run:
            say(run, "to both")
        assert reply_in(first) == reply_in(second) == ("reply-3", "to both", "finish")


def test_a_reply_goes_on_through_a_takeover(http, agent, session):
    with asking(http, "one") as stream, session.run() as crashed:
        say(crashed, "begun, ")
        with agent.session("chat").run(takeover=True) as run:
            say(run, "and ended")
        assert reply_in(stream) == ("reply-2", "begun, and ended", "finish")


def test_an_agent_without_runs_ends_its_reply_with_a_plain_message(http, session):
    with asking(http, "one") as stream:
        say(session, "done")
        assert reply_in(stream) == ("reply-2", "done", "finish")
    assert http.get(RESUME).status_code == 204


def test_a_repeated_request_replays_and_an_edit_is_refused(http, session):
    with asking(http, "one"), session.run() as run:
        say(run, "once")
    with asking(http, "one") as again:
        assert reply_in(again) == ("reply-2", "once", "finish")
    edited = {"id": "one", "role": "user", "parts": [{"type": "text", "text": "other"}]}
    assert http.post("/v1/ai/chat", json={"id": "chat", "messages": [edited]}).status_code == 409
    assert len(session.messages()) == 2


def test_an_image_is_stored_as_a_provider_takes_it(http, session):
    parts = [
        {"type": "file", "mediaType": "image/png", "url": "data:image/png;base64,AA"},
        {"type": "text", "text": "a"},
    ]
    ag_ui = [{"type": "image", "source": {"type": "data", "value": "AA", "mimeType": "image/png"}}, parts[1]]
    for path, body in {
        "/v1/ai/chat": {"id": "chat", "messages": [{"id": "1", "role": "user", "parts": parts}]},
        "/v1/ag-ui": {"threadId": "chat", "runId": "r", "messages": [{"id": "2", "role": "user", "content": ag_ui}]},
    }.items():
        with events(http, path, "POST", json=body):
            pass
    assert session.messages() == 2 * [user([{"type": "image_url", "image_url": {"url": parts[0]["url"]}}, parts[1]])]


def test_ag_ui_ends_with_the_stored_message_when_it_differs_from_its_deltas(http, session):
    session.append(user("one"))
    with events(http, "/v1/ag-ui", "POST", json={"threadId": "chat", "runId": "r"}) as stream:
        with session.run() as run, run.stream() as reply:
            reply.write("draft")
            reply.finish({"role": "assistant", "content": "final"})
        *_, messages, _, finished = stream.rest()
    assert [each["content"] for each in messages["messages"]] == ["one", "final"] and finished["type"] == "RUN_FINISHED"


def test_nobody_waits_for_ever_for_an_agent(tmp_path):
    with (
        hosting(tmp_path, ["session", "gateway"], clock := FakeClock(), reply_timeout=0.05) as host,
        http_client(host.http_url) as http,
    ):
        assert http.get(RESUME).status_code == 204
        with asking(http, "anybody?") as stream:
            assert "no agent answered" in stream.rest()[-1]["errorText"]
        clock.advance(1)
        assert http.get(RESUME).status_code == 204


def test_a_history_that_starts_in_the_middle_of_an_approval_is_whole(tmp_path):
    with (
        hosting(tmp_path, ["session", "gateway"], chat_history=5) as host,
        lorelog.connect(host.address) as client,
        http_client(host.http_url) as http,
    ):
        with (session := client.session("chat")).run() as run:
            run.append(calling("refund"))
            [call] = run.pending_calls()
            with pytest.raises(lorelog.UnavailableError):
                run.approval(call, timeout=0.01)
            say(run, "waiting")
            session.approve(call.key)
            run.tool_result(call, "done")
        [reply] = ok(http.get("/v1/ai/chat/chat/messages"))["messages"]
    assert [part["text"] for part in reply["parts"]] == ["waiting"]


def log_of(actions):
    """Events as the service would write them, and every word that the agent wrote."""
    log, run, stream, words = [], "", [], []

    def add(value=None, **fields):
        log.append(pb.Event(seq=len(log) + 2, json=b"" if value is None else json.dumps(value).encode(), **fields))

    def end_stream():
        if stream:
            add({"role": "assistant", "content": "".join(stream[1:])}, run_id=run, message={"stream_id": stream[0]})
            stream.clear()

    for number, action in enumerate([*actions, pb.RUN_PHASE_FINISHED]):
        word = f"<{number}>"
        if action == "ask":
            add(user("?"), message={})
        elif action == "start" and not run:
            add(run_id=(run := word), run={"phase": pb.RUN_PHASE_STARTED})
        elif action == "delta" and run:
            stream += [word] if stream else [word, word]
            add(word, run_id=run, delta={"stream_id": stream[0]})
            words.append(word)
        elif action == "say":
            add({"role": "assistant", "content": word}, run_id=run, message={})
            words.append(word)
        elif action == "finish":
            end_stream()
        elif isinstance(action, int) and run:
            end_stream()
            add(run_id=run, run={"phase": action})
            run = ""
    add(sealed={})
    return log, words


ENDINGS = [pb.RUN_PHASE_FINISHED, pb.RUN_PHASE_CANCELLED, pb.RUN_PHASE_LAPSED, pb.RUN_PHASE_FAILED]


@given(st.lists(st.sampled_from(["ask", "start", "start", "delta", "delta", "say", "finish", *ENDINGS]), max_size=30))
def test_in_any_history_each_word_is_in_one_reply_each_turn_ends_once_and_parts_open_before_their_deltas(actions):
    log, words = log_of(actions)
    reader, by_turn = turns.Turns("main"), {}
    for event in log:
        for turn, part in reader.read(event):
            by_turn.setdefault(turn, []).append(part)
    sent = []
    for turn, parts in by_turn.items():
        assert [part for part in parts if isinstance(part, turns.Ended | turns.Merged)] == parts[-1:]
        opened = set()
        for chunk in ai_sdk.Writer().write(turn, parts):
            if chunk["type"] == "text-start":
                opened.add(chunk["id"])
            elif chunk["type"] == "text-end":
                opened.remove(chunk["id"])
            elif chunk["type"] == "text-delta":
                assert chunk["id"] in opened
                sent.append(chunk["delta"])
        assert not opened
    assert sent == words
