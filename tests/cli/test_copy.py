from contextlib import contextmanager

import pytest

import lorelog
from cli.runner import lorelog_cli, lorelog_json
from lorelog.aio.rpc import Rpc
from lorelog.v1.memory_pb2 import RestoreMemoryRequest
from lorelog.v1.session_pb2 import RestoreSessionRequest
from lorelog_app.copying import sessions
from support.backends import new_prefix
from support.deployments import hosting

ODD = {"role": "assistant", "content": "a\0b \ud83d", "n": 2**70}


def user_says(text):
    return {"role": "user", "content": text}


def fill(client):
    trip = client.session("trip", user="ana", state={"plan": ["book"]})
    kept = trip.append(user_says("I live in Porto. I prefer aisle seats."), id="first")
    trip.append(user_says("I am allergic to peanuts."))
    trip.rollback(kept)
    with trip.run() as run:
        run.step("pay", lambda: "receipt 1")
    trip.extend([ODD] * 40)
    fork = trip.fork(name="a")
    fork.append(user_says("I moved to Graz."))
    fork.fork(name="b").append(ODD)
    trip.complete(wait=True)
    fork.hand_off(wait=True)
    wrong = client.remember("Deploys need two approvals.", user="ana")
    client.promote(client.correct(wrong.id, "Deploys need three approvals.").id, agent="support")
    client.store.put(("users", "ana"), "theme", ODD)


def contents(client):
    def memories(**whose):
        return sorted((m.id, m.text, m.current, m.sources) for m in client.memories(history=True, **whose))

    return {
        "sessions": {info.id: (info.incarnation, client.get_session(info.id).events()) for info in client.sessions()},
        "memories": memories(user="ana"),
        "shared": memories(agent="support"),
        "store": client.store.search(),
    }


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    with lorelog.connect(folder) as client:
        fill(client)
        yield folder, contents(client)


@pytest.fixture(params=["sqlite", "kafka, neo4j and weaviate"])
def server(request, tmp_path):
    flags = {}
    if request.param != "sqlite":
        for name in ("kafka", "neo4j", "weaviate"):
            flags |= request.getfixturevalue(name)
        flags["topic_prefix"] = new_prefix()
    with hosting(tmp_path / "server", **flags) as host:
        yield host.address


@contextmanager
def meddling(change):
    """Passes each request through `change` on its way out."""
    call = Rpc.call

    async def meddled(self, request, *rest, **more):
        change(request)
        return await call(self, request, *rest, **more)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Rpc, "call", meddled)
        patch.setattr(sessions, "_CALL_BYTES", 500)
        yield


def failing(kind, after):
    calls = []

    def change(request):
        calls.extend([request] * isinstance(request, kind))
        if len(calls) > after:
            raise lorelog.UnavailableError("the cable was pulled")

    return meddling(change)


def test_an_interrupted_copy_to_a_server_and_back_ends_identical(source, server, tenant, tmp_path):
    folder, original = source
    there = ("copy", folder, server, "--to-tenant", tenant)
    for kind, after in ((RestoreMemoryRequest, 1), (RestoreSessionRequest, 3)):
        with failing(kind, after):
            assert "cable" in lorelog_cli(*there, status=1).stderr
    report = lorelog_json(*there)
    assert (report["sessions"], report["values"]) == (3, 1)
    assert 0 < report["events_written"] < report["events"]
    assert lorelog_json(*there)["events_written"] == 0
    lorelog_cli("copy", server, tmp_path / "back", "--from-tenant", tenant)

    for place, options in ((server, {"tenant": tenant}), (tmp_path / "back", {})):
        with lorelog.connect(place, **options) as client:
            assert contents(client) == original
            assert "Graz" in client.recall("where does she live?", user="ana").text
            with client.get_session("trip~b").run() as run:
                assert run.step("pay", lambda: "receipt 2") == "receipt 1"


def test_a_copy_that_does_not_read_back_fails(source, tmp_path):
    def corrupt(request):
        if isinstance(request, RestoreSessionRequest):
            request.events[-1].author = "somebody else"
        elif isinstance(request, RestoreMemoryRequest):
            del request.page.values[:]

    with meddling(corrupt):
        problems = lorelog_json("copy", source[0], tmp_path, status=1)["problems"]
    assert "store values" in problems[0] and "did not read back" in problems[1]


def test_a_session_whose_id_is_taken_is_left_out_with_its_forks(source, client, tmp_path):
    client.session("trip", user="ben").append(ODD)
    problems = lorelog_json("copy", source[0], tmp_path / "data", status=1)["problems"]
    assert problems[0].startswith("session trip: ") and len(problems) == 3
    assert [(info.user, info.head) for info in client.sessions()] == [("ben", 2)]


def test_a_later_copy_adds_what_is_new_unless_both_sides_have_moved(client, tmp_path):
    arguments = "copy", tmp_path / "data", tmp_path / "copy"
    session = client.session("chat", user="ana")
    with lorelog.connect(tmp_path / "data", tenant="acme") as other, lorelog.connect(tmp_path / "copy") as copy:
        other.session("theirs")
        assert "acme" in lorelog_cli(*arguments).stderr
        session.append(user_says("I live in Graz."))
        assert lorelog_json(*arguments)["events_written"] == 1
        for side in (copy, client):
            side.get_session("chat").hand_off(wait=True)
        assert lorelog_json(*arguments)["problems"] == []
        session.append(ODD)
        assert "own way" in lorelog_cli(*arguments, status=1).stderr


def test_a_copy_that_finds_only_other_tenants_fails(tmp_path):
    with lorelog.connect(tmp_path / "backup", tenant="acme") as client:
        client.session("trip")
    assert "acme" in lorelog_cli("copy", tmp_path / "backup", tmp_path / "restored", status=1).stderr


def test_a_copy_says_which_claims_the_target_had_forgotten(client, tmp_path):
    client.remember("Bob plays the oboe.", user="bob")
    lorelog_cli("copy", tmp_path / "data", tmp_path / "backup")
    client.forget(user="bob")
    report = lorelog_json("copy", tmp_path / "backup", tmp_path / "data")
    assert (report["claims"], report["forgotten"], client.memories(user="bob")) == (0, 1, [])
