"""Turning a call's credentials into a `Caller`."""

import base64
import hmac
from dataclasses import dataclass, field
from typing import Protocol

import msgspec

from lorelog.errors import UnauthenticatedError
from lorelog_common.caller import DEFAULT_TENANT, Caller


@dataclass(frozen=True, slots=True)
class Credentials:
    token: str | None = field(repr=False)
    tenant: str | None
    """The tenant asked for, which with auth only a service token may choose."""
    forwarded: bool = False


class Authenticator(Protocol):
    async def __call__(self, credentials: Credentials) -> Caller: ...


def bearer(authorization: str) -> str | None:
    scheme, _, token = authorization.partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


async def anybody(credentials: Credentials) -> Caller:
    """For a server without auth, which listens on loopback alone. A service further on may check the token."""
    tenant = credentials.tenant or DEFAULT_TENANT
    return Caller(tenant, token=credentials.token, forwarded=credentials.forwarded, outside=True)


def on_behalf_of(caller: Caller, secret: str) -> str:
    """A token for `holders_of` that gives no more than this caller has."""
    return f"{secret}.{base64.urlsafe_b64encode(msgspec.msgpack.encode(caller)).decode()}"


def holders_of(secret: str) -> Authenticator:
    """For the other processes on a folder, which read the secret from it."""

    async def authenticate(credentials: Credentials) -> Caller:
        shown, _, caller = (credentials.token or "").partition(".")
        if not hmac.compare_digest(shown.encode(), secret.encode()):
            raise UnauthenticatedError("that is not this folder's secret")
        if caller:
            return msgspec.msgpack.decode(base64.urlsafe_b64decode(caller), type=Caller)
        return Caller(credentials.tenant or DEFAULT_TENANT)

    return authenticate
