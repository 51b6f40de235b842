"""The table of routes as an ASGI application."""

from functools import partial
from pathlib import Path

from starlette import routing
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from lorelog.errors import InvalidInputError, LorelogError, NotFoundError
from lorelog_app.gateway import wire
from lorelog_app.gateway.observing import observed
from lorelog_app.gateway.routes import FILES, ROUTES, SOCKETS, Route
from lorelog_app.gateway.sites import Sites, checked
from lorelog_app.gateway.visit import Gateway

_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html", ".svg": "image/svg+xml"}
_PAGE_POLICY = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"


def application(gateway: Gateway) -> ASGIApp:
    sites = Sites(gateway.settings, checks_tokens=gateway.guard.checks_tokens)
    app = Starlette(
        routes=[
            *(_route(gateway, each) for each in ROUTES),
            *(routing.WebSocketRoute(path, partial(handle, gateway)) for path, handle in SOCKETS.items()),
            *(routing.Route(path, partial(_file, file)) for path, file in FILES.items()),
        ],
        exception_handlers={HTTPException: _no_route},
    )
    app.router.redirect_slashes = False
    shared = CORSMiddleware(
        _routed_undecoded(app),
        allow_origins=sites.origins,
        allow_methods=["GET", "POST"],
        allow_headers=["*"],
        expose_headers=["retry-after"],
    )
    return checked(shared, sites)


def _route(gateway: Gateway, route: Route) -> routing.Route:
    endpoint = partial(observed, route.path, partial(_answer, gateway, route))
    return routing.Route(route.path, endpoint, methods=[route.method])


async def _answer(gateway: Gateway, route: Route, request: Request) -> Response:
    try:
        answer = await route.handle(await gateway.admit(request, token_in_query=route.token_in_query))
    except LorelogError as error:
        return wire.error_response(error)
    except ClientDisconnect:
        return Response(status_code=400)
    return answer if isinstance(answer, Response) else wire.json_response(wire.encode(answer))


async def _file(file: Path, _request: Request) -> Response:
    headers = {"content-security-policy": _PAGE_POLICY}
    return Response(file.read_bytes(), headers=headers, media_type=_MEDIA_TYPES[file.suffix])


async def _no_route(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException) and error.status_code == 405:
        return wire.error_response(InvalidInputError(f"this path does not take {request.method}"), 405)
    return wire.error_response(NotFoundError("the gateway has no such path: docs/live.md lists its routes"))


def _routed_undecoded(app: ASGIApp) -> ASGIApp:
    """An id may hold a slash. So routes match the path as it was sent, and `Visit.path` decodes each part."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        await app({**scope, "path": scope["raw_path"].decode("latin-1")}, receive, send)

    return serve
