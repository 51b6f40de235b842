"""The fold from events into the index. A writer and a standby both go through it."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

import msgspec

from lorelog.v1.events_pb2 import Erased, Event, Redacted
from lorelog_common import sqlite
from lorelog_session.kinds import NUMBERS, WRITES, kind_of
from lorelog_session.rules.lifecycle import look_by
from lorelog_session.settings import SessionSettings
from lorelog_session.status import Status
from lorelog_session.store.cursors import Cursors
from lorelog_session.store.log import FOREVER, Log, Segment, decode
from lorelog_session.store.schema import MIGRATIONS
from lorelog_session.tags import tags_of

_CACHED_SESSIONS = 10_000
_PAGE = 8192
_SMALL_STORE = 4 << 20
_encode_status = msgspec.msgpack.Encoder().encode
_decode_status = msgspec.msgpack.Decoder(Status).decode


@dataclass(slots=True)
class Changes:
    """What one transaction did."""

    added: list[tuple[Log, Event]] = field(default_factory=list)
    removed: list[tuple[str, int, int]] = field(default_factory=list)
    """The incarnation, `seq` and origin of each event that was erased."""
    restated: set[str] = field(default_factory=set)
    """Incarnations that had more than a plain write."""


class Store:
    def __init__(self, path: Path, settings: SessionSettings, *, durable: bool) -> None:
        self.db = sqlite.connect(path, MIGRATIONS, durable=durable)
        self.cursors = Cursors(self.db)
        self.changes = Changes()
        self._settings, self._durable = settings, durable
        self._cache: dict[tuple[str, str], Log] = {}

    def close(self) -> None:
        self.db.close()

    @contextmanager
    def transaction(self) -> Iterator[Changes]:
        """It lands whole or not at all. In a store that is not durable, it may be part of a longer one."""
        nested, self.changes = not self._durable and self.db.in_transaction, Changes()
        try:
            self.db.execute("SAVEPOINT part" if nested else "BEGIN IMMEDIATE")
            yield self.changes
            self.cursors.release()
            self.db.execute("RELEASE part" if nested else "COMMIT")
        except BaseException:
            self.roll_back(to="part" if nested else None)
            raise
        finally:
            self.changes = Changes()

    def roll_back(self, *, to: str | None = None) -> None:
        """Undoes all that is not committed, or what came after a savepoint. After some faults SQLite has undone all."""
        self._cache.clear()
        self.cursors.release()
        try:
            if to and self.db.in_transaction:
                self.db.execute(f"ROLLBACK TO {to}")
                self.db.execute(f"RELEASE {to}")
                return
        except sqlite3.Error:
            self.db.rollback()
            raise
        self.db.rollback()

    def find(self, tenant: str, session_id: str) -> Log | None:
        return self._cache.get((tenant, session_id)) or self._load("tenant = ? AND id = ?", tenant, session_id)

    def by_incarnation(self, incarnation: str) -> Log | None:
        return self._load("incarnation = ?", incarnation)

    def select(self, query: str, *values: object) -> list[Log]:
        """The sessions whose tenants and ids a query gives."""
        return [log for row in self.db.execute(query, values).fetchall() if (log := self.find(*row))]

    def unsettled(self, limit: int) -> list[Status]:
        """Of the sessions that memory has not caught up with, those that are due first. It loads no log."""
        query = "SELECT status FROM sessions WHERE due_us IS NOT NULL AND NOT settled ORDER BY due_us LIMIT ?"
        return [_decode_status(status) for (status,) in self.db.execute(query, (limit,))]

    def create(self, tenant: str, session_id: str, incarnation: str, event: Event, origin: int) -> Log:
        """Starts a session with its numbered `created` event."""
        created = event.created
        parent = self.by_incarnation(created.parent_incarnation) if created.parent_incarnation else None
        forked_at = event.seq - 1
        key = self.db.execute(
            """INSERT INTO sessions (tenant, id, incarnation, user, agent, created_us, parent, forked_at)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?)""",
            (
                *(tenant, session_id, incarnation, created.user, created.agent),
                *(event.time_us, parent and parent.key, forked_at),
            ),
        ).lastrowid
        assert key is not None
        log = Log(
            self.cursors, self._lineage(key), (tenant, session_id, incarnation, created.user), Status(head=forked_at)
        )
        log.status.written = next(log.rows("seq", 0, None, WRITES, True, False), (0,))[0]
        self.add(self._remember(log), event, "created", origin)
        return log

    def add(self, log: Log, event: Event, kind: str, origin: int | None) -> None:
        """Stores the session's next event, which is numbered and timed."""
        self._insert(log, event, kind, origin)
        for tag in tags_of(event, kind):
            self.db.execute("INSERT OR IGNORE INTO tags VALUES (?, ?, ?)", (log.key, tag, event.seq))
        if kind == "note":
            quotes = [(memory_id, log.key, event.seq) for memory_id in event.note.memory_ids]
            self.db.executemany("INSERT OR IGNORE INTO recalled VALUES (?, ?, ?)", quotes)
        elif kind == "redaction":
            self._redact(log, event)
        self.changes.added.append((log, event))
        if log.advance(event, kind):
            self._save(log, event)
        due_us = look_by(event, kind, self._settings)
        if event.seq == log.status.restoring_through:
            due_us = 0
        if due_us is not None and (log.due_us is None or due_us < log.due_us):
            self.set_due(log, due_us)

    def pad(self, log: Log, through: int) -> None:
        """Stands in for events that Kafka has compacted away. The redaction or erasure that explains it comes later."""
        for seq in range(log.head + 1, through + 1):
            self.add(log, _placeholder(seq, log.status.time_us), "redacted", None)

    def set_due(self, log: Log, due_us: int | None) -> None:
        log.due_us = due_us
        self.db.execute("UPDATE sessions SET due_us = ? WHERE key = ?", (due_us, log.key))

    def forks_of(self, log: Log) -> list[Log]:
        return self.select("SELECT tenant, id FROM sessions WHERE parent = ?", log.key)

    def notes_quoting(self, tenant: str, memory_ids: Iterable[str]) -> dict[Log, set[int]]:
        query = """SELECT id, seq FROM recalled JOIN sessions ON key = session WHERE memory = ? AND +tenant = ?"""
        notes: dict[Log, set[int]] = {}
        for memory_id in memory_ids:
            for session_id, seq in self.db.execute(query, (memory_id, tenant)).fetchall():
                if log := self.find(tenant, session_id):
                    notes.setdefault(log, set()).add(seq)
        return notes

    def erase(self, log: Log, time_us: int) -> None:
        """Removes a session that has no forks."""
        self._remove(log, "session = ?", log.key)
        for table in ("tags", "recalled"):
            self.db.execute(f"DELETE FROM {table} WHERE session = ?", (log.key,))
        self.db.execute("DELETE FROM sessions WHERE key = ?", (log.key,))
        self._cache.pop((log.tenant, log.id), None)
        self.changes.added.append((log, Event(seq=log.head + 1, time_us=time_us, erased=Erased())))
        self.changes.restated.add(log.incarnation)

    def scrub(self) -> None:
        """Takes what was erased off the disk, outside any transaction. It blocks, at times for a rewrite of the file.

        The events' content goes at once. A rewrite also takes any stray copy of an id or a name, and wins back the
        room. It is made when that is cheap: for a small store, or one that is half waste.
        """
        self.cursors.release()
        (waste,) = self.db.execute("SELECT bytes FROM waste").fetchone()
        (size,) = self.db.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()
        if waste and size <= max(2 * waste, _SMALL_STORE):
            self.db.execute("DELETE FROM events WHERE session IS NULL")
            sqlite.rewrite(self.db)
            self.db.execute("UPDATE waste SET bytes = 0")
        sqlite.scrub(self.db)

    def _insert(self, log: Log, event: Event, kind: str, origin: int | None) -> None:
        if kind == "created" and event.created.restoring_through:  # the status holds it, and the copy stays exact
            event = Event.FromString(event.SerializeToString())
            event.created.restoring_through = 0
        json = event.json
        event.ClearField("json")
        row = (log.key, event.seq, NUMBERS[kind], event.id or None, origin, event.SerializeToString(), json)
        event.json = json
        self.db.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)", row)

    def _remove(self, log: Log, where: str, *values: object) -> None:
        rows = self.db.execute(f"SELECT seq, origin FROM events WHERE {where} AND origin IS NOT NULL", values)
        self.changes.removed += [(log.incarnation, seq, origin) for seq, origin in rows]
        room = f"SELECT total(min(length(meta) + ifnull(length(json), 0), {_PAGE})) FROM events WHERE {where}"
        self.db.execute(f"UPDATE waste SET bytes = bytes + ({room})", values)
        emptied = "(session, seq, kind, id, origin, meta, json) = (NULL, NULL, NULL, NULL, NULL, NULL, NULL)"
        self.db.execute(f"UPDATE events SET {emptied} WHERE {where}", values)

    def _redact(self, log: Log, redaction: Event) -> None:
        """Leaves placeholders that owe nothing to the notes, since an index that is rebuilt never sees those."""
        for seq in sorted(redaction.redaction.seqs):
            note = log.event(seq)
            marks = [(log.key, tag, seq) for tag in tags_of(note, kind_of(note))]
            self.db.executemany("DELETE FROM tags WHERE session = ? AND tag = ? AND seq = ?", marks)
            self._remove(log, "session = ? AND seq = ?", log.key, seq)
            self.db.execute("DELETE FROM recalled WHERE session = ? AND seq = ?", (log.key, seq))
            time_us = log.event(seq - 1).time_us
            self._insert(log, _placeholder(seq, time_us), "redacted", None)
            for later in [*takewhile(lambda event: event.HasField("redacted"), log.events(after=seq))]:
                row = (_placeholder(later.seq, time_us).SerializeToString(), log.key, later.seq)
                self.db.execute("UPDATE events SET meta = ? WHERE session = ? AND seq = ?", row)

    def _save(self, log: Log, event: Event) -> None:
        self.changes.restated.add(log.incarnation)
        row = (_encode_status(log.status), log.status.settled, log.key)
        self.db.execute("UPDATE sessions SET status = ?, settled = ? WHERE key = ?", row)
        if event.HasField("sealed"):
            self.db.execute("UPDATE sessions SET sealed_us = ? WHERE key = ?", (event.time_us, log.key))
        elif log.status.scored == event.seq:
            self.db.execute("UPDATE sessions SET score = ? WHERE key = ?", (event.compacted.scores.overall, log.key))

    def _load(self, where: str, *values: object) -> Log | None:
        query = f"SELECT key, tenant, id, incarnation, user, status, due_us FROM sessions WHERE {where}"
        if not (row := self.db.execute(query, values).fetchone()):
            return None
        key, tenant, session_id, incarnation, user, status, due_us = row
        if cached := self._cache.get((tenant, session_id)):
            return cached
        log = Log(self.cursors, self._lineage(key), (tenant, session_id, incarnation, user), _decode_status(status))
        log.due_us = due_us
        query = "SELECT meta FROM events WHERE session = ? AND seq > ? ORDER BY seq DESC LIMIT 1"
        if row := self.db.execute(query, (key, log.head)).fetchone():
            last = decode(row[0], None)
            log.advance(last, kind_of(last))
        return self._remember(log)

    def _lineage(self, key: int | None) -> list[Segment]:
        segments, through = [], FOREVER
        while key is not None:
            parent, forked_at = self.db.execute(
                "SELECT parent, forked_at FROM sessions WHERE key = ?", (key,)
            ).fetchone()
            if forked_at < through:
                segments.append((key, forked_at, through))
            key, through = parent, min(through, forked_at)
        return segments[::-1]

    def _remember(self, log: Log) -> Log:
        if len(self._cache) >= _CACHED_SESSIONS:
            del self._cache[next(iter(self._cache))]
        self._cache[log.tenant, log.id] = log
        return log


def _placeholder(seq: int, time_us: int) -> Event:
    return Event(seq=seq, time_us=time_us, redacted=Redacted())
