"""Creates the collections, and checks that Weaviate's keyword search can be trusted."""

import contextlib
import secrets

from lorelog.errors import UnavailableError
from lorelog_memory.index.base import FOREVER, Entry, Search, Span
from lorelog_memory.index.weaviate import layout
from lorelog_memory.index.weaviate.connection import Connection, MisconfiguredError, MissingError, OutageError

PROBE = "probe-"
"""Begins the name of a tenant that a check is using."""


async def prepare(weaviate: Connection, names: layout.Collections, flavour: str) -> None:
    """It is safe for any number of replicas at once."""
    for schema in layout.schemas(names, flavour):
        path = f"schema/{schema['class']}"
        try:
            await weaviate.rest("GET", path, quick=True)
        except MissingError:
            try:
                await weaviate.rest("POST", "schema", schema)
            except UnavailableError as error:
                if "already exists" not in str(error):
                    raise
    if not await _finds_recent_writes(weaviate, names.memories):
        # The engine is chosen when a collection is made, so this one would fail under the right setting too.
        await weaviate.rest("DELETE", f"schema/{names.memories}")
        raise MisconfiguredError(
            "this Weaviate's keyword search leaves out recent writes: start it with USE_INVERTED_SEARCHABLE=false, "
            "or upgrade it to a release from after June 2026"
        )


async def _finds_recent_writes(weaviate: Connection, collection: str) -> bool:
    tenant, tenants, always = PROBE + secrets.token_hex(8), f"schema/{collection}/tenants", Span(0, FOREVER)
    await weaviate.rest("POST", tenants, [{"name": tenant}])
    try:
        for batch in ({str(number): ["common"] for number in range(20)}, {"rare": ["rare", "common"]}):
            entries = [Entry(name, terms, None, 0, always, 0, always) for name, terms in batch.items()]
            await weaviate.put([layout.entry_object(collection, tenant, entry) for entry in entries])
        request = layout.searches(collection, tenant, Search(["common", "rare"], limit=3))["keyword"]
        return next(iter(layout.scores(await weaviate.search(request, quick=False))), None) == "rare"
    finally:
        with contextlib.suppress(OutageError):
            await weaviate.rest("DELETE", tenants, [tenant])
