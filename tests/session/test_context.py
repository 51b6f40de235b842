"""Working memory through the client and the service. tests/context/ has the builder's rules."""

import json
from datetime import timedelta

import pytest

import lorelog
from lorelog.sync.bridge import wait
from lorelog.v1.context_pb2 import BuildContextRequest, BuildContextResponse, ResumeRequest, ResumeResponse
from lorelog.v1.session_pb2 import (
    EraseSessionRequest,
    EraseSessionResponse,
    RedactMemoriesRequest,
    RedactMemoriesResponse,
)
from support.conversations import assistant, calling, filler, result, user
from support.provider_rules import check, extends


def words(request):
    return len(json.dumps(request).split())


def test_an_interrupted_call_is_answered_in_the_context_and_not_in_the_log(session, connect):
    said = [user("Do both."), calling("c1", "c2"), result("c1", "a" * 99 + "\ud83d"), user("go on")]
    session.extend(said)
    resumed = connect().session("trip")
    assert [(call.id, call.name, call.arguments) for call in resumed.resume().pending_calls] == [("c2", "stock", {})]
    context = resumed.context(budget=1000, format="anthropic")
    check("anthropic", context.request)
    done, unknown, text = context.messages[-1]["content"]
    assert (done["content"][-2:], unknown["is_error"], text["text"]) == ("a\ufffd", True, "go on")
    assert resumed.messages() == said


def test_a_call_approved_after_a_restart_gives_one_pair(session, connect):
    session.extend([user("Refund it."), calling("c1")])
    with session.run() as run, pytest.raises(lorelog.UnavailableError):
        run.approval(run.pending_calls()[0], timeout=0.01)
    assert "waiting for approval" in session.context(preview=True).messages[-1]["content"]

    restarted = connect().session("trip")
    [call] = restarted.resume().pending_calls
    restarted.approve(call.key)
    with restarted.run() as run:
        [call] = run.pending_calls()
        assert call.approved
        run.tool_result(call, "refunded")
        context = run.context()
    assert (context.messages[1:], context.dropped) == ([calling("c1"), result("c1", "refunded")], [])


def test_calls_that_reuse_an_id_have_their_own_keys(session):
    keys = []
    for _ in range(2):
        session.append(calling("c1", "c1"))
        for call in session.pending_calls():
            keys.append(call.key)
            session.tool_result(call, "3")
        assert not session.pending_calls()
    assert len(set(keys)) == 4


def test_a_context_built_by_another_process_extends_the_last(session, connect):
    session.append(user([{"type": "text", "text": "Hello"}]))
    session.set("seat", "14C")
    first = session.context(format="anthropic", system="Be brief.")
    restarted = connect().session("trip")
    restarted.extend([assistant("Hi."), user("Book it.")])
    second = restarted.context(format="anthropic", system="Be brief.")
    assert extends(second.request, first.request) and second.boundary is None
    assert restarted.context(format="anthropic", system="Be kind.").boundary == "prompt"


def test_a_reply_goes_before_what_came_meanwhile_and_later_ones_do_not(session):
    session.append(user("one"))
    session.context()
    session.append(user("three"))
    session.append(assistant("two"))
    assert session.has_new_input()
    session.extend([user("four"), assistant("five")])
    assert [message["content"] for message in session.context().messages] == ["one", "two", "three", "four", "five"]
    assert not session.has_new_input()


def test_building_a_context_does_not_fail_a_writers_expectation(session):
    seq = session.append(user("Hello"))
    session.context()
    assert session.append(assistant("Hi."), expect=seq) > seq + 1


def test_a_preview_and_a_sealed_session_record_nothing(session):
    session.append(user("Hello"))
    head = session.head()
    assert session.context(preview=True).messages == [user("Hello")]
    assert session.head() == head
    session.complete()
    assert session.context().messages == [user("Hello")]
    assert not session.events(kinds=["note", "boundary"])


def test_a_summary_keeps_what_was_written_meanwhile_and_is_refused_after_a_rollback(session):
    through = session.extend(filler(5))
    session.append(user("One more thing."))
    session.summarize("Five questions were answered.", through=through)
    context = session.context()
    assert len(context.messages) == 2 and context.messages[-1] == user("One more thing.")
    assert [(gone.seq, gone.last, gone.reason) for gone in context.dropped] == [(2, through, "summarized")]
    assert len(session.messages()) == 11

    session.rollback(5)
    with pytest.raises(lorelog.ConflictError):
        session.summarize("Five questions were answered.", through=through)
    assert session.context().messages == session.messages()


def test_a_summary_of_a_deleted_session_does_not_reach_its_successor(session, client):
    through = session.extend(filler(2))
    wait(client.aio.rpc.call(EraseSessionRequest(session_id="trip"), EraseSessionResponse))
    successor = client.session("trip", user="ana")
    successor.extend(filler(3))
    with pytest.raises(lorelog.NotFoundError):
        session.summarize("Two questions were answered.", through=through)
    assert successor.context().messages == [*filler(3)]


def test_resume_tells_what_is_stale_and_in_doubt(deploy):
    def killed(order):
        raise KeyboardInterrupt

    with deploy() as deployment, lorelog.connect(deployment.target) as client:
        session = client.session("shop")
        session.extend([user("Stock of 4?"), calling("c1", sku=4)])
        with session.run() as run:
            [call] = run.pending_calls()
            run.tool_result(call, run.step(call.name, lambda sku: 3, args=call.arguments, key=call.key, fresh_for=60))
            with pytest.raises(KeyboardInterrupt):
                run.step("refund", killed, args={"order": 7})
        session.summarize("Item 4 has 3 in stock.", through=session.append(assistant("Three.")))
        assert not session.resume().stale
        deployment.advance(7200)

        head, standing = session.head(), session.resume()
        assert session.head() == head
        assert standing.away_for >= timedelta(hours=2)
        read, summary = standing.stale
        assert (read.name, read.arguments, summary.kind) == ("stock", {"sku": 4}, "summary")
        assert read.age >= timedelta(hours=2)
        assert [(step.key, step.arguments) for step in standing.in_doubt] == [("refund", {"order": 7})]
        context = session.context()
        assert len(context.stale) == 2 and "2 hours old" in context.messages[-1]["content"]


def test_a_callers_counter_decides_what_fits(session):
    session.extend(filler(30))
    estimated = session.context(preview=True)
    assert (estimated.exact, estimated.counter) == (False, "estimate")
    size = words(estimated.request)
    assert size < estimated.tokens

    counted = session.context(budget=size, counter=words)
    assert (counted.tokens, counted.exact, counted.dropped) == (size, True, [])


@pytest.mark.parametrize("factor", [1, 5])
def test_a_counted_context_stays_within_its_budget_and_evicts_in_large_steps(session, factor):
    async def count(request):
        return words(request) * factor

    boundaries = 0
    for question, answer in zip(*[filler(24)] * 2, strict=True):
        session.append(question)
        context = session.context(budget=300 * factor, counter=count)
        assert context.tokens == words(context.request) * factor <= 300 * factor
        boundaries += context.boundary is not None
        session.append(answer)
    assert 1 <= boundaries <= 5 and len(session.events(kinds="boundary")) == boundaries


def test_without_memory_the_context_is_built_and_says_so(session):
    session.append(user("Hello"))
    context = session.context(recall=200)
    assert context.messages == [user("Hello")]
    assert "without recall" in context.memory_error


def test_a_run_that_was_taken_over_cannot_record_a_context(session, connect):
    session.append(user("Hello"))
    with session.run() as old, connect().session("trip").run(takeover=True), pytest.raises(lorelog.FencedError):
        old.context()


async def test_the_async_client_has_the_same_calls(deployment, tenant):
    async with lorelog.aio.connect(deployment.target, tenant=tenant) as client:
        session = await client.session("trip")
        await session.extend([user("Stock?"), calling("c1")])
        async with session.run(agent="clerk") as run:
            [call] = await run.pending_calls()
            await run.tool_result(call, {"left": 3})
            assert (await run.context()).messages[-1] == result("c1", '{"left":3}')
            assert not await run.has_new_input()
        assert (await session.resume()).unfinished


async def test_a_memory_forgotten_between_recall_and_build_is_not_recorded(deployment, tenant):
    async with lorelog.aio.connect(deployment.target, tenant=tenant) as client:
        await (await client.session("trip")).append(user("Hello"))

        async def ticket():
            return (await client.rpc.call(ResumeRequest(session_id="trip"), ResumeResponse)).recall_ticket

        async def build(ticket):
            offers = [{"ids": [name], "text": f"- {name}"} for name in ("kept", "gone")]
            request = BuildContextRequest(
                session_id="trip", budget=500, memory_budget=99, memories=offers, preview=True
            )
            request.recall_ticket = ticket
            built = await client.rpc.call(request, BuildContextResponse)
            return list(built.memory_ids), built.ticket_expired

        early = await ticket()
        await client.rpc.call(RedactMemoriesRequest(memory_ids=["gone"]), RedactMemoriesResponse)
        assert await build(early) == (["kept"], False)
        assert await build(await ticket()) == (["kept", "gone"], False)
        assert await build("elsewhere:0") == ([], True)
