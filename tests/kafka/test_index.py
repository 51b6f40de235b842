"""An index ends in the owner's state, whatever compaction has removed by the time that it reads."""

import itertools
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lorelog.errors import SetupError
from lorelog.v1 import events_pb2 as pb
from lorelog.v1 import session_pb2 as rpc
from lorelog.v1.context_events_pb2 import ContextNote
from lorelog_common.caller import Caller
from lorelog_common.topics.kafka.wire import Stored
from lorelog_session.kafka import records
from lorelog_session.kafka.index import Index
from lorelog_session.leases import Leases
from lorelog_session.operations import creating, ending
from lorelog_session.settings import SessionSettings
from lorelog_session.transaction import Transaction

SETTINGS, CALLER = SessionSettings(), Caller()


class Owner:
    """Commits as a shard does, and keeps the batches that its journal would send."""

    def __init__(self, path):
        self.index, self.batches, self.offset = Index(path, SETTINGS), [], 0
        self._now = itertools.count(1000, 1000)

    def commit(self, operation):
        with self.index.store.transaction() as changes:
            operation(Transaction(self.index.store, Leases(0), SETTINGS, next(self._now), self.offset))
            self.send([records.event(log, event, self.offset) for log, event in changes.added])
        self.send([records.tombstone(name) for name in changes.removed])

    def send(self, batch):
        self.batches.append([Stored(self.offset + n, *record) for n, record in enumerate(batch)])
        self.offset += len(batch)

    def act(self, action, pick):
        logs = self.index.store.select("SELECT tenant, id FROM sessions")
        if action == "open" or not logs:
            return self.commit(
                lambda tx: creating.open_session(rpc.OpenSessionRequest(session_id=f"s{pick % 2}"), CALLER, tx)
            )
        log = logs[pick % len(logs)]
        note = ContextNote(memory_ids=[f"m{pick % 2}"], layout={})
        fork = rpc.ForkSessionRequest(
            session_id=log.id, name=str(self.offset), at=0 if pick % 2 else pick % log.head + 1
        )
        operations = {
            "say": lambda tx: tx.extend(log, [pb.Event(json=b"{}", message=pb.Message()) for _ in range(2)]),
            "note": lambda tx: tx.add(log, pb.Event(json=b'"recalled"', note=note), "note"),
            "fork": lambda tx: creating.fork(fork, CALLER, tx),
            "redact": lambda tx: ending.redact(rpc.RedactMemoriesRequest(memory_ids=[f"m{pick % 2}"]), CALLER, tx),
            "erase": lambda tx: ending.erase(rpc.EraseSessionRequest(session_id=log.id, forks=True), CALLER, tx),
        }
        return self.commit(operations[action])


def fold(index, batches):
    with index.store.transaction():
        for batch in batches:
            index.fold(batch)


def state(index):
    return {
        log.id: (log.incarnation, [*log.events()], log.status, {tag: [*log.tagged(tag)] for tag in log.tags("")})
        for log in index.store.select("SELECT tenant, id FROM sessions")
    }


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(
        st.tuples(st.sampled_from(["open", "say", "note", "note", "fork", "redact", "erase"]), st.integers(0, 7)),
        min_size=8,
        max_size=25,
    ),
    st.randoms(use_true_random=False),
)
def test_any_part_of_what_was_erased_may_be_missing(actions, random):
    with tempfile.TemporaryDirectory() as folder:
        owner = Owner(Path(folder, "owner.db"))
        for action in actions:
            owner.act(*action)
        erased = {record.key for batch in owner.batches for record in batch if record.value is None}
        kept = random.choice([0.0, 0.5, 1.0])
        compacted = [[r for r in batch if r.key not in erased or random.random() < kept] for batch in owner.batches]
        with closing(owner.index), closing(Index(Path(folder, "standby.db"), SETTINGS)) as standby:
            fold(standby, compacted)
            assert state(standby) == state(owner.index)
            assert {records.tombstone(name)[0] for name in standby.doomed(10_000)} <= erased


@pytest.fixture
def owner(tmp_path):
    made = Owner(tmp_path / "owner.db")
    made.act("open", 0)
    with closing(made.index):
        yield made


@pytest.fixture
def standby(tmp_path):
    with closing(Index(tmp_path / "standby.db", SETTINGS)) as index:
        yield index


def test_a_stray_call_is_ignored_whole_and_marked_for_a_tombstone(owner, standby):
    log = owner.index.store.find("default", "s0")
    stray = [records.event(log, pb.Event(seq=seq, json=b"{}", message=pb.Message()), 0) for seq in (2, 3, 4)]
    owner.act("say", 0)
    owner.send(stray)
    fold(standby, owner.batches)
    assert state(standby) == state(owner.index)
    assert standby.doomed(10) == [(log.incarnation, seq, 0) for seq in (2, 3, 4)]


def test_an_erasure_whose_tombstones_were_never_written_is_left_for_the_next_owner(owner, standby):
    owner.act("say", 0)
    owner.act("erase", 0)
    *before, tombstones = owner.batches
    fold(standby, before)
    assert sorted(records.tombstone(name)[0] for name in standby.doomed(10)) == sorted(r.key for r in tombstones)
    fold(standby, [tombstones])
    assert standby.doomed(10) == []


def test_a_newer_format_is_refused(standby):
    with pytest.raises(SetupError, match="upgrade"):
        fold(standby, [[Stored(0, b"event/a/1/0", b"", [("lorelog-version", b"2")])]])


def test_a_damaged_index_starts_empty(tmp_path):
    (tmp_path / "0.db").write_bytes(b"not a database" * 1000)
    with closing(Index(tmp_path / "0.db", SETTINGS)) as index:
        assert index.identity is None
