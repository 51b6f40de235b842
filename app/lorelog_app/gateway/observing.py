"""The gateway's metrics and spans. They name a route by its pattern, never by the path that was asked for."""

from collections.abc import Awaitable, Callable
from time import perf_counter

from starlette.requests import Request
from starlette.responses import Response

from lorelog import tracing
from lorelog_common import metrics


async def observed(route: str, answer: Callable[[Request], Awaitable[Response]], request: Request) -> Response:
    started, status = perf_counter(), 500
    attributes = {tracing.HTTP_METHOD: request.method, tracing.HTTP_ROUTE: route}
    with (
        tracing.continuing(request.headers.get(tracing.PARENT)),
        tracing.span(f"{request.method} {route}", "SERVER", attributes) as span,
    ):
        try:
            response = await answer(request)
            status = response.status_code
            return response
        finally:
            metrics.HTTP_REQUESTS.add(route, str(status))
            metrics.HTTP_SECONDS.observe(perf_counter() - started, route)
            if span:
                span.set_attribute(tracing.HTTP_STATUS, status)
