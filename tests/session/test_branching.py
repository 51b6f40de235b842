import uuid
from dataclasses import dataclass, field

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

import lorelog
from support.conversations import said


@dataclass
class Model:
    """What a session should show, as a plain list of what is visible after each event."""

    session: lorelog.Session
    history: list = field(default_factory=lambda: [[]])

    @property
    def visible(self):
        return self.history[-1]

    def add(self, seq, visible):
        assert seq == len(self.history) + 1
        self.history.append(visible)

    def check(self, at=None):
        visible = self.history[(at or 0) - 1]
        assert self.session.messages(at=at) == [value for _, kind, _, value in visible if kind == "message"]
        assert self.session.state(at=at) == {name: value for _, kind, name, value in visible if kind == "state"}


def test_append_rollback_and_fork_match_a_model(client):
    picks, names = st.integers(0, 1000), st.sampled_from("ab")

    class Family(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.models = [Model(client.session(uuid.uuid4().hex))]
            self.last = self.models[0]

        def pick(self, n):
            self.last = self.models[n % len(self.models)]
            return self.last

        @rule(n=picks)
        def append(self, n):
            model, message = self.pick(n), said(uuid.uuid4())
            seq = model.session.append(message)
            model.add(seq, [*model.visible, (seq, "message", None, message)])

        @rule(n=picks, name=names, value=picks)
        def set(self, n, name, value):
            seq = self.pick(n).session.set(name, value)
            self.last.add(seq, [*self.last.visible, (seq, "state", name, value)])

        @rule(n=picks, name=names)
        def checkpoint(self, n, name):
            seq = self.pick(n).session.checkpoint(name)
            self.last.add(seq, [*self.last.visible, (seq, "checkpoint", name, None)])

        @rule(n=picks, name=names)
        def roll_back_to_checkpoint(self, n, name):
            model = self.pick(n)
            if seqs := [seq for seq, kind, called, _ in model.visible if (kind, called) == ("checkpoint", name)]:
                model.add(model.session.rollback(name), [each for each in model.visible if each[0] <= seqs[-1]])
            else:
                with pytest.raises(lorelog.NotFoundError):
                    model.session.rollback(name)

        @rule(n=picks, to=picks)
        def roll_back_to_seq(self, n, to):
            model = self.pick(n)
            to %= len(model.history) + 1
            model.add(model.session.rollback(to), [each for each in model.visible if each[0] <= to])

        @rule(n=picks, at=picks)
        def fork(self, n, at):
            model = self.pick(n)
            at = at % len(model.history) + 1
            self.last = Model(model.session.fork(at), [*model.history[:at], model.history[at - 1]])
            self.models.append(self.last)

        @rule(n=picks, at=picks)
        def look_back(self, n, at):
            self.pick(n).check(at % len(self.last.history) + 1)

        @invariant()
        def shows_what_the_model_does(self):
            self.last.check()

        def teardown(self):
            for model in self.models:
                model.check()
                assert [event.seq for event in model.session.events()] == list(range(1, len(model.history) + 1))

    run_state_machine_as_test(Family, settings=settings(max_examples=8, stateful_step_count=40))


def test_a_rollback_stays_in_the_audit_trail(session):
    session.checkpoint("start")
    session.append(said("undone"))
    session.rollback("start")
    assert [event.kind for event in session.events()] == ["created", "checkpoint", "message", "rollback"]
    assert [event.kind for event in session.events(visible_only=True)] == ["created", "checkpoint", "rollback"]
    with pytest.raises(lorelog.InvalidInputError, match="head"):
        session.rollback(99)


def test_a_fork_is_named_after_its_root(client, session):
    session.append(said("shared"), id="m")
    fork = session.fork(name="cheap")
    nested = fork.fork(name="cheaper")
    assert (fork.id, nested.id, nested.info().parent_id, nested.user) == ("trip~cheap", "trip~cheaper", fork.id, "ana")
    assert client.session("trip~cheaper").messages() == [said("shared")]
    assert nested.append(said("shared"), id="m") == 2
    with pytest.raises(lorelog.ConflictError, match="exists"):
        session.fork(name="cheap")
    with pytest.raises(lorelog.InvalidInputError, match="head"):
        session.fork(at=99)
