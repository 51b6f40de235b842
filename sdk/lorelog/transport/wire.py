"""How errors and identities travel over gRPC."""

import re
from collections.abc import Iterator

import grpc

from lorelog.errors import InvalidInputError, LimitError, LorelogError, UnavailableError
from lorelog.transport.base import Method
from lorelog.v1.errors_pb2 import Error

ERROR_KEY = "lorelog-error-bin"
REASON_KEY = "lorelog-reason"
TENANT_KEY = "lorelog-tenant-bin"
FORWARDED_KEY = "lorelog-forwarded"

_LONGEST_TEXT = 1500
"""In bytes. gRPC drops a call whose metadata passes 8 KiB."""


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
    """Retrying does not help with this one."""
    return UnavailableError(f"{where} does not run the {component} service", {"unserved": component})


def from_grpc(error: grpc.aio.AioRpcError, method: Method, address: str) -> LorelogError:
    for key, value in error.trailing_metadata() or ():
        if key == ERROR_KEY and isinstance(value, bytes):
            return from_wire(Error.FromString(value))
    status = error.code().name
    if status == "UNIMPLEMENTED":
        return unserved(method.component, address)
    details = re.sub(r"^failed to connect to all addresses; last error: \w+: ", "", error.details() or status)
    if kind := _BY_STATUS.get(status):
        return kind(
            f"the call is past a limit of its size (max_call_bytes): {details}" if kind is LimitError else details
        )
    return UnavailableError(f"no answer from the {method.component} service at {address}: {details}")
