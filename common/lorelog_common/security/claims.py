"""What a token's claims mean. A claim that is there but malformed refuses the token, and never widens it."""

from collections.abc import Collection, Mapping
from typing import Any

from lorelog.errors import PermissionDeniedError, UnauthenticatedError
from lorelog.times import SECOND
from lorelog_common.auth import Credentials
from lorelog_common.caller import DEFAULT_TENANT, Caller, Verb
from lorelog_common.limits import Limits
from lorelog_common.security.settings import TokenSettings

BROWSER_VERBS = frozenset({Verb.READ, Verb.SEND})
TENANT_VERBS = frozenset(Verb) - {Verb.SERVICE}
_CLOCK_SKEW = 60
"""In seconds. It applies to `nbf` alone: no token outlives its `exp`."""
_LATEST = 1 << 40


def to_claims(
    settings: TokenSettings,
    expires_us: int,
    tenant: str | None,
    user: str | None = None,
    session: str | None = None,
    verbs: Collection[Verb] | None = None,
) -> dict[str, Any]:
    claims = {
        "iss": settings.auth_issuer,
        "aud": settings.auth_audience,
        "exp": -(-expires_us // SECOND),
        settings.auth_tenant_claim: tenant,
        settings.auth_user_claim or "user": user,
        "session": session,
        "verbs": None if verbs is None else [verb.value for verb in Verb if verb in verbs],
    }
    return {name: value for name, value in claims.items() if value is not None}


def to_caller(
    claims: Mapping[str, Any], credentials: Credentials, settings: TokenSettings, limits: Limits, now_us: int
) -> Caller:
    """The claims are those of a token whose signature, issuer and audience have been checked."""
    expires_us = _moment_us(claims, "exp")
    if expires_us <= now_us:
        raise UnauthenticatedError("the token has expired")
    if "nbf" in claims and _moment_us(claims, "nbf") > now_us + _CLOCK_SKEW * SECOND:
        raise UnauthenticatedError("the token is not valid yet")

    verbs = _verbs(claims)
    service = verbs is not None and Verb.SERVICE in verbs
    names = settings.auth_tenant_claim, user_claim(claims, settings), "session"
    tenant, user, session = (_id(claims, name, limits) for name in names)
    narrowed = user is not None or session is not None
    if service:
        if narrowed:
            raise UnauthenticatedError("a service token cannot be for one user or session")
        tenant = credentials.tenant or tenant or DEFAULT_TENANT
    elif tenant is None:
        raise UnauthenticatedError(f"the token lacks the claim {settings.auth_tenant_claim!r}")
    elif credentials.tenant not in (None, tenant):
        raise PermissionDeniedError("the token is for another tenant")
    if verbs is None:
        verbs = BROWSER_VERBS if narrowed else TENANT_VERBS
    return Caller(tenant, user, session, verbs, expires_us, credentials.token, credentials.forwarded, not service)


def user_claim(claims: Mapping[str, Any], settings: TokenSettings) -> str:
    """A person's sign-in token has a `sub`, and must not pass for the whole tenant's. A service's names its client."""
    is_service = Verb.SERVICE in (_verbs(claims) or ())
    return settings.auth_user_claim or ("user" if is_service or "user" in claims else "sub")


def _moment_us(claims: Mapping[str, Any], name: str) -> int:
    seconds = claims.get(name)
    if isinstance(seconds, bool) or not isinstance(seconds, int | float) or not 0 <= seconds < _LATEST:
        raise UnauthenticatedError(f"the token needs the claim {name!r}, in seconds since 1970")
    return round(seconds * SECOND)


def _id(claims: Mapping[str, Any], name: str, limits: Limits) -> str | None:
    if name not in claims:
        return None
    value = claims[name]
    if not isinstance(value, str) or not value or value.encode(errors="replace").decode() != value:
        raise UnauthenticatedError(f"the token's claim {name!r} must be text that is not empty")
    limits.check_id(value, f"the token's claim {name!r}")
    return value


def _verbs(claims: Mapping[str, Any]) -> frozenset[Verb] | None:
    if "verbs" not in claims:
        return None
    named = claims["verbs"].split() if isinstance(claims["verbs"], str) else claims["verbs"]
    if not isinstance(named, list) or not all(name in [*Verb] for name in named):
        raise UnauthenticatedError(f"the token's claim 'verbs' must be a list out of: {', '.join(Verb)}")
    return frozenset(map(Verb, named))
