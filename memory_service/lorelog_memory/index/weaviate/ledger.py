"""Every scope's mark and last use, and putting idle tenants to sleep, which Weaviate never does by itself."""

import contextlib
from collections import OrderedDict
from collections.abc import AsyncIterator, Sequence
from typing import Any

from lorelog.times import SECOND
from lorelog_common.clock import Clock
from lorelog_memory.index.base import Mark
from lorelog_memory.index.weaviate import layout
from lorelog_memory.index.weaviate.connection import Connection, MissingError
from lorelog_memory.index.weaviate.schema import PROBE
from lorelog_memory.settings import WeaviateSettings

_PAGE = 2000
_TENANTS_PER_CALL = 100


class Ledger:
    def __init__(
        self, weaviate: Connection, names: layout.Collections, settings: WeaviateSettings, clock: Clock
    ) -> None:
        self._weaviate, self._names, self._clock = weaviate, names, clock
        self._tenants = f"schema/{names.memories}/tenants"
        self._idle_us, self._most_active = int(settings.weaviate_idle_after * SECOND), settings.weaviate_max_active
        self._used: OrderedDict[str, int] = OrderedDict()
        self._looked_us = clock()
        self._awake: set[str] = set()

    def touch(self, scope: str) -> None:
        self._used[scope] = self._clock()
        self._used.move_to_end(scope)

    def forget(self, scope: str) -> None:
        self._used.pop(scope, None)

    async def marks(self) -> dict[str, Mark]:
        """A tenant without a line here has the empty mark, and so is compared with the record like any other."""
        tenants = await self._weaviate.rest("GET", self._tenants) or ()
        marks = {tenant["name"]: Mark() for tenant in tenants if not tenant["name"].startswith(PROBE)}
        async for line in self._lines():
            if (scope := line["scope"].text_value) in marks and line["mark"].text_value:
                marks[scope] = layout.read_mark(line["mark"].text_value)
        return marks

    async def let_go(self) -> None:
        surplus = list(self._used)[: max(0, len(self._used) - self._most_active)]
        await self._deactivate(surplus)
        if (now := self._clock()) - self._looked_us >= self._idle_us // 4:
            await self._deactivate(await self._idle(now))
            self._looked_us = now

    async def _idle(self, now_us: int) -> list[str]:
        """Tenants that no replica has used for long enough, whichever replica woke them."""
        if lately := [(scope, at) for scope, at in self._used.items() if at >= self._looked_us]:
            await self._weaviate.put([layout.use_object(self._names, scope, at) for scope, at in lately])
        tenants = await self._weaviate.rest("GET", self._tenants) or ()
        # One that is seen for the first time may be in use by a replica that has not said so yet.
        before = self._awake
        self._awake = {each["name"] for each in tenants if each["activityStatus"] in ("HOT", "ACTIVE")}
        used = {
            line["scope"].text_value: line["used"].int_value async for line in self._lines() if line["used"].int_value
        }
        used |= {scope: max(at, used.get(scope, 0)) for scope, at in self._used.items()}
        return [scope for scope in before & self._awake if now_us - used.get(scope, 0) >= self._idle_us]

    async def _deactivate(self, scopes: Sequence[str]) -> None:
        for start in range(0, len(scopes), _TENANTS_PER_CALL):
            batch = scopes[start : start + _TENANTS_PER_CALL]
            for scope in batch:
                self.forget(scope)
            # If one has been dropped meanwhile, the others are left to the next look for idle ones.
            with contextlib.suppress(MissingError):
                await self._weaviate.rest(
                    "PUT", self._tenants, [{"name": name, "activityStatus": "INACTIVE"} for name in batch]
                )

    async def _lines(self) -> AsyncIterator[Any]:
        after = ""
        while True:
            request = layout.request(
                self._names.ledger, "", ["scope", "mark", "used"], _PAGE, after=after, metadata={"uuid": True}
            )
            page = await self._weaviate.search(request, quick=False)
            for result in page:
                yield result.properties.non_ref_props.fields
            if len(page) < _PAGE:
                return
            after = page[-1].metadata.id
