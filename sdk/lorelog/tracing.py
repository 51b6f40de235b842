"""OpenTelemetry spans, and every name that they use. A span holds ids and counts: no text, and no error's message.

OpenTelemetry is not imported until there is a tracer. Hot paths test `tracing.tracer` before they call anything here.
"""

import sys
from collections.abc import Awaitable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from google.protobuf.message import Message

from lorelog.errors import LorelogError

if TYPE_CHECKING:
    from opentelemetry.trace import Span, Tracer, TracerProvider

    from lorelog.transport.base import Method

T = TypeVar("T")
Kind = Literal["CLIENT", "SERVER", "CONSUMER", "INTERNAL"]
Attributes = Mapping[str, str | int]

PARENT = "traceparent"
"""The W3C header, in gRPC metadata, HTTP requests and topics' records."""

SESSION_ID = "session.id"
CONVERSATION_ID = "gen_ai.conversation.id"
OPERATION = "gen_ai.operation.name"
RECORD_ID = "gen_ai.memory.record.id"
RECORD_COUNT = "gen_ai.memory.record.count"
RPC_SYSTEM = "rpc.system.name"
RPC_METHOD = "rpc.method"
DESTINATION = "messaging.destination.name"
HTTP_ROUTE = "http.route"
HTTP_METHOD = "http.request.method"
HTTP_STATUS = "http.response.status_code"
ERROR_TYPE = "error.type"

UPSERT_MEMORY = "upsert_memory"
_OPERATIONS = {
    "Recall": "search_memory",
    "Remember": "create_memory",
    "CorrectMemory": "update_memory",
    "PinMemory": "update_memory",
}
_DELETE_MEMORY = "delete_memory"
_UNTRACED = {"RenewRun"}
_LONGEST_ID = 512

tracer: "Tracer | None" = None
_chosen = False


def use(provider: "TracerProvider | None") -> None:
    """Sends this process's spans to a provider other than the global one. None turns them off."""
    global tracer, _chosen
    tracer, _chosen = provider.get_tracer("lorelog") if provider else None, True


def discover() -> None:
    """Takes the global provider, if the application has set one."""
    if not _chosen and (trace := sys.modules.get("opentelemetry.trace")):
        provider = trace.get_tracer_provider()
        if not isinstance(provider, trace.ProxyTracerProvider | trace.NoOpTracerProvider):
            use(provider)


def carrier() -> dict[str, str]:
    """The headers that make the current span the parent of work elsewhere."""
    headers: dict[str, str] = {}
    if tracer:
        _propagator().inject(headers)
    return {PARENT: headers[PARENT]} if headers else {}


def traceparent() -> str:
    """The one header of `carrier`, or "" if there is no span."""
    return carrier().get(PARENT, "") if tracer else ""


def continuing(parent: str | None) -> AbstractContextManager[None]:
    """Spans inside belong to the trace that this `traceparent` names, or else start their own."""
    return _attached(parent or "") if tracer else nullcontext()


def span(name: str, kind: Kind, attributes: Attributes) -> AbstractContextManager["Span | None"]:
    return _current(start(name, kind, attributes)) if tracer else nullcontext()


def start(name: str, kind: Kind, attributes: Attributes) -> "Span":
    """For a span that outlives a block. There must be a tracer."""
    from opentelemetry.trace import SpanKind

    assert tracer
    return tracer.start_span(name, kind=SpanKind[kind], attributes=attributes)


def inside(started: "Span") -> AbstractContextManager[object]:
    from opentelemetry.trace import use_span

    return use_span(started, record_exception=False, set_status_on_exception=False)


def end(started: "Span", error: BaseException | None) -> None:
    from opentelemetry.trace import StatusCode

    if isinstance(error, Exception):
        started.set_attribute(ERROR_TYPE, error.reason if isinstance(error, LorelogError) else type(error).__name__)
        started.set_status(StatusCode.ERROR)
    started.end()


def of_session(session_id: str) -> dict[str, str]:
    return dict.fromkeys((SESSION_ID, CONVERSATION_ID), session_id[:_LONGEST_ID]) if session_id else {}


def start_call(method: "Method", request: Message, kind: Kind) -> "Span":
    name = f"{method.service}/{method.name}"
    attributes = {RPC_SYSTEM: "grpc", RPC_METHOD: name, **of_session(getattr(request, "session_id", ""))}
    if memory_id := getattr(request, "memory_id", ""):
        attributes[RECORD_ID] = memory_id[:_LONGEST_ID]
    if method.name in _OPERATIONS:
        attributes[OPERATION] = _OPERATIONS[method.name]
    elif method.name == "Forget" and memory_id:  # without a record's id, some back ends read it as wiping the store
        attributes[OPERATION] = _DELETE_MEMORY
    return start(name, kind, attributes)


async def calling(method: "Method", request: Message, work: Awaitable[T]) -> T:
    with _around(method, request, "CLIENT"):
        return await work


def serving(method: "Method", request: Message) -> AbstractContextManager[object]:
    return _around(method, request, "SERVER")


def _around(method: "Method", request: Message, kind: Kind) -> AbstractContextManager[object]:
    return _current(start_call(method, request, kind)) if tracer and method.name not in _UNTRACED else nullcontext()


@contextmanager
def _current(started: "Span") -> Iterator["Span"]:
    try:
        with inside(started):
            yield started
    except BaseException as error:
        end(started, error)
        raise
    end(started, None)


@contextmanager
def _attached(parent: str) -> Iterator[None]:
    from opentelemetry import context

    token = context.attach(_propagator().extract({PARENT: parent}))
    try:
        yield
    finally:
        context.detach(token)


def _propagator() -> Any:
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    return TraceContextTextMapPropagator()
