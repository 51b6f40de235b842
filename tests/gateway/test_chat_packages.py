"""The real `ai` and `@ag-ui/client` packages read the gateway's streams."""

import itertools
import json
import subprocess
from pathlib import Path

import pytest

from lorelog.errors import RunCancelledError, UnavailableError
from support.browser import npm_folder
from support.conversations import user
from support.deployments import eventually
from support.live import calling, ok
from support.tokens import bearer

PACKAGES = ("ai@7.1.21", "@ag-ui/client@1.0.5", "zod@4.6.7")


@pytest.fixture(scope="module")
def node():
    command = ["node", Path(__file__).with_name("reader.mjs")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=npm_folder(*PACKAGES), encoding="utf-8", **pipes) as process:
        yield process


class Reader:
    _numbers = itertools.count()

    def __init__(self, node, *arguments):
        self._node, self._number = node, next(self._numbers)
        self.do("new", *arguments)

    def do(self, *command):
        print(json.dumps([self._number, *command]), file=self._node.stdin, flush=True)
        shown = json.loads(self._node.stdout.readline())
        assert not shown["warnings"]
        return shown

    def shows(self, **wanted):
        seen = {}
        try:
            eventually(lambda: seen.update(self.do("look")) or wanted.items() <= seen.items(), every=0.005)
        except AssertionError:
            assert {name: seen.get(name) for name in wanted} == wanted, seen
            raise
        return seen

    def ends_with(self, **wanted):
        return self.shows(**{"busy": 0, "error": None, **wanted})


@pytest.fixture(params=["ai-sdk", "ag-ui"])
def protocol(request):
    return request.param


@pytest.fixture
def reader(node, protocol, host, ana):
    return lambda: Reader(node, protocol, host.http_url, bearer(ana))


def ask(page, session, text):
    page.do("send", text)
    eventually(lambda: user(text) in session.messages())


def late(reader):
    page = reader()
    page.do("load")
    page.do("resume")
    return page


def test_a_reply_shows_once_under_one_id_wherever_the_connection_breaks(reader, session):
    page, before = reader(), []
    for question in ("first", "second"):
        ask(page, session, question)
        before.append(f"user: {question}")
        with session.run() as run, run.stream() as reply:
            for piece in ("ab", "cd", "ef"):
                reply.write(piece)
                ids = page.shows(texts=[*before, f"assistant: {reply.text}"], runId=run.id)["ids"]
                page.do("drop")
                page.shows(busy=0)
                page.do("resume")
                other = late(reader)
                other.shows(texts=[*before, f"assistant: {reply.text}"], ids=ids)
            reply.write("!")
            page.shows(texts=[*before, "assistant: abcdef!"])
        before.append("assistant: abcdef!")
        for each in (page, other, late(reader)):
            each.ends_with(texts=before, ids=ids)
    assert len(session.messages()) == 4


def test_reasoning_state_and_tool_calls_with_a_reused_id_come_through(reader, agent, session, protocol):
    ask(page := reader(), session, "go")
    with session.run() as run:
        run.set("a/b~", 1)
        run.set("gone", 1)
        run.unset("gone")
        run.unset("never there")
        for name in ("look", "book"):
            run.append({**calling(name, text=f"I {name}."), "reasoning_content": f"why {name}"})
            agent.session("chat").append({"role": "assistant", "content": "a sub-agent's aside"}, author="helper")
            run.tool_result(run.pending_calls()[0], f"{name}ed")
        run.append({"role": "assistant", "content": [{"type": "text", "text": "Done."}]})
    for each in (page, late(reader)):
        seen = each.ends_with(
            texts=["user: go", "assistant: I look.", "assistant: I book.", "assistant: Done."],
            thoughts=["why look", "why book"],
            tools=[["look", {"order": 7}, "looked"], ["book", {"order": 7}, "booked"]],
        )
        assert protocol == "ai-sdk" or seen["state"] == {"a/b~": 1}


@pytest.mark.parametrize("approved", [True, False])
def test_an_approval_stops_the_stream_and_its_answer_continues_it(reader, session, protocol, approved):
    ask(page := reader(), session, "refund")
    with session.run() as run:
        run.append(calling("refund", text="Shall I?"))
        [call] = run.pending_calls()
        with pytest.raises(UnavailableError, match="nobody answered"):
            run.approval(call, timeout=0.01)
        for each in (page, late(reader)):
            each.ends_with(asking=True, texts=["user: refund", "assistant: Shall I?"])
        page.do("approve", approved)
        assert run.approval(call, timeout=60) is approved
        run.tool_result(call, "outcome")
        run.append({"role": "assistant", "content": "So be it."})
        texts = ["user: refund", "assistant: Shall I?", "assistant: So be it."]
        (replayed := late(reader)).shows(texts=texts, asking=False)
    output = "outcome" if approved or protocol == "ag-ui" else None
    for each in (page, replayed, late(reader)):
        each.ends_with(texts=texts, asking=False, tools=[["refund", {"order": 7}, output]])


def test_a_cancel_keeps_the_partial_text_and_a_failure_is_an_error(reader, session, http, protocol):
    ask(page := reader(), session, "go")
    with session.run() as run, pytest.raises(RunCancelledError), run.stream() as reply:
        reply.write("part")
        run_id = page.shows(texts=["user: go", "assistant: part"])["runId"]
        ok(http.post("/v1/sessions/chat/cancel", json={"run_id": run_id}))
        eventually(lambda: run.cancelled)
        reply.write(" and more")
    seen = page.ends_with(texts=["user: go", "assistant: part"])
    assert protocol == "ai-sdk" or seen["outcome"] == "cancelled"

    ask(page, session, "again")
    with pytest.raises(KeyError), session.run():
        raise KeyError
    page.shows(busy=0, error="the agent's run failed")
