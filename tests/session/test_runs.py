import asyncio
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

import lorelog
from lorelog.sync.bridge import wait
from lorelog.v1 import session_pb2 as rpc
from support.conversations import said
from support.deployments import eventually

CALL = SimpleNamespace(key="c1@2.0", id="c1", name="refund", arguments={"order": 7})


@pytest.fixture
def other(connect, session):
    """The same session, as another process has it."""
    return connect().session("trip")


def crashed_run(client, lease):
    """A run that nobody renews."""
    request = rpc.StartRunRequest(session_id="trip", run_id="crashed", lease_us=round(lease * 1e6))
    wait(client.aio.rpc.call(request, rpc.StartRunResponse))


def test_after_a_takeover_every_write_of_the_old_run_is_refused(session, other):
    with session.run() as stalled:
        stalled.append(said("call", "assistant"))
        with other.run(takeover=True) as fresh:
            head = fresh.append(said("carried on", "assistant"))
            for write in (
                lambda: stalled.append(said("late")),
                lambda: session.append(said("late")),
                lambda: session.set("plan", 1),
                lambda: session.rollback(1),
                lambda: session.complete(),
                lambda: stalled.step("pay", pytest.fail),
            ):
                with pytest.raises(lorelog.FencedError) as refusal:
                    write()
                assert refusal.value.metadata["head"] == str(head)
    assert [message["content"] for message in session.messages()] == ["call", "carried on"]
    session.append(said("outside a run, the object writes freely again"))


def test_a_second_run_waits_for_the_first(session, other):
    def second():
        with other.run() as run:
            run.append(said("second"))

    with ThreadPoolExecutor(1) as pool:
        with session.run() as first:
            with pytest.raises(lorelog.ConflictError, match=first.id):
                other.run(timeout=0.1).__enter__()
            waiting = pool.submit(second)
            first.append(said("first"))
        waiting.result(60)
    assert session.messages() == [said("first"), said("second")]


def test_a_crashed_runs_lease_lapses(client, session):
    crashed_run(client, lease=0.3)
    with session.run():
        assert [event.details["phase"] for event in session.events(kinds="run")] == ["started", "lapsed", "started"]


def test_the_client_renews_its_lease(client, session, other, deployment, monkeypatch):
    call, waits_us = client.aio.rpc.call, []

    def noting(request, *rest):
        if isinstance(request, rpc.RenewRunRequest):
            waits_us.append(request.wait_us)
        return call(request, *rest)

    def left_us():
        with pytest.raises(lorelog.ConflictError) as refusal:
            other.run(timeout=0.001).__enter__()
        return int(refusal.value.metadata["retry_after_us"])

    monkeypatch.setattr(client.aio.rpc, "call", noting)
    with deployment.clock.frozen(), session.run(lease=3):
        for _ in range(3):
            deployment.clock.advance(2)
            eventually(lambda: left_us() == 3_000_000)
        session.append(said("still mine"))
    assert max(waits_us) <= 1_500_000, "a renewal must end well before the lease does"


def test_an_abandoned_run_ends_by_itself(client, session, deployment):
    crashed_run(client, lease=10)
    deployment.advance(60)
    assert session.info().runs == {"main": "crashed"}
    deployment.advance(600)
    deployment.advance(20)
    assert session.info().runs == {}


def test_other_participants_never_cost_the_agent_its_turn(session, other, deployment):
    with deployment.clock.frozen(), session.run() as run, run.stream() as reply:
        for n in range(50):
            reply.write(f"{n} ")
            other.append(said(n))
        other.steer("use metric units")
        with other.run("researcher") as helper:
            helper.append(said("found it", "assistant"))
    events = session.events()
    assert [event.seq for event in events] == list(range(1, len(events) + 1))
    assert [event.author for event in events if event.kind == "message"] == [""] * 50 + ["researcher", "main"]


def test_a_stream_ends_in_exactly_one_message(session):
    given = {"role": "assistant", "content": [{"type": "text", "text": "Done"}]}
    with session.run() as run:
        with run.stream() as reply:
            for piece in ("Boo", "ked \ud83d", "\ude80"):
                reply.write(piece)
                reply.flush()
        with run.stream() as reply:
            reply.write("Do")
            reply.finish(given)
        with pytest.raises(ZeroDivisionError), run.stream() as reply:
            reply.write("Cut")
            1 / 0  # noqa: B018
    assert session.messages() == [said("Booked 🚀", "assistant"), given, said("Cut", "assistant")]
    assert [event.details.get("partial", False) for event in session.events(kinds="message")] == [False, False, True]


async def test_deltas_written_at_once_are_merged(client):
    session = await client.aio.session("fast")
    async with session.run() as run, run.stream() as reply:
        for _ in range(2000):
            await reply.write("x")
    deltas = [event.data for event in await session.events(kinds="delta")]
    assert "".join(deltas) == "x" * 2000
    assert len(deltas) < 2000


def test_a_takeover_keeps_the_text_of_an_open_stream(session, other):
    with pytest.raises(lorelog.FencedError), session.run() as run, run.stream() as reply:
        reply.write("half a rep")
        reply.flush()
        with other.run(takeover=True):
            assert other.messages() == [said("half a rep", "assistant")]
    assert session.messages() == [said("half a rep", "assistant")]


def test_a_cancel_stops_the_run_that_it_names_and_no_other(session, other):
    with pytest.raises(lorelog.RunCancelledError), session.run() as first, first.stream() as reply:
        reply.write("so far")
        reply.flush()
        other.cancel(first.id)
        eventually(lambda: first.cancelled)
        reply.write(" and more")
    assert session.messages() == [said("so far", "assistant")]
    with session.run() as second:
        other.cancel(first.id)
        second.append(said("unharmed", "assistant"))
        assert not second.cancelled
    with pytest.raises(lorelog.NotFoundError):
        other.cancel("no such run")


async def test_an_approval_waits_across_a_restart(client, other):
    session = await client.aio.session("trip")
    async with session.run() as run:
        with pytest.raises(lorelog.UnavailableError, match="nobody answered"):
            await run.approval(CALL, timeout=0.1)
    async with session.run() as run:
        waiting = asyncio.create_task(run.approval(CALL))
        await asyncio.to_thread(other.approve, "another call")
        await asyncio.to_thread(other.approve, CALL.key, False)
        assert await waiting is False
        assert await run.approval(CALL) is False
    requests = [event.data for event in await session.events(kinds="control") if "approval_request" in event.details]
    assert requests == [{"id": "c1", "name": "refund", "arguments": {"order": 7}}]


async def test_a_cancel_ends_the_wait_for_an_approval(client, other):
    async with (await client.aio.session("trip")).run() as run:
        waiting = asyncio.create_task(run.approval(CALL))
        await asyncio.to_thread(eventually, lambda: other.events(kinds="control"))
        await asyncio.to_thread(other.cancel, run.id)
        with pytest.raises(lorelog.RunCancelledError):
            await waiting
