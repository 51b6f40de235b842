"""Turning a call's credentials into a `Caller`."""

import hmac
from dataclasses import dataclass, field
from typing import Protocol

from lorelog.errors import UnauthenticatedError
from lorelog_common.caller import DEFAULT_TENANT, Caller


@dataclass(frozen=True, slots=True)
class Credentials:
    token: str | None = field(repr=False)
    tenant: str | None
    """The tenant asked for, which only a server without auth or a service token honours."""
    forwarded: bool = False


class Authenticator(Protocol):
    async def __call__(self, credentials: Credentials) -> Caller: ...


async def anybody(credentials: Credentials) -> Caller:
    """For a server without auth, which listens on loopback alone."""
    return Caller(credentials.tenant or DEFAULT_TENANT, forwarded=credentials.forwarded)


def holders_of(secret: str) -> Authenticator:
    """For the other processes on a folder, which read the secret from it."""

    async def authenticate(credentials: Credentials) -> Caller:
        if not hmac.compare_digest((credentials.token or "").encode(), secret.encode()):
            raise UnauthenticatedError("that is not this folder's secret")
        return await anybody(credentials)

    return authenticate
