"""Spans, in an in-memory exporter."""

import subprocess
import sys

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import lorelog
from lorelog import tracing
from lorelog.errors import SetupError
from servers import free_port
from support.backends import new_prefix
from support.conversations import user
from support.deployments import eventually, hosting
from support.live import http_client
from support.model_server import model_server


@pytest.fixture
def traces(monkeypatch):
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(tracing, "tracer", provider.get_tracer("lorelog"))
    monkeypatch.setattr(tracing, "_chosen", True)
    exporter.tracer = provider.get_tracer("agent")
    return exporter


def lineage(traces, name, kind):
    """The names from the trace's root down to the last such span, or nothing until they have all ended."""
    spans = {span.context.span_id: span for span in traces.get_finished_spans()}
    chain = [span for span in spans.values() if span.name.endswith(name) and span.kind.name == kind][-1:]
    while chain and chain[0].parent:
        chain = [spans[chain[0].parent.span_id], *chain] if chain[0].parent.span_id in spans else []
    return [span.name.rpartition("Service/")[2] for span in chain]


def test_one_trace_runs_from_the_client_through_kafka_to_the_memory_write(tmp_path, kafka, traces):
    memory = f"127.0.0.1:{free_port()}"
    flags = {**kafka, "topic_prefix": new_prefix(), "kafka_partitions": 1, "resend_after": 300}
    with (
        model_server() as model,
        hosting(tmp_path / "a", ["session"], **flags) as host,
        hosting(tmp_path / "b", ["memory"], listen=memory, **flags),
        hosting(
            tmp_path,
            ["compactor"],
            session_at=host.address,
            memory_at=memory,
            llm_url=model.url,
            llm_model="m",
            **flags,
        ),
        lorelog.connect(host.address, memory=memory, timeout=120) as client,
    ):
        with traces.tracer.start_as_current_span("turn"):
            session = client.session("trip-42", user="ana")
            session.append(user("I keep bees in Zanzibar."))
            session.complete(wait=True, timeout=120)
            assert "Zanzibar" in client.recall("bees in Zanzibar", user="ana").text
        written = eventually(lambda: lineage(traces, "upsert_memory", "CONSUMER"))

    assert written == ["turn", "HandOffSession", "HandOffSession", "compact", "upsert_memory"]
    spans = traces.get_finished_spans()
    assert len({span.context.trace_id for span in spans}) == 1
    by_name = {span.name.rpartition("/")[2]: span.attributes for span in spans}
    assert {by_name[name]["session.id"] for name in ("Append", "compact", "extract", "upsert_memory")} == {"trip-42"}
    assert by_name["upsert_memory"]["gen_ai.memory.record.count"] == 1
    assert by_name["Recall"]["gen_ai.operation.name"] == "search_memory"
    assert "Zanzibar" not in "".join(span.to_json() for span in spans)


def test_calls_that_share_a_stream_keep_their_own_traces_and_errors_hold_no_text(tmp_path, traces):
    with hosting(tmp_path, ["session", "gateway"]) as host, lorelog.connect(host.address) as client:
        session = client.session("chat")
        for name in ("first", "second"):
            with traces.tracer.start_as_current_span(name):
                session.append(user("hello"))
            eventually(lambda name=name: lineage(traces, "Append", "SERVER") == [name, "Append", "Append"])

        with pytest.raises(lorelog.NotFoundError, match="Zanzibar"):
            session.rollback("Zanzibar")
        failed = [span for span in traces.get_finished_spans() if not span.status.is_ok]
        assert [span.attributes["error.type"] for span in failed] == ["NOT_FOUND"] * 2
        assert "Zanzibar" not in "".join(span.to_json() for span in failed)

        with traces.tracer.start_as_current_span("page"), http_client(host.http_url) as http:
            http.get("/v1/sessions/chat", headers=tracing.carrier())
            assert lineage(traces, "GetSession", "SERVER") == []
        chain = ["page", "GET /v1/sessions/{session}", "GetSession", "GetSession"]
        eventually(lambda: lineage(traces, "GetSession", "SERVER") == chain)
        with http_client(host.http_url) as http:
            assert http.get("/v1/sessions/chat", headers={"traceparent": "not one"}).is_success


def test_an_applications_global_provider_is_used(tmp_path):
    script = f"""import lorelog
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider, export
provider = TracerProvider()
provider.add_span_processor(export.SimpleSpanProcessor(export.ConsoleSpanExporter()))
trace.set_tracer_provider(provider)
with lorelog.connect({str(tmp_path)!r}) as client:
    client.session("trip-42")"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert printed.count('"session.id": "trip-42"') == 2


def test_an_endpoint_that_is_no_url_is_refused(tmp_path):
    with pytest.raises(SetupError, match="--otel-endpoint"), hosting(tmp_path, otel_endpoint="localhost:4318"):
        pass
