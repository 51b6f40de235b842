"""Sending a server's spans to a collector."""

import asyncio
import os
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass

from lorelog import tracing
from lorelog.errors import SetupError
from lorelog_common.settings import setting

_TRACES_PATH = "/v1/traces"
_PATIENCE = 3.0


@dataclass(frozen=True)
class TraceSettings:
    otel_endpoint: str | None = setting(None, "Send spans to this OTLP collector, over HTTP: http://HOST:4318")


@asynccontextmanager
async def exporting(settings: TraceSettings, components: Collection[str]) -> AsyncIterator[None]:
    if not (endpoint := settings.otel_endpoint):
        tracing.discover()
        yield
        return
    if not endpoint.startswith(("http://", "https://")):
        raise SetupError("--otel-endpoint (LORELOG_OTEL_ENDPOINT) must be a URL, such as http://localhost:4318")
    try:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import SERVICE_NAME, Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
    except ModuleNotFoundError as error:
        raise SetupError(f"--otel-endpoint needs {error.name}, which comes with the `otel` extra") from error

    name = "-".join(["lorelog", *components]) if len(components) == 1 else "lorelog"
    provider = TracerProvider(resource=Resource.create({SERVICE_NAME: os.environ.get("OTEL_SERVICE_NAME") or name}))
    url = endpoint.rstrip("/").removesuffix(_TRACES_PATH) + _TRACES_PATH
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(url, timeout=_PATIENCE)))
    tracing.use(provider)
    try:
        yield
    finally:
        tracing.use(None)
        await asyncio.to_thread(provider.shutdown)
