"""Whatever happens to a session, its context is one that the provider accepts, and extends the one before."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lorelog import formats
from lorelog.errors import ConflictError, LimitError
from lorelog.v1 import events_pb2 as pb
from lorelog_session.context import build
from support.bare_session import BareSession
from support.json_values import messages
from support.provider import Provider, Say
from support.provider_rules import FORMATS, check, extends

ACTIONS = (
    *["turn"] * 6,
    *["user", "user", "ask", "reply", "work", "late", "steer", "pin", "slot", "hide", "other", "wait", "remember"],
    *["forget", "rollback", "fork", "summarize", "budget", "prompt", "switch", "crash", "supersede"],
)
TOOLS = [{"name": "tool"}]


class World:
    """An agent loop, in pieces between which anything may happen."""

    def __init__(self, format, budget):
        self.session, self.provider = BareSession(), Provider()
        self.format, self.budget, self.system = format, budget, "Be brief."
        self.previous, self.memories, self.forgotten = {}, {}, set()
        self.in_flight, self.abandoned, self.outdated, self.count = [], [], [], 0

    def words(self, n):
        self.count += 1
        return f"w{self.count} " + "lorem \ud83d ipsum " * (n % 7) ** 2

    def ask(self, n):
        self.check_cache()
        shown = self.session.resume(format=self.format).memory_ids
        given = self.format, self.system, TOOLS, self.memories
        outdated = [memory_id for memory_id in shown if memory_id in self.outdated]
        try:
            context = self.session.context(self.budget, *given, outdated_memory_ids=outdated)
        except LimitError as error:
            required = int(error.metadata["required"])
            assert required > self.budget
            context = self.session.context(required, *given, outdated_memory_ids=outdated)
            assert context.tokens <= required
        else:
            assert context.tokens <= self.budget
        assert self.format == "anthropic" or set(context.memory_ids).isdisjoint(self.outdated)
        previous = self.previous.get(self.format)
        assert not previous or context.boundary or extends(context.request, previous)
        self.previous[self.format] = context.request
        self.check_content(context)
        calls = [("tool", {"n": at}) for at in range(n % 4)]
        self.provider.script.append(Say(self.words(n).replace("\ud83d", "") * (n % 5 > 0), calls, cut_off=n % 11 == 10))
        self.in_flight.append((self.provider.message(self.format, context.request), self.format, context.head))

    def check_cache(self):
        """Nothing is cached for a new view of the log, and it must come to the same."""
        log = self.session.log
        request = self.session.request(100_000, self.format, self.system, TOOLS, self.memories)
        assert build(log, request, self.session.now_us) == build(log.at(0), request, self.session.now_us)

    def check_content(self, context):
        log = self.session.log
        said = [
            event for event in log.events(kinds=["message"]) if event.json.startswith(b'{"role":"user","content":"w')
        ]
        for event in said:
            marker = json.loads(event.json)["content"].split()[0] + " "
            if log.hidden(event.seq):
                assert marker not in context.text
            elif event.message.pinned:
                assert marker in context.text
            else:
                assert marker in context.text or any(o.first <= event.seq <= o.last for o in context.dropped)
        records = {event.step.key: event for event in log.events(kinds=["step"])}
        started = sorted(event.seq for event in records.values() if event.step.phase == pb.STEP_PHASE_STARTED)
        assert [step.seq for step in self.session.resume().in_doubt] == started
        assert "secret" not in context.text
        assert not [text for text in self.forgotten if text in context.text]

    def reply(self, n):
        if self.in_flight:
            items, format, head = self.in_flight.pop(n % len(self.in_flight))
            for item in items:
                self.session.append(item, format=format, answers=head)

    def work(self, n):
        """Runs the pending calls, perhaps dying at some point in each."""
        for at, call in enumerate(self.session.resume().pending_calls):
            fate = (n >> 2 * at) % 8
            if fate != 7:
                self.session.start(call.key, freshness=pb.Freshness(fresh_for_us=n % 2))
            if fate < 6:
                self.session.finish(call.key, "out " * n, error="broke" * (fate == 4))
            if fate < 4:
                self.answer(call, n)
            else:
                self.abandoned.append(call)

    def answer(self, call, n):
        result = formats.tool_result(call.format, json.loads(call.json)["id"], "tool", "out " * n, is_error=n % 9 == 0)
        self.session.append(result, call_key=call.key * (n % 2), pinned=n == 13)

    def turn(self, n):
        self.ask(n)
        self.reply(-1)
        self.work(n)

    def late(self, n):
        if self.abandoned:
            self.answer(self.abandoned.pop(), n)

    def user(self, n):
        self.session.append({"role": "user", "content": self.words(n)})

    def pin(self, n):
        self.session.append({"role": "user", "content": self.words(n % 3)}, pinned=True)

    def steer(self, n):
        self.session.steer(self.words(n))

    def slot(self, n):
        self.session.set(f"slot{n % 3}", self.words(n), deleted=n % 5 == 0)

    def hide(self, n):
        self.session.set(f"slot{n % 3}", "secret", private=True)

    def other(self, n):
        call = {"id": "call_0", "type": "function", "function": {"name": "tool", "arguments": "{}"}}
        self.session.append({"role": "assistant", "content": self.words(n), "tool_calls": [call]}, author="scout")
        self.session.append({"role": "tool", "tool_call_id": "call_0", "content": "scouted"}, author="scout")

    def wait(self, n):
        self.session.wait(n * 100)

    def remember(self, n):
        self.count += 1
        self.memories[str(self.count)] = f"- Fact {self.count}."

    def forget(self, n):
        if self.memories and not self.session.log.forked_at:
            memory_id, text = self.memories.popitem()
            self.session.forget(memory_id)
            self.forgotten.add(text)

    def supersede(self, n):
        if self.memories:
            self.outdated.append(self.memories.popitem()[0])

    def rollback(self, n):
        self.session.rollback(max(1, self.session.log.head - n % 20))

    def fork(self, n):
        self.session = BareSession(parent=self.session, at=max(1, self.session.log.head - n % 20))
        self.previous, self.in_flight, self.abandoned = {}, [], []

    def summarize(self, n):
        try:
            self.session.summarize("In short.", max(1, self.session.log.head - n % 10))
        except ConflictError:
            assert any(self.session.log.tagged("rollback"))

    def crash(self, n):
        self.in_flight.clear()

    def prompt(self, n):
        self.system = f"Be brief, {n}."

    def switch(self, n):
        self.format = FORMATS[n % len(FORMATS)]

    def act(self, action, n):
        if action == "budget":
            self.budget = 1 + n * 8
        else:
            getattr(self, action)(n)


@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=40)
@given(
    budget=st.integers(1, 3000),
    actions=st.lists(st.tuples(st.sampled_from(ACTIONS), st.integers(0, 255)), min_size=15, max_size=50),
)
def test_the_provider_never_rejects_a_request(format, budget, actions):
    world = World(format, budget)
    for action, n in [*actions, ("ask", 0)]:
        world.act(action, n)


@settings(max_examples=120)
@given(st.lists(messages, max_size=8), st.sampled_from([300, 100_000]))
def test_malformed_messages_never_break_a_build(stored, budget):
    session = BareSession(stored)
    session.resume(with_latest_input=True)
    for format in FORMATS:
        try:
            context = session.context(budget, format)
        except LimitError:
            assert budget == 300
        else:
            assert context.messages
            if not any(formats.read(message).format == format for message in stored):
                check(format, context.request)
