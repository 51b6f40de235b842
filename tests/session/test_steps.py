import itertools

import pytest

import lorelog


class Crash(BaseException):
    """Stands for the death of the process: nothing more of the step is recorded."""


def crash(**_):
    raise Crash


@pytest.fixture
def run(session):
    with session.run(lease=3600) as run:
        yield run


@pytest.fixture
def counter():
    count = itertools.count(1)
    return lambda **_: next(count)


def test_a_finished_step_returns_its_result_without_running(session, counter):
    with session.run() as run:
        assert run.step("pay", counter, args={"a": 1, "b": 2}) == 1
        assert run.step("note", lambda: None) is None
    session.rollback(1)
    for each in (session, session.fork()):
        with each.run() as run:
            assert run.step("pay", counter, args={"b": 2, "a": 1}) == 1
            assert run.step("note", pytest.fail) is None
    with session.fork(at=1).run() as run:
        assert run.step("pay", counter, args={"a": 1, "b": 2}) == 2


def test_one_key_with_other_arguments_is_a_conflict(run, counter):
    run.step("pay", counter, args={"amount": 1})
    with pytest.raises(lorelog.ConflictError):
        run.step("pay", counter, args={"amount": 2})
    assert run.step("pay", counter, args={"amount": 2}, key="second") == 2


def test_a_step_that_raised_may_run_again(run, counter):
    with pytest.raises(ZeroDivisionError):
        run.step("pay", lambda: 1 / 0)
    assert run.step("pay", counter) == 1


def test_a_step_that_never_ended_is_in_doubt_until_resolved(session, counter):
    for key in ("refund", "charge"):
        with pytest.raises(Crash), session.run() as run:
            run.step(key, crash, args={"order": 7})
    with session.run() as run:
        with pytest.raises(lorelog.StepInDoubtError) as doubt:
            run.step("refund", counter, args={"order": 7})
        assert doubt.value.metadata["key"] == "refund"
        assert [step.key for step in session.resume().in_doubt] == ["refund", "charge"]
        run.resolve("refund", result={"receipt": 5})
        run.resolve("charge", failed=True)
        assert run.step("refund", counter, args={"order": 7}) == {"receipt": 5}
        assert run.step("charge", counter, args={"order": 7}) == 1
        with pytest.raises(lorelog.ConflictError):
            run.resolve("refund", failed=True)


def test_an_idempotent_step_in_doubt_runs_again(run, counter):
    with pytest.raises(Crash):
        run.step("put", crash, idempotent=True)
    assert run.step("put", counter, idempotent=True) == 1


def test_a_result_that_cannot_be_stored_does_not_let_the_step_run_twice(run):
    with pytest.raises(lorelog.InvalidInputError, match="ran, but"):
        run.step("pay", lambda: {"ids": {1}})
    with pytest.raises(lorelog.StepInDoubtError):
        run.step("pay", pytest.fail)


@pytest.mark.parametrize("ending", ["takeover", "cancel", "complete"])
def test_a_run_that_is_over_still_records_the_step_that_it_started(connect, session, ending):
    other = connect().session("trip")

    def pay():
        if ending == "takeover":
            with other.run(takeover=True):
                pass
        else:
            other.cancel(run.id) if ending == "cancel" else other.complete()
        return "receipt"

    with session.run() as run:
        assert run.step("pay", pay) == "receipt"
    with other.fork().run() as later:
        assert later.step("pay", pytest.fail) == "receipt"


def test_a_read_goes_stale_with_age(run, counter, deployment):
    with deployment.clock.frozen():
        assert run.step("quote", counter, fresh_for=60) == run.step("quote", counter, fresh_for=60) == 1
        deployment.advance(61)
        with pytest.raises(lorelog.StaleContextError, match="'quote' is 61") as stale:
            run.step("pay", pytest.fail, reads=["quote"])
    assert stale.value.metadata["keys"] == '["quote"]'
    assert run.step("quote", counter, fresh_for=60) == 2
    assert run.step("pay", lambda: "paid", reads=["quote"]) == "paid"
    deployment.advance(61)
    assert run.step("pay", pytest.fail, reads=["quote"]) == "paid"


def test_a_read_goes_stale_when_a_step_writes_its_resource(run, counter):
    run.step("quote", counter, resource="fare/7")
    run.step("elsewhere", lambda: None, writes="fare/8")
    with pytest.raises(ZeroDivisionError):
        run.step("hold", lambda: 1 / 0, reads="quote", writes="fare/7")
    run.step("hold", lambda: None, reads="quote", writes="fare/7")
    with pytest.raises(lorelog.StaleContextError, match="'hold' has written"):
        run.step("pay", pytest.fail, reads="quote")
    assert run.step("quote", counter, resource="fare/7") == 2


def test_a_write_during_a_read_makes_it_stale(run):
    run.step("quote", lambda: run.step("hold", lambda: 1, writes="fare/7"), resource="fare/7")
    with pytest.raises(lorelog.StaleContextError):
        run.step("pay", pytest.fail, reads="quote")


def test_reading_a_step_that_never_ran_is_refused(run):
    with pytest.raises(lorelog.NotFoundError, match="qoute"):
        run.step("pay", pytest.fail, reads="qoute")


async def test_both_clients_take_sync_and_async_functions(client, run):
    async def double(n):
        return 2 * n

    assert run.step("a", double, args={"n": 1}) == 2
    async with (await client.aio.session("async")).run() as async_run:
        assert await async_run.step("a", double, args={"n": 2}) == 4
        assert await async_run.step("b", lambda: double(3)) == 6
        assert await async_run.step("c", lambda: 8) == await async_run.step("c", pytest.fail) == 8
