"""Signing and checking JWTs."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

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
_CHECKED_BY_US: Any = {f"verify_{claim}": False for claim in ("exp", "nbf", "iat", "sub", "jti")}


def sign(payload: dict[str, Any], secret: str) -> str:
    return jwt.encode(payload, secret, _SECRET_ALGORITHM)


class Verifier:
    """An `Authenticator`. Each key has one algorithm, so a token cannot choose how it is checked."""

    def __init__(self, settings: AuthSettings, keys: "KeySet | None", limits: Limits, clock: Clock) -> None:
        self._settings, self._keys, self._limits, self._clock = settings, keys, limits, clock
        self._secrets = settings.secrets()

    async def __call__(self, credentials: Credentials) -> Caller:
        if not (token := credentials.token):
            raise UnauthenticatedError("this server needs a token: `lorelog token` makes one")
        if len(token) > _LONGEST or not token.isascii():
            raise UnauthenticatedError("the token is not a JWT of at most 8 KiB")
        try:
            payload = await self._decode(token)
        except (jwt.InvalidAudienceError, jwt.InvalidIssuerError, jwt.MissingRequiredClaimError):
            raise UnauthenticatedError("the token's issuer or audience is not the one this server expects") from None
        except (jwt.PyJWTError, RecursionError):
            raise UnauthenticatedError("the token is not a well-formed JWT") from None
        return claims.to_caller(payload, credentials, self._settings, self._limits, self._clock())

    async def _decode(self, token: str) -> Mapping[str, Any]:
        header = jwt.get_unverified_header(token)
        algorithm = str(header.get("alg"))
        keys: list[Any] = []
        if algorithm == _SECRET_ALGORITHM:
            keys = [*self._secrets]
        elif self._keys:
            keys = [each.key for each in await self._keys.matching(header.get("kid"), algorithm)]
        audience, issuer = self._settings.auth_audience, self._settings.auth_issuer
        for key in keys:
            try:
                return jwt.decode(token, key, [algorithm], _CHECKED_BY_US, audience=audience, issuer=issuer)
            except jwt.InvalidSignatureError:
                continue
        raise UnauthenticatedError("the token is not signed with a key that this server trusts")
