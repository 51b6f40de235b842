"""What /metrics says after things have happened. The numbers belong to the process, so tests look at differences."""

import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from prometheus_client import REGISTRY

import lorelog
from lorelog.errors import CompactionFailedError, FencedError, StaleContextError, UnauthenticatedError, UnavailableError
from lorelog_common import metrics
from lorelog_common.telemetry.exposition import INSTRUMENTS
from lorelog_common.telemetry.instruments import Capped
from servers import free_port
from support import live
from support.backends import new_prefix
from support.conversations import user
from support.deployments import FakeClock, ServerProcess, eventually, hosting
from support.live import http_client
from support.model_server import Reply, keep_everything, model_server
from support.telemetry import Scrape
from support.tokens import SECRET, token


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with model_server() as model:
        model.answer = lambda request: Reply("no", 400) if "poison" in str(request) else keep_everything(request)
        flags = {"health": "127.0.0.1:0", "auth_secret": SECRET, "llm_url": model.url, "llm_model": "mock"}
        with hosting(tmp_path_factory.mktemp("all"), ["session", "memory", "compactor", "gateway"], **flags) as host:
            yield host


client = live.agent


@pytest.fixture
def grown(host):
    before = Scrape(host.health_address)
    return lambda name, **labels: Scrape(host.health_address)(name, **labels) - before(name, **labels)


def test_calls_are_counted_and_timed_however_they_arrive(tmp_path):
    """In a process of its own: the upkeep of any session service that lives in this one makes commits too."""
    health = f"127.0.0.1:{free_port()}"
    with ServerProcess(tmp_path, "session", health=health) as server, lorelog.connect(server.address) as client:
        session = client.session("chat")
        for _ in range(3):
            session.append(user("hello"))
        with pytest.raises(lorelog.ConflictError):
            session.append(user("late"), expect=1)
        session.state()
        session.messages()
        counted = Scrape(health)
    assert counted("rpc_requests_total", service="session", rpc="Append", code="OK") == 3
    assert counted("rpc_requests_total", rpc="Append", code="ABORTED") == 1
    assert counted("rpc_duration_seconds_bucket", rpc="Append", le="+Inf") == 4
    assert counted("rpc_duration_seconds_count", rpc="GetState") == 1
    assert counted("rpc_requests_total", rpc="ReadMessages", code="OK") == 1
    assert counted("events_total") == 4
    assert counted("commit_batch_size_sum") == 5


def test_a_refused_token_is_counted(host, grown):
    with lorelog.connect(host.address) as stranger, pytest.raises(UnauthenticatedError):
        stranger.sessions()
    assert grown("rpc_requests_total", rpc="ListSessions", code="UNAUTHENTICATED") == 1


def test_watchers_are_counted_while_they_watch(client, grown):
    with closing(client.session("chat").watch()) as events:
        next(events)
        assert grown("watchers") == 1
    eventually(lambda: grown("watchers") == 0)


def test_stale_reads_and_fenced_writes_are_counted(client, grown):
    with client.session("chat").run() as old:
        old.step("quote", lambda: 7, resource="fare")
        old.step("change", lambda: 8, writes="fare")
        with pytest.raises(StaleContextError):
            old.step("pay", lambda: 9, reads=["quote"])
        with client.session("chat").run(takeover=True), pytest.raises(FencedError):
            old.append({"role": "assistant", "content": "late"})
        assert (grown("stale_reads_total"), grown("fenced_writes_total")) == (1, 1)


def test_compaction_counts_scores_by_agent_and_memories_by_type(client, grown, monkeypatch):
    monkeypatch.setattr(metrics, "agent_label", Capped(1))
    for agent in ("support", "billing", "sales"):
        session = client.session(agent, user="ana", agent=agent)
        session.append(user(f"I keep bees behind the {agent} office."))
        session.complete(wait=True, timeout=120)
    eventually(lambda: grown("compactions_total", outcome="done") == 3)
    assert grown("session_score_sum", agent="support", score="overall") == 1
    assert grown("session_score_count", agent="(other)", score="coherence") == 2
    assert grown("hand_off_duration_seconds_count") == 3
    eventually(lambda: grown("memories_total", type="semantic", outcome="added") == 3)


def test_a_dead_letter_is_counted_and_waits(client, grown):
    session = client.session("chat", user="ana")
    session.append(user("I collect poison ivy."))
    with pytest.raises(CompactionFailedError):
        session.complete(wait=True, timeout=120)
    assert (grown("dead_letters_total", stage="compactor"), grown("dead_letters_waiting")) == (1, 1)


def test_no_label_names_a_tenant_a_user_or_a_session(host, client, tenant, grown):
    client.session("chat-4711", user="user-4711").append(user("text-4711"))
    with http_client(host.http_url, token(tenant=tenant)) as http:
        assert [http.get(f"/v1/sessions/{name}").status_code for name in ("chat-4711", "none-4711")] == [200, 404]
    assert grown("http_requests_total", route="/v1/sessions/{session}", status="404") == 1
    labels = str([sample.labels for sample in Scrape(host.health_address).samples])
    assert "4711" not in labels and tenant not in labels


def test_a_store_that_is_down_leaves_a_gap_in_its_own_gauge_only(host, monkeypatch):
    async def down():
        raise UnavailableError("down")

    assert "\nlorelog_index_lag_changes " in Scrape(host.health_address).text
    monkeypatch.setattr(metrics.INDEX_LAG, "readers", [down])
    scrape = Scrape(host.health_address)
    assert "lorelog_index_lag_changes" not in [sample.name for sample in scrape.samples]
    assert scrape("component_ready") == 4


@pytest.mark.parametrize("log", ["sqlite", "kafka"])
def test_hand_offs_age_and_queue_while_the_compactor_is_down(tmp_path, request, log):
    clock, flags = FakeClock(), {"health": "127.0.0.1:0"}
    if log == "kafka":
        flags |= {**request.getfixturevalue("kafka"), "topic_prefix": new_prefix(), "kafka_partitions": 2}
    with hosting(tmp_path, ["session"], clock, **flags) as host, lorelog.connect(host.address, timeout=120) as client:
        session = client.session("chat", user="ana")
        session.append(user("hello"))
        assert Scrape(host.health_address)("hand_off_oldest_age_seconds") == 0
        session.complete()
        clock.advance(900)
        assert 900 <= Scrape(host.health_address)("hand_off_oldest_age_seconds") < 1000
        eventually(lambda: Scrape(host.health_address)("consumer_lag_records", group="compactor"))


def test_an_applications_own_registry_is_left_alone(host):
    Scrape(host.health_address)
    assert not [family for family in REGISTRY.collect() if "lorelog" in family.name]


def test_an_embedded_client_imports_neither_library(tmp_path):
    script = f"""import sys, lorelog
with lorelog.connect({str(tmp_path)!r}) as client:
    client.session("chat").append({user("hello")!r})
    client.memories(user="ana")
print([name for name in ("prometheus_client", "opentelemetry") if name in sys.modules])"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"


def test_the_manual_lists_every_metric():
    manual = (Path(__file__).parents[2] / "docs" / "observability.md").read_text()
    assert [each.name for each in INSTRUMENTS if f"| `{each.name.removeprefix('lorelog_')}` |" not in manual] == []
