"""Exact JSON values that an application keeps under a namespace and key."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from lorelog import exactjson
from lorelog.aio import memory_requests as build
from lorelog.aio.memory_requests import arguments, named
from lorelog.aio.rpc import Rpc
from lorelog.arguments import texts, whole
from lorelog.memories import Item
from lorelog.times import Duration
from lorelog.v1 import store_pb2 as pb

Namespace = Sequence[str] | str
"""Labels, as in `("users", "ana", "notes")`. A string is one label."""

_PAGE = 1000


def _labels(namespace: Namespace) -> Sequence[str]:
    return texts(namespace, "each label of a namespace")


def _check_window(limit: int | None, offset: int) -> None:
    whole(limit or 0, "limit")
    whole(offset, "offset", most=2**31)


class Store:
    def __init__(self, rpc: Rpc) -> None:
        self._rpc = rpc

    async def put(
        self,
        namespace: Namespace,
        key: str,
        value: Any,
        *,
        user: str | None = None,
        expires: datetime | Duration | None = None,
    ) -> None:
        """Forgetting `user` deletes the value. Under `("users", "ana", ...)` it is Ana's without saying so."""
        await self.write([(namespace, key, value)], user=user, expires=expires)

    async def delete(self, namespace: Namespace, key: str) -> None:
        await self.write(deletes=[(namespace, key)])

    async def write(
        self,
        puts: Iterable[tuple[Namespace, str, Any]] = (),
        deletes: Iterable[tuple[Namespace, str]] = (),
        *,
        user: str | None = None,
        expires: datetime | Duration | None = None,
    ) -> None:
        """Deletes and then puts, up to 1,000 values, together or not at all."""
        request, expires_us = pb.WriteValuesRequest(), build.expires_us(expires)
        with arguments():
            for namespace, key in deletes:
                request.values.add(namespace=_labels(namespace), key=build.string(key, "key"))
            for namespace, key, value in puts:
                request.values.add(
                    namespace=_labels(namespace),
                    key=build.string(key, "key"),
                    json=exactjson.dumps(value),
                    user=named(user, "user"),
                    expires_us=expires_us,
                )
        await self._rpc.call(request, pb.WriteValuesResponse)

    async def get(self, namespace: Namespace, key: str, default: Any = None) -> Any:
        """The value, exactly as it was put."""
        (item,) = await self.items([(namespace, key)])
        return default if item is None else item.value

    async def items(self, names: Iterable[tuple[Namespace, str]]) -> list[Item | None]:
        """For each of up to 1,000 names, the value with its times and its user."""
        with arguments():
            request = pb.GetValuesRequest(
                names=[
                    pb.ValueName(namespace=_labels(namespace), key=build.string(key, "key")) for namespace, key in names
                ]
            )
        reply = await self._rpc.call(request, pb.GetValuesResponse)
        return [Item.read(value) if value.json else None for value in reply.values]

    async def search(
        self,
        namespace: Namespace = (),
        query: str | None = None,
        *,
        filter: Mapping[str, Any] | None = None,
        limit: int | None = None,
        offset: int = 0,
    ) -> list[Item]:
        """The values in and under a namespace, by namespace and key, or with a `query` the best match first.

        `filter` gives fields to match, as in `{"status": "open", "score": {"$gte": 3}}`.
        """
        _check_window(limit, offset)
        with arguments():
            request = pb.SearchValuesRequest(
                prefix=_labels(namespace),
                filter_json=exactjson.dumps(dict(filter), "filter") if filter else b"",
                query=build.well_formed(query or ""),
                offset=offset,
            )
        found: list[Item] = []
        while limit is None or len(found) < limit:
            request.page_size = _PAGE if limit is None else min(limit - len(found), _PAGE)
            reply = await self._rpc.call(request, pb.SearchValuesResponse)
            scores = reply.scores or [None] * len(reply.values)
            found += map(Item.read, reply.values, scores)
            if not reply.next_page_token:
                break
            request.page_token = reply.next_page_token
        return found

    async def namespaces(
        self,
        prefix: Namespace = (),
        suffix: Namespace = (),
        *,
        max_depth: int | None = None,
        limit: int | None = None,
        offset: int = 0,
    ) -> list[tuple[str, ...]]:
        """The namespaces that hold values, in order. In `prefix` and `suffix`, `"*"` matches any label."""
        _check_window(limit, offset)
        end = None if limit is None else offset + limit
        with arguments():
            request = pb.ListNamespacesRequest(
                prefix=_labels(prefix),
                suffix=_labels(suffix),
                max_depth=max_depth or 0,
                page_size=min(end or _PAGE, _PAGE),
            )
        found: list[tuple[str, ...]] = []
        while end is None or len(found) < end:
            reply = await self._rpc.call(request, pb.ListNamespacesResponse)
            found += (tuple(namespace.labels) for namespace in reply.namespaces)
            if not reply.next_page_token:
                break
            request.page_token = reply.next_page_token
        return found[offset:end]
