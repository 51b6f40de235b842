"""`MemoryIndex` on Weaviate: a tenant for each scope, so that no user's words move another's ranks."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from lorelog.errors import SetupError, UnavailableError
from lorelog_common.clock import Clock
from lorelog_common.logs import get_logger
from lorelog_memory.index.base import Entry, Hits, Mark, Search
from lorelog_memory.index.weaviate import layout, schema
from lorelog_memory.index.weaviate.connection import Connection, MisconfiguredError, MissingError, OutageError
from lorelog_memory.index.weaviate.ledger import Ledger
from lorelog_memory.settings import WeaviateSettings

T = TypeVar("T")
log = get_logger(__name__)

_PAUSES = (0.05, 0.3)
"""A call fails if its tenant is being put to sleep just then, so it is made again after each of these."""
_DELETES_PER_CALL = 1000
_WITHOUT = "recall answers from the record until Weaviate is back"


class WeaviateIndex:
    """Once Weaviate has failed to answer, every call fails at once until `maintain` finds it back."""

    def __init__(self, settings: WeaviateSettings, flavour: str, clock: Clock) -> None:
        self._names, self._flavour = layout.Collections.of(settings.weaviate_prefix, flavour), flavour
        self._weaviate = Connection(settings)
        self._ledger = Ledger(self._weaviate, self._names, settings, clock)
        self._outage = "Weaviate has not been reached yet"

    async def start(self) -> None:
        """Refuses a Weaviate that is set up wrongly. One that is down is checked when it comes back."""
        try:
            await self._prepare()
        except MisconfiguredError as error:
            raise SetupError(str(error)) from None
        except UnavailableError as error:
            self._outage = str(error)
            log.warning(_WITHOUT, reason=str(error))

    async def create(self, scope: str, epoch: str) -> None:
        async def work() -> None:
            await self._weaviate.rest("POST", f"schema/{self._names.memories}/tenants", [{"name": scope}])
            await self._weaviate.put(layout.mark_objects(self._names, scope, Mark(epoch)))

        await self._call(lambda: self._with_schema(work), scope)

    async def apply(self, scope: str, entries: Sequence[Entry], removed: Sequence[str], mark: Mark) -> None:
        async def work() -> None:
            for start in range(0, len(removed), _DELETES_PER_CALL):
                gone = layout.named(*removed[start : start + _DELETES_PER_CALL])
                await self._weaviate.delete(self._names.memories, scope, gone)
            if entries:
                await self._weaviate.put([layout.entry_object(self._names.memories, scope, entry) for entry in entries])
            # A call of its own: a batch's vectors are written out only when the next batch is.
            await self._weaviate.put(layout.mark_objects(self._names, scope, mark))

        await self._call(lambda: self._with_schema(work), scope)

    async def search(self, scope: str, search: Search) -> Hits:
        async def work() -> Hits:
            requests = layout.searches(self._names.memories, scope, search)
            mark, lists = await asyncio.gather(
                self._mark(scope), asyncio.gather(*map(self._weaviate.search, requests.values()))
            )
            return Hits(mark, **{name: layout.scores(found) for name, found in zip(requests, lists, strict=True)})

        try:
            return await self._call(work, scope)
        except MissingError:
            return Hits()

    async def mark(self, scope: str) -> Mark:
        try:
            return await self._call(lambda: self._mark(scope), scope)
        except MissingError:
            return Mark()

    async def marks(self) -> dict[str, Mark]:
        return await self._call(lambda: self._with_schema(self._ledger.marks))

    async def drop(self, scope: str) -> None:
        self._ledger.forget(scope)
        await self._call(lambda: self._drop(self._names, scope))

    async def scrub(self, scope: str) -> None:
        """A dropped tenant's files are gone already. What is left is the scope's copy under any earlier model."""

        async def work() -> None:
            everything = (await self._weaviate.rest("GET", "schema")).get("classes") or ()
            for names in self._names.others([collection["class"] for collection in everything]):
                await self._drop(names, scope)

        await self._call(work)

    async def maintain(self) -> None:
        if self._outage:
            try:
                await self._prepare()
            except MisconfiguredError as error:
                if self._outage != str(error):
                    log.error(_WITHOUT, reason=str(error))
                self._outage = str(error)
                raise
            log.info("Weaviate is back")
        await self._call(lambda: self._weaviate.rest("GET", ".well-known/ready", quick=True))
        await self._call(lambda: self._with_schema(self._ledger.let_go))

    async def close(self) -> None:
        await self._weaviate.close()

    async def _prepare(self) -> None:
        await schema.prepare(self._weaviate, self._names, self._flavour)
        self._outage = ""

    async def _with_schema(self, work: Callable[[], Awaitable[T]]) -> T:
        try:
            return await work()
        except MissingError:
            await self._prepare()
            return await work()

    async def _call(self, work: Callable[[], Awaitable[T]], scope: str = "") -> T:
        pauses = iter(_PAUSES)
        while not self._outage:
            if scope:
                self._ledger.touch(scope)
            try:
                return await work()
            except MissingError:
                self._ledger.forget(scope)
                raise
            except OutageError as error:
                if not self._outage:
                    log.warning(_WITHOUT, reason=str(error))
                self._outage = str(error)
            except UnavailableError:
                if (pause := next(pauses, None)) is None:
                    raise
                await asyncio.sleep(pause)
        raise UnavailableError(self._outage)

    async def _mark(self, scope: str) -> Mark:
        request = layout.request(self._names.memories, scope, ["mark"], 1, filters=layout.named("mark"))
        for result in await self._weaviate.search(request):
            return layout.read_mark(result.properties.non_ref_props.fields["mark"].text_value)
        return Mark()

    async def _drop(self, names: layout.Collections, scope: str) -> None:
        with contextlib.suppress(MissingError):
            await self._weaviate.rest("DELETE", f"schema/{names.memories}/tenants", [scope])
        with contextlib.suppress(MissingError):
            await self._weaviate.delete(names.ledger, None, layout.named(f"mark {scope}", f"used {scope}"))
