"""Topics in one SQLite file, which any number of processes may share.

A queue's record is deleted once it is done. Changes are kept for a time, with a position for each group. One member
of a group consumes at a time, under a file lock, so a crash hands its records on at once and no lease has to lapse.
"""

import asyncio
import hashlib
import json
import sqlite3
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from contextlib import AbstractContextManager, asynccontextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from lorelog.errors import LimitError, SetupError, UnavailableError
from lorelog.workers import Workers
from lorelog_common import sqlite
from lorelog_common.clock import Clock
from lorelog_common.topics.base import Handler, Record, TopicName, headers_for
from lorelog_common.topics.delivery import until_done
from lorelog_common.topics.locks import try_lock

T = TypeVar("T")

POLL_SECONDS = 0.5
"""How soon a record from another process is noticed."""
PAGE = 64
MOST_CHANGES = 100_000
"""Bounds the file, and so the time that `erase` takes to rewrite it."""

MIGRATIONS = (
    """
    CREATE TABLE records (
        id INTEGER PRIMARY KEY AUTOINCREMENT, topic TEXT NOT NULL, time_us INTEGER NOT NULL,
        key TEXT NOT NULL, headers TEXT NOT NULL, value BLOB NOT NULL
    );
    CREATE INDEX records_by_topic ON records (topic, id);
    CREATE INDEX hand_offs_by_key ON records (key, value) WHERE topic = 'session.handoffs';
    CREATE TABLE groups (
        topic TEXT NOT NULL, name TEXT NOT NULL, done INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (topic, name)
    ) WITHOUT ROWID;
    """,
)

_INSERT = "INSERT INTO records SELECT NULL, ?1, ?2, ?3, ?4, ?5"
_UNLESS_WAITING = """ WHERE NOT EXISTS (
    SELECT 1 FROM records INDEXED BY hand_offs_by_key
    WHERE topic = 'session.handoffs' AND key = ?3 AND headers = ?4 AND value = ?5)"""
"""With no compactor running, a hand-off is sent again for ever."""


class SqliteTopics:
    def __init__(self, folder: Path, *, max_record_bytes: int, changes_retention: float, clock: Clock) -> None:
        self.folder = folder
        self.max_record_bytes = max_record_bytes
        self.changes_retention = changes_retention
        self.clock = clock
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._db = sqlite.connect(folder / "topics.db", MIGRATIONS, durable=False)
        self._thread = Workers(1, "lorelog-topics")
        self._topics = {name: SqliteTopic(self, name) for name in TopicName}

    def __getitem__(self, name: TopicName) -> "SqliteTopic":
        return self._topics[name]

    def close(self) -> None:
        self._thread.shutdown()
        self._db.close()

    async def run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, work, self._db)
        except sqlite3.OperationalError as error:
            raise UnavailableError(f"cannot use {self.folder / 'topics.db'}: {error}") from error

    @asynccontextmanager
    async def claim(self, role: str, *, shared: bool, refusal: str) -> AsyncIterator[None]:
        with self.lock(role, shared=shared) as held:
            if not held:
                raise SetupError(refusal)
            yield

    def lock(self, name: str, *, shared: bool = False) -> AbstractContextManager[bool]:
        (self.folder / "locks").mkdir(mode=0o700, exist_ok=True)
        return try_lock(self.folder / "locks" / hashlib.sha256(name.encode()).hexdigest()[:16], shared=shared)


class SqliteTopic:
    def __init__(self, topics: SqliteTopics, name: TopicName) -> None:
        self._topics = topics
        self._run = topics.run
        self._name = name
        self._published = asyncio.Event()

    async def publish(self, records: Sequence[Record]) -> None:
        limit = self._topics.max_record_bytes
        if any(len(record.value) > limit for record in records):
            raise LimitError(f"a record of {self._name} is past the limit of {limit:,} bytes (max_call_bytes)")
        now = self._topics.clock()
        rows = [(self._name, now, r.key, json.dumps(headers_for(self._name, r)), r.value) for r in records]

        def insert(db: sqlite3.Connection) -> None:
            # Only publishing waits for the disk: a lost mark of "done" merely delivers a record again.
            db.execute("PRAGMA synchronous = FULL")
            try:
                with db:
                    db.execute("BEGIN IMMEDIATE")
                    db.executemany(_INSERT + (_UNLESS_WAITING if self._name is TopicName.HAND_OFFS else ""), rows)
                    if self._name is TopicName.CHANGES:
                        self._trim(db, now - int(self._topics.changes_retention * 1e6))
            finally:
                db.execute("PRAGMA synchronous = NORMAL")

        if rows:
            await self._run(insert)
            self._published.set()
            self._published = asyncio.Event()

    def _trim(self, db: sqlite3.Connection, oldest_us: int) -> None:
        db.execute(
            """DELETE FROM records WHERE topic = ?1 AND id < (
                SELECT min(id) FROM records
                WHERE topic = ?1 AND time_us >= ?2 AND id > (SELECT max(id) FROM records) - ?3)""",
            (self._name, oldest_us, MOST_CHANGES),
        )

    async def consume(self, group: str, handle: Handler, *, concurrency: int = 1) -> NoReturn:
        while True:
            with suppress(UnavailableError), self._topics.lock(f"{self._name}/{group}") as held:
                if held:
                    await self._consume(group, handle, concurrency)
            await asyncio.sleep(POLL_SECONDS)

    async def _consume(self, group: str, handle: Handler, concurrency: int) -> None:
        room = asyncio.Semaphore(concurrency)
        running: dict[int, asyncio.Task[None]] = {}
        newest = await self._join(group)

        async def attempt(number: int) -> None:
            # Read for each attempt, so that an erased record is never handled.
            if record := await self._get(number):
                await handle(record)
            await self._finish(group, number, min((n - 1 for n in running if n != number), default=newest))

        async def work(number: int) -> None:
            await until_done(self._name, lambda: attempt(number))
            del running[number]
            room.release()

        try:
            async for number in self._numbers(newest, follow=True):
                await room.acquire()
                newest = number
                running[number] = asyncio.create_task(work(number))
        finally:
            for task in running.values():
                task.cancel()
            await asyncio.gather(*running.values(), return_exceptions=True)

    async def drain(self, group: str, handle: Handler) -> int:
        with self._topics.lock(f"{self._name}/{group}") as held:
            if not held:
                raise UnavailableError(f"another member of the group {group!r} is consuming {self._name}")
            count = 0
            async for number in self._numbers(await self._join(group), follow=False):
                if record := await self._get(number):
                    await handle(record)
                    await self._finish(group, number, number)
                    count += 1
            return count

    async def read(self, group: str | None = None, *, follow: bool = False) -> AsyncGenerator[Record, None]:
        done = await self._query("SELECT done FROM groups WHERE topic = ? AND name = ?", self._name, group)
        async for number in self._numbers(done[0][0] if done else 0, follow=follow):
            if record := await self._get(number):
                yield record

    async def lag(self, *groups: str) -> dict[str, int]:
        kept = (await self._query("SELECT count(*) FROM records WHERE topic = ?", self._name))[0][0]
        rows = await self._query(
            """SELECT name, (SELECT count(*) FROM records WHERE topic = groups.topic AND id > done)
            FROM groups WHERE topic = ?""",
            self._name,
        )
        return dict.fromkeys(groups, kept) | dict(rows)

    async def erase(self, matches: Callable[[Record], bool]) -> float:
        def remove(db: sqlite3.Connection) -> None:
            with db:
                db.execute("BEGIN IMMEDIATE")
                rows = db.execute("SELECT id, key, headers, value FROM records WHERE topic = ?", (self._name,))
                doomed = [(number,) for number, *row in rows if matches(_record(*row))]
                db.executemany("DELETE FROM records WHERE id = ?", doomed)
            sqlite.rewrite(db)  # even if nothing matched, since consumed records have left traces too
            sqlite.scrub(db)

        await self._run(remove)
        return 0.0

    async def _numbers(self, after: int, *, follow: bool) -> AsyncIterator[int]:
        """The ids of records past `after`. Unless following, it ends with the last one that is there now."""
        last = 1 << 62 if follow else (await self._query("SELECT ifnull(max(id), 0) FROM records"))[0][0]
        query = "SELECT id FROM records WHERE topic = ? AND id > ? AND id <= ? ORDER BY id LIMIT ?"
        while True:
            published = self._published
            rows = await self._query(query, self._name, after, last, PAGE)
            for (after,) in rows:
                yield after
            if len(rows) < PAGE:
                if not follow:
                    return
                with suppress(TimeoutError):
                    async with asyncio.timeout(POLL_SECONDS):
                        await published.wait()

    async def _join(self, group: str) -> int:
        rows = await self._query(
            "INSERT INTO groups (topic, name) VALUES (?, ?) ON CONFLICT DO UPDATE SET done = done RETURNING done",
            self._name,
            group,
        )
        return int(rows[0][0])

    async def _get(self, number: int) -> Record | None:
        rows = await self._query("SELECT key, headers, value FROM records WHERE id = ?", number)
        return _record(*rows[0]) if rows else None

    async def _finish(self, group: str, number: int, done: int) -> None:
        if self._name is TopicName.CHANGES:
            await self._query("UPDATE groups SET done = ? WHERE topic = ? AND name = ?", done, self._name, group)
        else:
            await self._query("DELETE FROM records WHERE id = ?", number)

    async def _query(self, query: str, *values: object) -> list[Any]:
        return await self._run(lambda db: db.execute(query, values).fetchall())


def _record(key: str, headers: str, value: bytes) -> Record:
    return Record(key, value, json.loads(headers))
