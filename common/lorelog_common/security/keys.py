"""An issuer's public keys, kept fresh."""

import asyncio
import json
from pathlib import Path
from typing import NoReturn
from urllib.parse import urlsplit

import httpx
import jwt

from lorelog.errors import SetupError, UnavailableError
from lorelog.times import SECOND
from lorelog_common.clock import Clock
from lorelog_common.logs import get_logger

ALGORITHMS = frozenset({"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"})
_SMALLEST_RSA = 2048
_LARGEST_SET = 1 << 20
_TIMEOUT = 5.0
_LEAST_BETWEEN_US = 5 * SECOND
"""Anybody can present a token with an unknown key id, so that must not drive requests to the issuer."""
logger = get_logger(__name__)


class KeySet:
    def __init__(self, source: str, refresh: float, clock: Clock) -> None:
        url = urlsplit(source)
        local = url.scheme == "http" and url.hostname in ("localhost", "127.0.0.1", "::1")
        if "://" in source and url.scheme != "https" and not local:
            raise SetupError("--auth-jwks must be a file or an https URL: keys that come in the clear prove nothing")
        self._source, self._refresh, self._clock, self._local = source, refresh, clock, local
        self._keys: list[jwt.PyJWK] | None = None
        self._reading: asyncio.Task[None] | None = None
        self._read_us = 0
        if "://" not in source:
            try:
                self._keys = _usable(self._fetch())
            except (OSError, ValueError) as error:
                raise SetupError(f"cannot use --auth-jwks {source}: {error}") from None

    def ready(self) -> bool:
        return self._keys is not None

    async def matching(self, key_id: str | None, algorithm: str) -> list[jwt.PyJWK]:
        """A key that is not known may be new, so the set is read again."""
        if not self._known(key_id, algorithm):
            await self._read(unless_within_us=_LEAST_BETWEEN_US)
        if not self.ready():
            raise UnavailableError("the token cannot be checked yet: the issuer's keys could not be read")
        return self._known(key_id, algorithm)

    async def keep_fresh(self) -> NoReturn:
        while True:
            await self._read(unless_within_us=0)
            await asyncio.sleep(self._refresh if self._keys else min(self._refresh, 2))

    def _known(self, key_id: str | None, algorithm: str) -> list[jwt.PyJWK]:
        keys = self._keys or ()
        return [key for key in keys if key.algorithm_name == algorithm and key_id in (None, key.key_id)]

    async def _read(self, unless_within_us: int) -> None:
        if self._reading is None or (self._reading.done() and abs(self._clock() - self._read_us) >= unless_within_us):
            self._read_us, self._reading = self._clock(), asyncio.create_task(self._replace())
        await asyncio.shield(self._reading)

    async def _replace(self) -> None:
        try:
            async with asyncio.timeout(2 * _TIMEOUT):
                self._keys = await asyncio.to_thread(lambda: _usable(self._fetch()))
        except (OSError, ValueError, httpx.HTTPError) as error:
            logger.warning("the issuer's keys could not be read", error=repr(error), keys_kept=len(self._keys or ()))

    def _fetch(self) -> bytes:
        if "://" not in self._source:
            return Path(self._source).read_bytes()
        with httpx.stream("GET", self._source, timeout=_TIMEOUT, trust_env=not self._local) as response:
            if response.status_code != httpx.codes.OK:
                raise ValueError(f"the issuer answered {response.status_code}")
            body = b""
            for chunk in response.iter_bytes():
                if len(body := body + chunk) > _LARGEST_SET:
                    raise ValueError("the key set is larger than 1 MiB")
            return body


def _usable(body: bytes) -> list[jwt.PyJWK]:
    """A set with nothing usable in it is an answer too: it revokes every key."""
    document = json.loads(body)
    if not isinstance(document, dict) or not isinstance(document.get("keys"), list):
        raise ValueError('it is not a JSON Web Key Set, which looks like {"keys": [...]}')
    signing = [key for key in document["keys"] if isinstance(key, dict) and key.get("use", "sig") == "sig"]
    try:
        keys = jwt.PyJWKSet(signing).keys
    except jwt.PyJWTError:
        keys = []
    keys = [key for key in keys if key.algorithm_name in ALGORITHMS and not _is_weak(key)]
    if not keys:
        logger.warning("the issuer has no key that lorelog accepts", algorithms=sorted(ALGORITHMS))
    return keys


def _is_weak(key: jwt.PyJWK) -> bool:
    return bool(key.key_type == "RSA" and key.key.key_size < _SMALLEST_RSA)
