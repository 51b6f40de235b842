"""Signing and checking JWTs."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import jwt

from lorelog.errors import UnauthenticatedError
from lorelog_common.auth import Credentials
from lorelog_common.caller import Caller
from lorelog_common.clock import Clock
from lorelog_common.limits import Limits
from lorelog_common.security import claims
from lorelog_common.security.settings import AuthSettings

if TYPE_CHECKING:
    from lorelog_common.security.keys import KeySet

_SECRET_ALGORITHM = "HS256"
_LONGEST = 8192
_REMEMBERED = 1024
_CHECKED_BY_US: Any = {f"verify_{claim}": False for claim in ("exp", "nbf", "iat", "sub", "jti")}


def sign(payload: dict[str, Any], secret: str) -> str:
    return jwt.encode(payload, secret, _SECRET_ALGORITHM)


class _Signed(NamedTuple):
    """A token whose signature has been checked."""

    key_id: str | None
    algorithm: str
    key: Any
    payload: Mapping[str, Any]


class Verifier:
    """An `Authenticator`. Each key has one algorithm, so a token cannot choose how it is checked."""

    def __init__(self, settings: AuthSettings, keys: "KeySet | None", limits: Limits, clock: Clock) -> None:
        self._settings, self._keys, self._limits, self._clock = settings, keys, limits, clock
        self._secrets = settings.secrets()
        self._signed: dict[str, _Signed] = {}

    async def __call__(self, credentials: Credentials) -> Caller:
        if not (token := credentials.token):
            raise UnauthenticatedError("this server needs a token: `lorelog token` makes one")
        if len(token) > _LONGEST or not token.isascii():
            raise UnauthenticatedError("the token is not a JWT of at most 8 KiB")
        try:
            payload = await self._payload(token)
        except (jwt.InvalidAudienceError, jwt.InvalidIssuerError, jwt.MissingRequiredClaimError):
            raise UnauthenticatedError("the token's issuer or audience is not the one this server expects") from None
        except (jwt.PyJWTError, RecursionError):
            raise UnauthenticatedError("the token is not a well-formed JWT") from None
        return claims.to_caller(payload, credentials, self._settings, self._limits, self._clock())

    async def _payload(self, token: str) -> Mapping[str, Any]:
        """A token comes with every call, so its signature is checked again only once its key is no longer trusted."""
        signed = self._signed.pop(token, None)
        if not signed or signed.key not in await self._trusted(signed.key_id, signed.algorithm):
            signed = await self._verify(token)
        if len(self._signed) >= _REMEMBERED:
            del self._signed[next(iter(self._signed))]
        self._signed[token] = signed
        return signed.payload

    async def _trusted(self, key_id: str | None, algorithm: str) -> list[Any]:
        if algorithm == _SECRET_ALGORITHM:
            return self._secrets
        return [each.key for each in await self._keys.matching(key_id, algorithm)] if self._keys else []

    async def _verify(self, token: str) -> _Signed:
        header = jwt.get_unverified_header(token)
        key_id, algorithm = header.get("kid"), str(header.get("alg"))
        audience, issuer = self._settings.auth_audience, self._settings.auth_issuer
        for key in await self._trusted(key_id, algorithm):
            try:
                payload = jwt.decode(token, key, [algorithm], _CHECKED_BY_US, audience=audience, issuer=issuer)
            except jwt.InvalidSignatureError:
                continue
            return _Signed(key_id, algorithm, key, payload)
        raise UnauthenticatedError("the token is not signed with a key that this server trusts")
