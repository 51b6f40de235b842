"""Keeps a memory that was recalled just before it was forgotten from being recorded just after."""

import secrets
from collections import OrderedDict
from collections.abc import Iterable

from lorelog.v1.context_pb2 import BuildContextRequest

_KEPT = 10_000


class RecentlyForgotten:
    """A client takes a ticket before it recalls, and shows it with the memories that it offers.

    Only what was forgotten in between is refused, so a fact that is told again later is recalled as usual.
    """

    def __init__(self) -> None:
        self._name = secrets.token_hex(8)
        self._count = self._complete_since = 0
        self._when: OrderedDict[tuple[str, str], int] = OrderedDict()

    def add(self, tenant: str, memory_ids: Iterable[str]) -> None:
        self._count += 1
        for memory_id in memory_ids:
            self._when[tenant, memory_id] = self._count
            self._when.move_to_end((tenant, memory_id))
        while len(self._when) > _KEPT:
            _, self._complete_since = self._when.popitem(last=False)

    def ticket(self) -> str:
        return f"{self._name}:{self._count}"

    def screen(self, tenant: str, request: BuildContextRequest) -> bool:
        """Removes offers that have been forgotten since the ticket. If that is unknown, removes all and says False."""
        if not request.recall_ticket or not request.memories:
            return True
        name, _, count = request.recall_ticket.partition(":")
        since = int(count[:20]) if name == self._name and count.isdecimal() else -1
        known = since >= self._complete_since
        for at in reversed(range(len(request.memories))):
            ids = request.memories[at].ids
            if not known or any(self._when.get((tenant, memory_id), 0) > since for memory_id in ids):
                del request.memories[at]
        return known
