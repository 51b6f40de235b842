import pytest

import lorelog
from lorelog.sync.bridge import wait
from lorelog.v1 import events_pb2 as pb
from lorelog.v1 import session_pb2 as rpc
from support.conversations import said
from support.deployments import eventually

HOUR = 3600


def hand_offs(session):
    return [event.raw.hand_off for event in session.events(kinds="hand_off")]


def ranges(session):
    return [(each.range.first, each.range.last) for each in hand_offs(session)]


def answer(client, session, outcome=pb.COMPACTION_OUTCOME_DONE):
    """Does the compactor's last step for every hand-off."""
    for each in hand_offs(session):
        event = pb.Event(compacted=pb.Compacted(range=each.range, outcome=outcome, error="it broke"))
        wait(client.aio.rpc.call(rpc.AppendRequest(session_id=session.id, events=[event]), rpc.AppendResponse))


def test_a_sealed_session_can_be_read_and_forked_but_not_written(session):
    session.append(said("a"))
    session.complete()
    session.complete()
    for write in (lambda: session.append(said("b")), lambda: session.set("a", 1), lambda: session.run().__enter__()):
        with pytest.raises(lorelog.SessionSealedError):
            write()
    fork = session.fork()
    fork.append(said("b"))
    assert (session.messages(), fork.messages()) == ([said("a")], [said("a"), said("b")])
    assert len(session.events(kinds="sealed")) == 1


def test_the_deadline_seals_and_hands_off(client, session, deployment):
    lasting = client.session("lasting", lifetime=None)
    deployment.advance(5 * HOUR - 60)
    session.append(said("a"))
    deployment.clock.advance(61)
    with pytest.raises(lorelog.SessionSealedError):
        session.append(said("b"))
    deployment.advance(0)
    assert session.events(kinds="sealed")[0].details == {"expired": True}
    assert ranges(session) == [(1, 2)]
    lasting.append(said("a"))
    session.fork().append(said("a fork has a fresh lifetime"))


def test_a_live_run_gets_a_bounded_grace(client, deployment):
    session = client.session("s", lifetime=HOUR)
    with session.run(lease=10 * HOUR) as run:
        deployment.advance(HOUR + 300)
        run.append(said("just in time", "assistant"))
        with pytest.raises(lorelog.SessionSealedError):
            session.run("another").__enter__()
        deployment.advance(301)
        with pytest.raises(lorelog.SessionSealedError):
            run.append(said("too late", "assistant"))
    assert session.info().runs == {}


def test_idleness_hands_off_only_what_is_new(session, deployment):
    first = session.append(said("a"))
    deployment.advance(500)
    assert ranges(session) == []
    deployment.advance(101)
    deployment.advance(601)
    assert ranges(session) == [(1, first)]
    second = session.append(said("b"))
    deployment.advance(601)
    assert ranges(session) == [(1, first), (first + 1, second)]


def test_ranges_are_bounded_and_never_overlap(session):
    last = session.extend(said(n) for n in range(2100))
    session.hand_off()
    session.complete()
    assert ranges(session) == [(1, 1000), (1001, 2000), (2001, last)]


def test_only_the_session_that_wrote_an_event_hands_it_off_or_retracts_it(session):
    kept = session.append(said("kept"))
    undone = session.append(said("undone"))
    fork = session.fork()
    own = fork.append(said("the fork's"))
    for each in (session, fork):
        each.hand_off()
        each.rollback(kept)
    assert [*hand_offs(session)[1].retracted] == [pb.Range(first=undone, last=undone)]
    assert ranges(fork)[0] == (undone + 1, own)
    assert [*hand_offs(fork)[1].retracted] == [pb.Range(first=undone + 1, last=own)]


def test_waiting_ends_with_the_compactors_answer(client, session):
    session.append(said("a"))
    with pytest.raises(lorelog.UnavailableError, match="not ready"):
        session.complete(wait=True, timeout=0.2)
    answer(client, session, pb.COMPACTION_OUTCOME_FAILED)
    with pytest.raises(lorelog.CompactionFailedError, match="it broke"):
        session.complete(wait=True)
    answer(client, session)
    answer(client, session)
    session.complete(wait=True)
    assert len(session.events(kinds="compacted")) == 2


def test_nothing_is_deleted_by_default(client, session, deployment):
    session.append(said("a"))
    session.complete()
    answer(client, session)
    deployment.advance(6 * HOUR)
    assert session.messages() == [said("a")]


def test_retention_waits_for_the_compactor_and_spares_what_forks_need(deploy):
    with deploy(retention=HOUR) as deployment, lorelog.connect(deployment.target) as client:
        done, waiting, dead, parent = sessions = [
            client.session(name, lifetime=None) for name in ("done", "waiting", "dead", "parent")
        ]
        for session in sessions:
            session.append(said(session.id))
            session.complete()
        fork = parent.fork(name="fork")
        answer(client, done)
        answer(client, parent)
        answer(client, dead, pb.COMPACTION_OUTCOME_FAILED)
        deployment.advance(HOUR - 60)
        assert len(client.sessions()) == 5
        deployment.advance(61)
        eventually(lambda: {each.id for each in client.sessions()} == {"waiting", "dead", "parent", fork.id})
        assert fork.messages() == [said("parent")]
        fork.complete()
        deployment.advance(HOUR + 1)
        eventually(lambda: {each.id for each in client.sessions()} == {waiting.id, "dead"})


def test_an_erased_id_can_be_used_again_and_old_handles_do_not_reach_it(client, session):
    def erase(**options):
        return wait(
            client.aio.rpc.call(rpc.EraseSessionRequest(session_id="trip", **options), rpc.EraseSessionResponse)
        )

    session.append(said("old"), id="m")
    session.fork(name="f")
    with pytest.raises(lorelog.ConflictError, match="forks"):
        erase()
    assert [each.id for each in erase(forks=True).sessions] == ["trip", "trip~f"]
    assert not erase().sessions
    again = client.session("trip", user="bob")
    assert again.append(said("new"), id="m") == 2
    with pytest.raises(lorelog.NotFoundError, match="deleted"):
        session.append(said("late"))
    assert again.messages() == [said("new")]
