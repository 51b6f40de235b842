"""Which replica serves which session."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing
from typing import Protocol

from lorelog.errors import SetupError
from lorelog.transport import Transport
from lorelog_common.caller import Caller
from lorelog_common.component import Environment
from lorelog_session.journal import SqliteJournal
from lorelog_session.settings import SessionSettings
from lorelog_session.shard import OnHandOff, Shard
from lorelog_session.store.store import Store

STORE_FILE = "sessions.db"
INDEX_FOLDER = "index"
"""Where a replica on Kafka keeps its indexes."""


class Placement(Protocol):
    @property
    def partitions(self) -> int: ...

    def partition(self, tenant: str, session_id: str) -> int:
        """The same for a whole family of forks."""
        ...

    def owner(self, partition: int, caller: Caller) -> Shard | Transport:
        """The shard, or the way to the replica that has it. Raises `UnavailableError` while nobody does."""
        ...

    def shards(self) -> Sequence[Shard]:
        """Those that this replica owns now."""
        ...

    def ready(self) -> bool: ...


class OneShard:
    def __init__(self, shard: Shard) -> None:
        self._shard = shard

    partitions = 1

    def partition(self, tenant: str, session_id: str) -> int:
        return 0

    def owner(self, partition: int, caller: Caller) -> Shard:
        return self._shard

    def shards(self) -> Sequence[Shard]:
        return [self._shard]

    def ready(self) -> bool:
        return True


@asynccontextmanager
async def embedded(env: Environment, settings: SessionSettings, on_hand_off: OnHandOff) -> AsyncIterator[Placement]:
    indexes = env.folder / INDEX_FOLDER
    if any(indexes.glob("*/*.db")) and not (env.folder / STORE_FILE).exists():
        raise SetupError(
            f"{env.folder} is a replica's folder, whose sessions are in Kafka: serve it with --kafka, and connect to "
            f"its address. To use it without those sessions, delete {indexes}"
        )
    with closing(Store(env.folder / STORE_FILE, settings, durable=True)) as store:
        shard = Shard(store, SqliteJournal(store), settings, env.clock, on_hand_off)
        try:
            yield OneShard(shard)
        finally:
            await shard.close()
