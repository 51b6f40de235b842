"""LangGraph's store, on the values of the memory service."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import zip_longest
from typing import Any

from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    validate_op_namespace,
)

from lorelog import memories
from lorelog.batching import batches
from lorelog.contrib.common import VALUES_PER_CALL, AnyClient, async_twin, each
from lorelog.sync.bridge import wait

_ANY_LABEL = "*"


class LorelogStore(BaseStore):
    """Forgetting a user deletes that user's values.

    A value is `user`'s, which may be a function of its namespace. Without one, it belongs to the label after "users".
    """

    supports_ttl = True

    def __init__(self, client: AnyClient, *, user: str | Callable[[tuple[str, ...]], str | None] | None = None) -> None:
        self._store, self._user = async_twin(client).store, user

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return wait(self.abatch(list(ops)))

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        """As in LangGraph's own stores, a batch's reads come before its writes, and the last write of a key wins."""
        ops = list(ops)
        for op in ops:
            validate_op_namespace(op)
        results = await each(self._read, ops)
        await self._write({(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}.values())
        return results

    async def _read(self, op: Op) -> Result:
        match op:
            case GetOp():
                (item,) = await self._store.items([(op.namespace, op.key)])
                return Item(**_fields(item)) if item else None
            case SearchOp():
                found = await self._store.search(
                    op.namespace_prefix, op.query, filter=op.filter, limit=op.limit, offset=op.offset
                )
                return [SearchItem(**_fields(item), score=item.score) for item in found]
            case ListNamespacesOp():
                return await self._namespaces(op)
        return None

    async def _namespaces(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        conditions = op.match_conditions or ()
        prefix = _combined([each.path for each in conditions if each.match_type == "prefix"])
        suffix = _combined([each.path[::-1] for each in conditions if each.match_type == "suffix"])
        if prefix is None or suffix is None:
            return []
        return await self._store.namespaces(
            prefix, suffix[::-1], max_depth=op.max_depth, limit=op.limit, offset=op.offset
        )

    async def _write(self, ops: Iterable[PutOp]) -> None:
        alike: dict[tuple[str | None, float | None], list[PutOp]] = defaultdict(list)
        for op in ops:
            alike[self._user(op.namespace) if callable(self._user) else self._user, op.ttl].append(op)
        for (user, minutes), group in alike.items():
            for batch in batches(group, VALUES_PER_CALL):
                await self._store.write(
                    [(op.namespace, op.key, dict(op.value)) for op in batch if op.value is not None],
                    [(op.namespace, op.key) for op in batch if op.value is None],
                    user=user,
                    expires=None if minutes is None else minutes * 60,
                )


def _fields(item: memories.Item) -> dict[str, Any]:
    return {name: getattr(item, name) for name in ("namespace", "key", "value", "created_at", "updated_at")}


def _combined(patterns: Sequence[Sequence[str]]) -> list[str] | None:
    """The pattern that matches what all of these match, or None if nothing does."""
    labels = [set(column) - {_ANY_LABEL} for column in zip_longest(*patterns, fillvalue=_ANY_LABEL)]
    return None if any(len(each) > 1 for each in labels) else [min(each, default=_ANY_LABEL) for each in labels]
