"""Calls to Weaviate, each with a deadline: REST for the schema, and gRPC for objects.

Only the generated stubs of Weaviate's client are used. The client itself takes twice as long over a search, waits a
minute for a server that is down, and logs the text of objects that fail.
"""

import asyncio
import re
import ssl
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import grpc
import httpx
from weaviate.proto.v1 import batch_delete_pb2, batch_pb2, weaviate_pb2_grpc

from lorelog.errors import SetupError, UnavailableError
from lorelog_memory.settings import WeaviateSettings

_WRITE_FACTOR = 10
"""A write may take so many times as long as a search."""
_MISSING = re.compile(
    r"tenant not found|could not find class|class \S* ?not (?:found|present)|non-existing index", re.I
)
_OUTAGE = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED)
_REFUSED = re.compile(r"extract auth|unauthorized|forbidden", re.I)
_WRONG_KEY = "Weaviate refused the key: check --weaviate-api-key (LORELOG_WEAVIATE_API_KEY)"


class MissingError(UnavailableError):
    """There is no such collection or tenant."""


class OutageError(UnavailableError):
    """Weaviate did not answer."""


class MisconfiguredError(OutageError):
    """Weaviate cannot be used until a setting changes."""


class Connection:
    def __init__(self, settings: WeaviateSettings) -> None:
        url = _url(settings)
        headers = {"authorization": f"Bearer {settings.weaviate_api_key.strip()}"} if settings.weaviate_api_key else {}
        target = settings.weaviate_grpc or f"{f'[{url.host}]' if ':' in url.host else url.host}:50051"
        options = [
            ("grpc.initial_reconnect_backoff_ms", 200),
            ("grpc.max_reconnect_backoff_ms", 1000),
            ("grpc.max_receive_message_length", -1),
            ("grpc.enable_http_proxy", 0),
        ]
        verify: ssl.SSLContext | bool = False
        if url.scheme == "https":
            verify, authorities = _trust(settings.weaviate_tls_ca)
            self._channel = grpc.aio.secure_channel(target, grpc.ssl_channel_credentials(authorities), options)
        else:
            self._channel = grpc.aio.insecure_channel(target, options)
        self._http = httpx.AsyncClient(
            base_url=url.join("v1/"), headers=headers, verify=verify, timeout=None, trust_env=False
        )
        self._stub: Any = weaviate_pb2_grpc.WeaviateStub(self._channel)  # type: ignore[no-untyped-call]
        self._metadata, self._timeout = tuple(headers.items()), settings.weaviate_timeout

    async def rest(self, method: str, path: str, body: object = None, *, quick: bool = False) -> Any:
        try:
            async with asyncio.timeout(self._timeout * (1 if quick else _WRITE_FACTOR)):
                response = await self._http.request(method, path, json=body)
        except (TimeoutError, httpx.RequestError) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise MisconfiguredError(
                    f"Weaviate's certificate is not trusted: see --weaviate-tls-ca ({error})"
                ) from None
            raise OutageError(f"Weaviate gave no answer over HTTP ({type(error).__name__})") from None
        if response.status_code in (401, 403):
            raise MisconfiguredError(_WRONG_KEY)
        if response.status_code in (502, 503, 504):
            raise OutageError(f"Weaviate answered {response.status_code}")
        if not response.is_success:
            kind = MissingError if response.status_code == 404 else _kind(response.text)
            raise kind(f"Weaviate answered {response.status_code} to {method} {path}: {response.text[:300].strip()}")
        try:
            return response.json() if response.content else None
        except ValueError:
            raise MisconfiguredError("the answer is not Weaviate's: check --weaviate (LORELOG_WEAVIATE)") from None

    async def search(self, request: Any, *, quick: bool = True) -> Sequence[Any]:
        reply = await self._call(self._stub.Search, request, 1 if quick else _WRITE_FACTOR)
        return list(reply.results)

    async def put(self, objects: Sequence[Any]) -> None:
        reply = await self._call(self._stub.BatchObjects, batch_pb2.BatchObjectsRequest(objects=objects), _WRITE_FACTOR)
        if reply.errors:
            first = reply.errors[0].error
            raise _kind(first)(f"Weaviate refused {len(reply.errors)} of {len(objects)} objects: {first[:200]}")

    async def delete(self, collection: str, tenant: str | None, filters: Any) -> None:
        """At most 10,000 objects."""
        request = batch_delete_pb2.BatchDeleteRequest(collection=collection, tenant=tenant, filters=filters)
        reply = await self._call(self._stub.BatchDelete, request, _WRITE_FACTOR)
        if reply.failed or reply.successful < reply.matches:
            raise UnavailableError(f"Weaviate deleted {reply.successful} of {reply.matches} objects: is its disk full?")

    async def close(self) -> None:
        await self._channel.close()
        await self._http.aclose()

    async def _call(self, method: Any, request: Any, factor: int) -> Any:
        try:
            return await method(request, metadata=self._metadata, timeout=self._timeout * factor)
        except grpc.aio.AioRpcError as error:
            details = error.details() or ""
            if error.code() in _OUTAGE:
                raise OutageError(f"Weaviate gave no answer over gRPC ({error.code().name}): {details[:200]}") from None
            if _REFUSED.search(details[:60]):
                raise MisconfiguredError(_WRONG_KEY) from None
            raise _kind(details)(f"Weaviate failed: {details[:200]}") from None


def _kind(message: str) -> type[UnavailableError]:
    return MissingError if _MISSING.search(message) else UnavailableError


def _url(settings: WeaviateSettings) -> httpx.URL:
    try:
        url = httpx.URL(settings.weaviate.rstrip("/") + "/")
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise SetupError("--weaviate (LORELOG_WEAVIATE) must look like http://host:8080 or https://host")
    if "/" in settings.weaviate_grpc:
        raise SetupError("--weaviate-grpc (LORELOG_WEAVIATE_GRPC) must look like host:50051")
    if settings.weaviate_tls_ca and url.scheme != "https":
        raise SetupError("--weaviate-tls-ca needs an https URL in --weaviate")
    return url


def _trust(path: str) -> tuple[ssl.SSLContext, bytes | None]:
    try:
        return ssl.create_default_context(cafile=path or None), Path(path).read_bytes() if path else None
    except OSError as error:
        raise SetupError(f"cannot read --weaviate-tls-ca {path}: {error}") from None
