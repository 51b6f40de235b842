"""How errors and identities travel over gRPC."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING
from urllib.parse import unquote

from lorelog.errors import InvalidInputError, LimitError, LorelogError, UnavailableError
from lorelog.transport.base import Method
from lorelog.v1.errors_pb2 import Error

if TYPE_CHECKING:
    import grpc

ERROR_KEY = "lorelog-error-bin"
REASON_KEY = "lorelog-reason"
TENANT_KEY = "lorelog-tenant-bin"
FORWARDED_KEY = "lorelog-forwarded"

_LONGEST_TEXT = 1500
"""In bytes. gRPC drops a call whose metadata passes 8 KiB."""

_NOT_CONNECTED = re.compile(r"^failed to connect to all addresses; last error: \w+: ")
_TRIED = re.compile(r"ipv[46]:(\S+): ")
# What gRPC says when a server answers, but not as the client was set up to expect.
_MISMATCHES = {
    r"WRONG_VERSION_NUMBER": "does not use TLS",
    r"CERTIFICATE_VERIFY_FAILED": "has a certificate that is not trusted: check its dates, and Tls(ca=) or --tls-ca",
    r"Hostname Verification|not in peer certificate": "has a certificate for another name",
    r"http1\.x server \(HTTP status [234]": "speaks HTTP/1 and not gRPC: name the port of --listen, not of --http",
}


class _MismatchError(UnavailableError):
    """This client's retries cannot help. Passed on to another, it is a plain `UnavailableError`."""


def _kinds(base: type[LorelogError] = LorelogError) -> Iterator[type[LorelogError]]:
    for kind in base.__subclasses__():
        yield from _kinds(kind)
    yield base


_BY_REASON = {kind.reason: kind for kind in _kinds()}
_BY_STATUS = {"RESOURCE_EXHAUSTED": LimitError, "INVALID_ARGUMENT": InvalidInputError}


def _clip(text: str) -> str:
    return text.encode(errors="replace")[:_LONGEST_TEXT].decode(errors="ignore")


def to_wire(error: LorelogError) -> Error:
    metadata = {name: _clip(value) for name, value in error.metadata.items()}
    return Error(reason=error.reason, message=_clip(str(error)), metadata=metadata)


def from_wire(error: Error) -> LorelogError:
    return _BY_REASON.get(error.reason, LorelogError)(error.message, dict(error.metadata))


def unserved(component: str, where: str) -> UnavailableError:
    hint = ": name its address with memory= (--memory)" if component == "memory" else ""
    return UnavailableError(f"{where} does not run the {component} service{hint}", {"unserved": component})


def is_hopeless(error: LorelogError) -> bool:
    """Whether the client is wrongly set up, so that retrying does not help."""
    return "unserved" in error.metadata or isinstance(error, _MismatchError)


def from_grpc(error: "grpc.aio.AioRpcError", method: Method, address: str) -> LorelogError:
    for key, value in error.trailing_metadata() or ():
        if key == ERROR_KEY and isinstance(value, bytes):
            return from_wire(Error.FromString(value))
    status = error.code().name
    if status == "UNIMPLEMENTED":
        return unserved(method.component, address)
    details = _NOT_CONNECTED.sub("", error.details() or status)
    if kind := _BY_STATUS.get(status):
        return kind(
            f"the call is past a limit of its size (max_call_bytes): {details}" if kind is LimitError else details
        )
    for sign, cause in _MISMATCHES.items():
        if re.search(sign, details):
            return _MismatchError(f"the server at {address} {cause} ({details})")
    if _NOT_CONNECTED.match(error.details() or ""):
        details += _hint(details, address)
    return UnavailableError(f"no answer from the {method.component} service at {address}: {details}")


def _hint(details: str, address: str) -> str:
    """A name may have several addresses, as localhost does, and gRPC tells only of the one that failed last."""
    question = "does it need TLS, or a client certificate?"
    if re.search("Socket closed|Connection reset|Broken pipe|Handshake read failed", details):
        return f". It hung up while connecting: {question}"
    if (tried := _TRIED.match(details)) and not address.startswith(unquote(tried[1])):
        return f". If it is running, it may have hung up at another address of that name: {question}"
    return ""
