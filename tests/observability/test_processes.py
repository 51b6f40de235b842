"""Each component as a process of its own, seen by a real Prometheus, a collector and a reader of logs."""

import json
import os
import subprocess
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import httpx
import pytest

import lorelog
from lorelog_app.components import COMPONENTS
from servers import MissingToolchainError, free_port
from servers.kubernetes import tool
from support.browser import lacking
from support.conversations import user
from support.deployments import ServerProcess, eventually
from support.live import http_client
from support.model_server import Reply, keep_everything, model_server
from support.telemetry import collector

SECRET = "Zanzibar"


def get(address, path, **query):
    with suppress(httpx.TransportError), http_client(f"http://{address}") as http:
        return (response := http.get(path, params=query)).is_success and response


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """It has compacted one session, and given up on another whose text the model quoted in its error."""
    folder = tmp_path_factory.mktemp("fleet")
    health = {name: f"127.0.0.1:{free_port()}" for name in COMPONENTS}
    http, servers = f"127.0.0.1:{free_port()}", {}
    with ExitStack() as stack:
        sink, model = stack.enter_context(collector()), stack.enter_context(model_server())
        model.answer = lambda asked: Reply(str(asked), 400) if "poison" in str(asked) else keep_everything(asked)
        flags = {"otel_endpoint": sink.url, "llm_url": model.url, "llm_model": "m", "log_level": "debug", "http": http}
        env, log = {**os.environ, "OTEL_BSP_SCHEDULE_DELAY": "100"}, stack.enter_context((folder / "log").open("a"))
        for name, address in health.items():
            server = ServerProcess(folder / "data", name, env=env, health=address, **flags)
            servers[name] = stack.enter_context(server.start(ready=False, stdout=log, stderr=log))
        eventually(lambda: all(get(address, "/ready") for address in health.values()), timeout=150, every=0.2)

        with lorelog.connect(servers["session"].address, memory=servers["memory"].address) as client:
            kept, failed = client.session("kept", user="ana"), client.session("failed", user="ana")
            kept.append(user(f"I keep bees in {SECRET}."))
            kept.complete(wait=True, timeout=120)
            failed.append(user(f"I grow poison ivy in {SECRET}."))
            with pytest.raises(lorelog.CompactionFailedError):
                failed.complete(wait=True, timeout=120)
        with http_client(f"http://{http}") as gateway:
            assert SECRET in gateway.post("/v1/recall", json={"user": "ana", "query": SECRET}).text
        yield SimpleNamespace(health=health, sink=sink, log=folder / "log")


@pytest.fixture
def prometheus(fleet, tmp_path):
    try:
        program = tool("prometheus")
    except MissingToolchainError as error:
        lacking(f"Prometheus: {error}")
    jobs = [{"job_name": name, "static_configs": [{"targets": [at]}]} for name, at in fleet.health.items()]
    (tmp_path / "prometheus.yml").write_text(json.dumps({"global": {"scrape_interval": "1s"}, "scrape_configs": jobs}))
    address = f"127.0.0.1:{free_port()}"
    command = [program, f"--web.listen-address={address}"]

    def jobs_where(query):
        assert process.poll() is None, "Prometheus did not start"
        response = get(address, "/api/v1/query", query=query)
        return response and {each["metric"]["job"] for each in response.json()["data"]["result"]}

    with subprocess.Popen(command, cwd=tmp_path) as process:
        try:
            yield jobs_where
        finally:
            process.kill()


def test_prometheus_scrapes_every_component(prometheus):
    expected = {
        "lorelog_component_ready == 1": {*COMPONENTS},
        "histogram_quantile(0.5, lorelog_commit_batch_size_bucket) > 0": {"session"},
        'lorelog_rpc_requests_total{rpc="Recall", code="OK"} == 1': {"memory"},
        'lorelog_memories_total{type="semantic", outcome="added"} == 1': {"memory"},
        'lorelog_session_score_count{agent="main", score="overall"} == 2': {"compactor"},
        "lorelog_dead_letters_total == 1": {"compactor"},
        'lorelog_http_requests_total{route="/v1/recall", status="200"} == 1': {"gateway"},
    }
    eventually(lambda: {query: prometheus(query) for query in expected} == expected, every=0.3)


def test_a_collector_gets_one_trace_from_three_processes(fleet):
    def services_of_the_write():
        spans = [*fleet.sink.spans]
        written = {span.trace_id for _, span in spans if span.name == "upsert_memory"}
        return {service for service, span in spans if span.trace_id in written}

    eventually(lambda: services_of_the_write() == {"lorelog-session", "lorelog-compactor", "lorelog-memory"})


def test_neither_spans_nor_logs_hold_what_was_said(fleet):
    eventually(lambda: {"POST /v1/recall", "extract"} <= {span.name for _, span in fleet.sink.spans})
    assert SECRET not in str(fleet.sink.spans)
    lines = [json.loads(line) for line in fleet.log.read_text().splitlines() if line.startswith("{")]
    assert "a range became a dead letter" in [line["event"] for line in lines]
    assert SECRET not in fleet.log.read_text()
