import inspect
import subprocess
import sys
from types import SimpleNamespace

import pytest

import lorelog
from lorelog.aio.rpc import Rpc
from lorelog.v1.session_pb2 import AppendRequest, AppendResponse
from servers import free_port
from support.conversations import said

INTERNAL = {"begin", "finish", "fail", "held", "close"}


@pytest.mark.parametrize("name", ["Client", "Session", "Run", "Reply"])
def test_both_clients_have_the_same_methods_and_arguments(name):
    for method, function in inspect.getmembers(getattr(lorelog.aio, name), inspect.isfunction):
        twin = getattr(getattr(lorelog, name), method, None)
        if not method.startswith("_") and (twin or method not in INTERNAL):
            assert inspect.signature(twin).parameters == inspect.signature(function).parameters, method


def test_every_error_is_exported_and_has_one_base():
    errors = {name for name, kind in vars(lorelog.errors).items() if name.endswith("Error")}
    assert errors <= set(lorelog.__all__)
    assert all(issubclass(getattr(lorelog, name), lorelog.LorelogError) for name in errors)


def test_importing_the_client_loads_no_server_code():
    program = "import sys, lorelog; print(*{name.partition('.')[0] for name in sys.modules})"
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert not loaded & {"lorelog_common", "lorelog_app", "grpc", "numpy", "click", "uvloop", "pydantic"}


async def test_a_last_attempt_that_runs_out_of_time_does_not_hide_the_cause(monkeypatch):
    now, causes = [0.0], ["the store failed", "no answer in time"]

    class Failing:
        async def call(self, request, reply, timeout):
            now[0] += timeout if len(causes) == 1 else 0
            raise lorelog.UnavailableError(causes.pop(0))

    monkeypatch.setattr("lorelog.aio.rpc.time", SimpleNamespace(monotonic=lambda: now[0]))
    with pytest.raises(lorelog.UnavailableError, match=r"no answer in time\. Before that: the store failed"):
        await Rpc(Failing()).call(AppendRequest(), AppendResponse)


def test_a_server_that_is_not_there_gives_our_error_by_the_deadline():
    address = f"127.0.0.1:{free_port()}"
    with lorelog.connect(address, timeout=0.3) as client:
        for call in (lambda: client.session("s"), client.sessions):
            with pytest.raises(lorelog.UnavailableError, match=address):
                call()


async def test_an_append_whose_answer_was_lost_is_sent_again_and_stored_once(client):
    class LosesAnswers:
        lost = 0

        async def call(self, request, reply, timeout):
            response = await client.aio.rpc.transport.call(request, reply, timeout)
            if isinstance(request, AppendRequest) and self.lost < 2:
                self.lost += 1
                raise lorelog.UnavailableError("lost")
            return response

    flaky = LosesAnswers()
    assert await (await lorelog.aio.Client(flaky).session("s")).append(said("a")) == 2
    assert flaky.lost == 2
    assert await (await client.aio.session("s")).messages() == [said("a")]


async def test_only_unavailability_is_retried():
    class Refuses:
        calls = 0

        async def call(self, *_):
            self.calls += 1
            raise lorelog.ConflictError("no")

    with pytest.raises(lorelog.ConflictError):
        await Rpc(transport := Refuses()).call(AppendRequest(), AppendResponse)
    assert transport.calls == 1


@pytest.mark.parametrize("word", ["no", "false", ""])
def test_a_word_is_not_taken_for_a_yes_or_a_no(client, word):
    session, paid = client.session("s"), []
    with session.run() as run:
        head = session.head()
        for name, call in {
            "approved": lambda: session.approve("call", word),
            "remember": lambda: client.session("other", remember=word),
            "private": lambda: session.set("card", 1, private=word),
            "idempotent": lambda: run.step("pay", lambda: paid.append(1), idempotent=word),
            "failed": lambda: run.resolve("pay", failed=word),
            "takeover": lambda: client.session("s").run(takeover=word).__enter__(),
        }.items():
            with pytest.raises(lorelog.InvalidInputError, match=f"{name} must be True or False"):
                call()
        assert (session.head(), paid) == (head, [])


def test_ordinary_mistakes_are_named(client):
    with pytest.raises(lorelog.InvalidInputError, match="state must be a dict of slots by name, not list"):
        client.session("s", state=["plan"])
    with pytest.raises(lorelog.InvalidInputError, match="budget must be a whole number of at least 1, not '8000'"):
        client.session("s").context(budget="8000")
    with client.session("s").run() as run, pytest.raises(lorelog.InvalidInputError, match="one of pending_calls"):
        run.approval("c1@2.0")
