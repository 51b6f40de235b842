"""Which Host and Origin a request may have. These checks keep other sites' pages out, with or without auth."""

import ipaddress
import re
from collections.abc import Iterable

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from lorelog.errors import PermissionDeniedError, SetupError
from lorelog_app.gateway import wire
from lorelog_app.gateway.settings import GatewaySettings

_HOST = r"(?P<name>\[[0-9a-f:.]+\]|[a-z0-9_.-]+)(?::\d{1,5})?"
_SAFETY_HEADERS = {
    b"cache-control": b"no-store",
    b"x-content-type-options": b"nosniff",
    b"cross-origin-resource-policy": b"same-origin",
    b"referrer-policy": b"no-referrer",
    b"content-security-policy": b"default-src 'none'; frame-ancestors 'none'",
}
"""On each response that does not set its own."""


class Sites:
    def __init__(self, settings: GatewaySettings, *, checks_tokens: bool) -> None:
        own = ["localhost", settings.http.rpartition(":")[0].lower()]
        self._hosts = {*own, *map(_allowed_host, _listed(settings.allowed_hosts))}
        self.origins = [*map(_allowed_origin, _listed(settings.allowed_origins))]
        if not checks_tokens and "*" in (*self._hosts, *self.origins):
            raise SetupError("without auth, allowing every host or origin would let any web page read your sessions")

    def check(self, host: str, origin: str | None) -> None:
        match = re.fullmatch(_HOST, host := host.lower())
        if not match or not self._allows(match["name"].removesuffix(".")):
            raise PermissionDeniedError(f"the gateway does not answer to {host[:100]!r}: add it to --allowed-hosts")
        # Behind a proxy that ends TLS the scheme is not known, so the gateway's own pages may have either.
        allowed = {f"http://{host}", f"https://{host}", *self.origins}
        if origin is not None and origin.lower() not in allowed and "*" not in allowed:
            raise PermissionDeniedError(f"pages of {origin[:100]!r} may not call: add it to --allowed-origins")

    def _allows(self, name: str) -> bool:
        if name in self._hosts or any(each[0] == "*" and name.endswith(each[1:]) for each in self._hosts):
            return True
        try:
            ipaddress.ip_address(name.strip("[]"))
        except ValueError:
            return False
        return True  # another site can point its name at this address, but cannot have the address for its name


def _listed(text: str) -> Iterable[str]:
    return text.lower().replace(",", " ").split()


def _allowed_host(entry: str) -> str:
    match = re.fullmatch(r"(?P<any>\*\.)?" + _HOST, entry)
    if entry != "*" and not match:
        raise SetupError(f"--allowed-hosts takes names such as chat.example.com or *.example.com, not {entry!r}")
    return (match["any"] or "") + match["name"] if match else entry


def _allowed_origin(entry: str) -> str:
    if entry != "*" and not re.fullmatch(rf"[a-z][a-z0-9+.-]*://{_HOST}/?", entry):
        raise SetupError(f"--allowed-origins takes origins such as https://app.example.com, not {entry!r}")
    return entry.removesuffix("/").removesuffix(":443" if entry.startswith("https:") else ":80")


def checked(app: ASGIApp, sites: Sites) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = dict(message["headers"])
                added = [header for header in _SAFETY_HEADERS.items() if header[0] not in own]
                message["headers"] = [*message["headers"], *added]
            await send(message)

        headers, answer = Headers(scope=scope), app
        try:
            sites.check(headers.get("host", ""), headers.get("origin"))
        except PermissionDeniedError as error:
            answer = WebSocketClose() if scope["type"] == "websocket" else wire.error_response(error)
        await answer(scope, receive, send_safely)

    return serve
