"""A disposable copy of one partition: the store, how far it has read, and what the partition's owner must clear up.

Compaction removes erased events at times of its own, so the fold must end in the same state whichever of them it still
sees. It does, because the `erased` and `redaction` events that order a removal outlive what they remove.
"""

import asyncio
import sqlite3
from collections.abc import Iterable, Sequence
from pathlib import Path

from lorelog.errors import SetupError
from lorelog.v1.topics_pb2 import SessionRecord
from lorelog_common.logs import get_logger
from lorelog_common.tasks import to_the_end
from lorelog_common.topics.kafka.wire import Stored
from lorelog_session.kafka import records
from lorelog_session.kafka.records import Name
from lorelog_session.kinds import kind_of
from lorelog_session.settings import SessionSettings
from lorelog_session.store.store import Store

logger = get_logger(__name__)

_TABLES = """
    CREATE TABLE IF NOT EXISTS progress (identity TEXT NOT NULL, position INTEGER NOT NULL);
    -- Writers that have claimed the partition and are not fenced.
    CREATE TABLE IF NOT EXISTS owners (producer INTEGER PRIMARY KEY, claimed_at INTEGER NOT NULL);
    -- Records that are erased or stray, and have no tombstone yet.
    CREATE TABLE IF NOT EXISTS doomed (
        incarnation TEXT, seq INTEGER, origin INTEGER, PRIMARY KEY (incarnation, seq, origin)
    ) WITHOUT ROWID;
"""


def delete(path: Path) -> None:
    for suffix in ("-wal", "-shm", ""):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


class Index:
    def __init__(self, path: Path, settings: SessionSettings) -> None:
        try:
            self._open(path, settings)
        except (SetupError, sqlite3.DatabaseError) as error:
            logger.warning("an index cannot be used, and will be rebuilt", path=str(path), error=str(error))
            delete(path)
            self._open(path, settings)
        self._unscrubbed = True

    def _open(self, path: Path, settings: SessionSettings) -> None:
        self.store = Store(path, settings, durable=False)
        self._db = self.store.db
        try:
            self._db.executescript(_TABLES)
            row = self._db.execute("SELECT identity FROM progress").fetchone()
        except sqlite3.DatabaseError:
            self.close()
            raise
        self.identity: str | None = row[0] if row else None

    def close(self) -> None:
        self.store.close()

    def identify(self, identity: str) -> None:
        self._db.execute("INSERT INTO progress VALUES (?, 0)", (identity,))
        self.identity = identity

    @property
    def position(self) -> int:
        """The offset of the first record that it has not seen."""
        return int(self._db.execute("SELECT position FROM progress").fetchone()[0])

    def move_to(self, position: int) -> None:
        self._db.execute("UPDATE progress SET position = ?", (position,))

    def defer(self) -> None:
        """Keeps what is written from now on in one open transaction, until `save`."""
        self._db.execute("BEGIN IMMEDIATE")

    @property
    def deferring(self) -> bool:
        """A fault such as a full disk ends the transaction too, and undoes it."""
        return self._db.in_transaction

    def save(self, position: int) -> None:
        self.move_to(position)
        self._db.execute("COMMIT")

    def owners(self) -> list[int]:
        """Their producer ids, in the order of their claims."""
        return [producer for (producer,) in self._db.execute("SELECT producer FROM owners ORDER BY claimed_at")]

    def drop_owner(self, producer: int) -> None:
        self._db.execute("DELETE FROM owners WHERE producer = ?", (producer,))

    def doomed(self, limit: int) -> list[Name]:
        return self._db.execute("SELECT * FROM doomed LIMIT ?", (limit,)).fetchall()

    def doom(self, names: Sequence[Name]) -> None:
        if names:
            self._db.executemany("INSERT OR IGNORE INTO doomed VALUES (?, ?, ?)", names)
            self._unscrubbed = True

    async def scrub(self) -> None:
        """Removes the bytes of what was erased from its files."""
        if self._unscrubbed:
            await to_the_end(asyncio.to_thread(self.store.scrub))
            self._unscrubbed = False

    def bury(self, names: Iterable[Name]) -> None:
        self._db.executemany("DELETE FROM doomed WHERE incarnation = ? AND seq = ? AND origin = ?", names)

    def fold(self, batch: Iterable[Stored]) -> None:
        """Applies one batch, inside a transaction of the store."""
        strays: set[str] = set()
        for record in batch:
            kind, rest = records.split(record)
            if kind == records.EVENT:
                name = records.name_of(rest)
                if record.value is None:
                    self.bury([name])
                elif name[0] in strays or not self._apply(SessionRecord.FromString(record.value), name[2]):
                    strays.add(name[0])  # A call counts whole or not at all.
                    self.doom([name])
            elif kind == records.OWNER:
                if record.value is None:
                    self.drop_owner(int(rest))
                else:
                    self._db.execute("INSERT OR IGNORE INTO owners VALUES (?, ?)", (int(rest), record.offset))
        changes = self.store.changes
        self.doom(changes.removed)
        changes.added.clear()
        changes.removed.clear()

    def _apply(self, record: SessionRecord, origin: int) -> bool:
        """False for a stray: an event of an erased session, or one whose place is taken."""
        store, event = self.store, record.event
        kind = kind_of(event)
        if not kind:
            raise SetupError(f"event {event.seq} of a session is of a kind that this release does not know: upgrade")
        if kind == "erased":
            if erased := store.by_incarnation(record.incarnation):
                store.erase(erased, event.time_us)
            return True
        log = store.find(record.tenant, record.session_id)
        if kind == "created":
            if log or store.by_incarnation(record.incarnation):
                return False
            if event.created.parent_incarnation:
                if not (parent := store.by_incarnation(event.created.parent_incarnation)):
                    return False
                store.pad(parent, event.seq - 1)
            store.create(record.tenant, record.session_id, record.incarnation, event, origin)
            return True
        if log is None or log.incarnation != record.incarnation or event.seq <= log.head:
            return False
        if event.seq > log.head + 1:
            store.pad(log, event.seq - 1)
        store.add(log, event, kind, origin)
        return True
