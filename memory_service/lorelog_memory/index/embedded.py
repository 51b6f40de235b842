"""The embedded index: rows in SQLite, and the scopes in use as arrays in memory.

FTS5 would share one set of BM25 statistics between all users, so keywords are scored from the arrays too.
"""

import asyncio
import sqlite3
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from lorelog.errors import SetupError, UnavailableError
from lorelog.workers import Workers
from lorelog_common import sqlite
from lorelog_memory.index.base import Entry, Hits, Mark, Search
from lorelog_memory.index.table import Row, Table, to_row

T = TypeVar("T")

FILE = "memory-index.db"
_MIGRATIONS = [
    """
    CREATE TABLE built_with (flavour TEXT NOT NULL);
    CREATE TABLE marks (
        scope TEXT PRIMARY KEY, epoch TEXT NOT NULL, position INTEGER NOT NULL, embedded INTEGER NOT NULL
    ) WITHOUT ROWID;
    CREATE TABLE entries (
        scope TEXT NOT NULL, id TEXT NOT NULL, facts BLOB NOT NULL, terms BLOB NOT NULL, vector BLOB NOT NULL,
        UNIQUE (scope, id)
    );
    """
]


def delete_files(folder: Path) -> None:
    for ending in ("-wal", "-shm", ""):
        (folder / f"{FILE}{ending}").unlink(missing_ok=True)


class EmbeddedIndex:
    """`flavour` names the model and the analyser. What was built with another is thrown away."""

    def __init__(self, folder: Path, flavour: str, cache_bytes: int) -> None:
        self._path, self._flavour, self._cache_bytes = folder / FILE, flavour, cache_bytes
        self._tables: OrderedDict[str, Table] = OrderedDict()
        self._held = 0
        # A search of a loaded scope has a thread of its own, so nothing that is done to the file delays it.
        self._filer, self._searcher = Workers(1, "lorelog-index"), Workers(1, "lorelog-search")
        self._tables_lock = threading.Lock()
        try:
            self._db = self._open()
        except (SetupError, sqlite3.DatabaseError):
            self._db = self._start_again()

    async def create(self, scope: str, epoch: str) -> None:
        await self._with_file(lambda: self._create(scope, epoch))

    async def apply(self, scope: str, entries: Sequence[Entry], removed: Sequence[str], mark: Mark) -> None:
        await self._with_file(lambda: self._apply(scope, [to_row(entry) for entry in entries], removed, mark))

    async def search(self, scope: str, search: Search) -> Hits:
        if (table := self._tables.get(scope)) is None:
            table = await self._with_file(lambda: self._load(scope))
        return await asyncio.wrap_future(self._searcher.submit(self._search, scope, table, search))

    async def mark(self, scope: str) -> Mark:
        if table := self._tables.get(scope):
            return table.mark
        return await self._with_file(lambda: self._mark(scope))

    async def marks(self) -> dict[str, Mark]:
        query = "SELECT scope, epoch, position, embedded FROM marks"
        return await self._with_file(lambda: {scope: Mark(*mark) for scope, *mark in self._db.execute(query)})

    async def drop(self, scope: str) -> None:
        await self._with_file(lambda: self._drop(scope))

    async def scrub(self, scope: str) -> None:
        await self._with_file(lambda: self._scrub(scope))

    async def maintain(self) -> None:
        """Scopes leave memory when others need the room."""

    async def close(self) -> None:
        await self._with_file(self._db.close)
        self._filer.shutdown(wait=False)
        self._searcher.shutdown(wait=False)

    async def _with_file(self, work: Callable[[], T]) -> T:
        def guarded() -> T:
            try:
                return work()
            except sqlite3.DatabaseError as error:
                if getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                    self._db.close()
                    self._db = self._start_again()
                raise UnavailableError(f"cannot use {self._path}: {error}") from error

        return await asyncio.wrap_future(self._filer.submit(guarded))

    def _open(self) -> sqlite3.Connection:
        # A mark is committed with its entries, so writes that a power cut takes are made again.
        db = sqlite.connect(self._path, _MIGRATIONS, durable=False)
        built_with = db.execute("SELECT flavour FROM built_with").fetchone()
        if built_with is None:
            db.execute("INSERT INTO built_with VALUES (?)", (self._flavour,))
        elif built_with[0] != self._flavour:
            db.close()
            return self._start_again()
        return db

    def _start_again(self) -> sqlite3.Connection:
        delete_files(self._path.parent)
        with self._tables_lock:
            self._tables.clear()
            self._held = 0
        return self._open()

    def _mark(self, scope: str) -> Mark:
        query = "SELECT epoch, position, embedded FROM marks WHERE scope = ?"
        return Mark(*self._db.execute(query, (scope,)).fetchone() or ())

    def _apply(self, scope: str, rows: Sequence[Row], removed: Sequence[str], mark: Mark) -> None:
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            if self._mark(scope).epoch != mark.epoch:
                raise UnavailableError("the index no longer holds this scope")
            self._db.executemany("DELETE FROM entries WHERE scope = ? AND id = ?", [(scope, id) for id in removed])
            self._db.executemany("REPLACE INTO entries VALUES (?, ?, ?, ?, ?)", [(scope, *row) for row in rows])
            self._db.execute("REPLACE INTO marks VALUES (?, ?, ?, ?)", (scope, *mark))
        with self._tables_lock:
            if table := self._unload(scope):
                table.apply(rows, removed, mark)
                if not table.mostly_dead:
                    self._keep(scope, table)

    def _load(self, scope: str) -> Table:
        if table := self._tables.get(scope):
            return table
        table = Table(self._mark(scope))
        rows = self._db.execute("SELECT id, facts, terms, vector FROM entries WHERE scope = ?", (scope,)).fetchall()
        table.apply(list(map(Row._make, rows)), (), table.mark)
        if table.mark.epoch:  # or else asking about users who have no memories would fill the cache
            with self._tables_lock:
                self._keep(scope, table)
        return table

    def _search(self, scope: str, table: Table, search: Search) -> Hits:
        with self._tables_lock:
            if scope in self._tables:
                self._tables.move_to_end(scope)
            return table.search(search)

    def _keep(self, scope: str, table: Table) -> None:
        while self._tables and self._held + table.size > self._cache_bytes:
            self._unload(next(iter(self._tables)))
        self._tables[scope] = table
        self._held += table.size

    def _unload(self, scope: str) -> Table | None:
        if table := self._tables.pop(scope, None):
            self._held -= table.size
        return table

    def _create(self, scope: str, epoch: str) -> None:
        self._db.execute("REPLACE INTO marks VALUES (?, ?, 0, 0)", (scope, epoch))
        with self._tables_lock:
            self._unload(scope)

    def _drop(self, scope: str) -> None:
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            self._db.execute("DELETE FROM entries WHERE scope = ?", (scope,))
            self._db.execute("DELETE FROM marks WHERE scope = ?", (scope,))
        with self._tables_lock:
            self._unload(scope)

    def _scrub(self, scope: str) -> None:
        with self._tables_lock:
            self._unload(scope)
        sqlite.rewrite(self._db)
        sqlite.scrub(self._db)
