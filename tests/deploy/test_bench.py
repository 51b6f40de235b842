import asyncio
import json
import signal
from dataclasses import replace

import pytest

import lorelog
import lorelog.aio
from cli.runner import lorelog_cli, lorelog_json, start
from lorelog.errors import UnavailableError
from lorelog.v1 import events_pb2 as pb
from lorelog.v1 import session_pb2 as rpc
from lorelog_app.bench import Bench, Plan
from lorelog_app.bench.ledger import Ledger, violations
from lorelog_app.bench.report import Latency
from support.deployments import eventually, hosting
from support.tokens import SECRET, token

APPENDS = Plan("appends", rate=200, seconds=0.25, sessions=1, users=1)


def test_a_fleet_is_measured_checked_and_removed_and_other_data_stays(client, tmp_path):
    client.session("mine", user="ana").append({"role": "user", "content": "Hello"})
    options = ["--at", tmp_path / "data", "--rate", 20, "--seconds", 0.5, "--sessions", 2, "--users", 2]
    result = lorelog_cli("bench", *options, "--json")
    report = json.loads(result.stdout)
    counts = {name: each["count"] for name, each in report["operations"].items()}
    assert [counts[name] for name in ("turn", "append", "reply", "delivery", "context", "recall")] == [
        10,
        30,
        *[10] * 4,
    ]
    assert counts["open"] == counts["complete"] == counts["compaction"] > 2
    assert report["events_checked"] > 100 and not report["violations"]
    assert "Under load" in result.stderr
    assert [each.id for each in client.sessions()] == ["mine"]
    assert not any(client.memories(user=user) for user in report["users"])


def test_it_runs_on_a_session_service_alone_and_can_keep_its_data(tmp_path):
    with hosting(tmp_path, ["session"]) as host, lorelog.connect(host.address) as client:
        options = ["bench", "--at", host.address, "--seconds", 0.2, "--users", 1]
        assert "memory" in lorelog_cli(*options, status=1).stderr
        assert "Everything acknowledged reads back" in lorelog_cli(*options, "--workload", "sessions").stdout
        assert client.sessions() == []
        report = lorelog_json(*options, "--workload", "appends", "--sessions", 3, "--keep")
        assert len(client.sessions(user=report["users"][0])) == 3


def test_a_token_that_could_not_clean_up_is_refused_before_anything_is_written(tmp_path):
    with hosting(tmp_path, ["session", "memory"], auth_secret=SECRET) as host:
        weak = token(tenant="acme", verbs=["read", "write", "recall", "remember"])
        assert "forget" in lorelog_cli("bench", "--at", host.address, "--token", weak, status=1).stderr
        with lorelog.connect(host.address, token=weak) as client:
            assert client.sessions() == []


def test_an_interrupted_run_removes_its_data(tmp_path):
    with hosting(tmp_path, ["session"]) as host, lorelog.connect(host.address) as client:
        restore = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.default_int_handler)}
        with start("bench", "--at", host.address, "--workload", "sessions", "--users", 1, **restore) as process:
            eventually(lambda: len(client.sessions()) > 2)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        assert client.sessions() == []


@pytest.mark.parametrize("options", ["--rate 0", "--rate nan", "--seconds inf", "--rate 1e6 --seconds 1e6"])
def test_a_load_that_makes_no_sense_is_refused(options, tmp_path):
    assert options.split()[0] in lorelog_cli("bench", "--at", tmp_path, *options.split(), status=2).stderr


async def run_through(meddle, plan, folder):
    """Runs against a real service, with `meddle(request, send)` in the way of each append."""
    with hosting(folder, ["session"]) as host:
        async with lorelog.aio.connect(host.address) as client:
            call = client.rpc.transport.call

            async def meddled(request, reply, timeout):
                def send():
                    return call(request, reply, timeout)

                return await (meddle(request, send) if isinstance(request, rpc.AppendRequest) else send())

            client.rpc.transport.call = meddled
            return await Bench(client, plan).run()


async def test_latency_counts_the_wait_behind_a_slow_service(tmp_path):
    one_at_a_time = asyncio.Lock()

    async def slow(request, send):
        async with one_at_a_time:
            await asyncio.sleep(0.02)
            return await send()

    # The 50th is due at 245 ms, and cannot end before 1,000.
    report = await run_through(slow, APPENDS, tmp_path)
    assert report.passed and report.operations["append"].max_ms > 700 and report.achieved_rate < 55
    bounded = await run_through(slow, replace(APPENDS, max_in_flight=2), tmp_path)
    assert bounded.not_sent == 50 - bounded.finished > 0 and not bounded.passed


async def test_refusals_that_the_client_retries_are_counted(tmp_path):
    refused = set()

    async def once(request, send):
        if request.events[0].id not in refused:
            refused.add(request.events[0].id)
            raise UnavailableError("busy", {"overloaded": "true"})
        return await send()

    report = await run_through(once, APPENDS, tmp_path)
    assert report.passed and report.refusals["overloaded"] >= 50


async def test_an_acknowledged_append_that_was_not_stored_fails_the_run(tmp_path):
    async def lose_one(request, send):
        return rpc.AppendResponse(seq=9) if b'"7 ' in request.events[0].json else await send()

    report = await run_through(lose_one, APPENDS, tmp_path)
    assert not report.passed and "acknowledged at 9 is lost" in report.violations[0]


def test_the_check_names_doubling_reordering_and_compaction_twice_or_never():
    def log(*bodies):
        return [pb.Event(seq=seq, **body) for seq, body in enumerate(bodies, 1)]

    def said(json):
        return {"json": json, "message": pb.Message()}

    whole = pb.Range(first=1, last=2)
    hand_off = {"hand_off": pb.HandOff(range=whole)}
    done = {"compacted": pb.Compacted(range=whole, outcome=pb.COMPACTION_OUTCOME_DONE)}
    ledger, a, b = Ledger("s", "u", completed=True, compacted=True), said(b"a"), said(b"b")
    ledger.acknowledge(1, b"a", 0)
    ledger.acknowledge(2, b"b", 1)
    assert violations(ledger, log(a, b, hand_off, done)) == []
    for events, finding in [
        (log(a, b, hand_off, done, b), "doubled"),
        (log(b, a, hand_off, done), "moved"),
        (log(a, b, hand_off, done, done), "compacted twice"),
        (log(a, b, hand_off, hand_off, done), "overlap"),
        (log(a, b, hand_off), "reported as compacted"),
        (log(a, b), "not all of it was handed off"),
    ]:
        assert finding in violations(ledger, events)[0]
    ledger.acknowledge(1, b"a", 2)
    assert "after 2 had been acknowledged" in violations(ledger, log(a, b, hand_off, done))[0]


def test_percentiles_are_by_nearest_rank():
    assert Latency.of([number / 1000 for number in range(200, 0, -1)]) == Latency(200, 0, 100, 190, 198, 200)
