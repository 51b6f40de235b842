"""Opening SQLite files, the same way for every store."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path

from lorelog.errors import SetupError, UnavailableError


def connect(path: Path, migrations: Sequence[str], *, durable: bool = True) -> sqlite3.Connection:
    """Opens a store and brings it up to date. Its format version is the number of migrations applied.

    The connection is in autocommit mode, and may be used by one thread at a time. Deleted content is overwritten.
    """
    path.touch(mode=0o600)
    db = sqlite3.connect(path, isolation_level=None, check_same_thread=False, timeout=30, cached_statements=256)
    try:
        # A page of 8 KiB holds seven 1 KB messages; one of 4 KiB holds three and wastes a quarter.
        db.executescript(
            f"""PRAGMA page_size = 8192; PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON;
            PRAGMA synchronous = {"FULL" if durable else "NORMAL"}; PRAGMA temp_store = MEMORY;"""
        )
        if _version(db) != len(migrations):
            _migrate(db, path, migrations)
    except sqlite3.DatabaseError as error:
        db.close()
        raise SetupError(f"cannot open {path}: {error}") from error
    return db


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _migrate(db: sqlite3.Connection, path: Path, migrations: Sequence[str]) -> None:
    with db:
        db.execute("BEGIN IMMEDIATE")
        if (version := _version(db)) > len(migrations):
            raise SetupError(f"{path} has format {version}, and this release reads up to {len(migrations)}: upgrade")
        # executescript would commit, and another process could then migrate too.
        statement = ""
        for line in "\n".join(migrations[version:]).splitlines(keepends=True):
            statement += line
            if sqlite3.complete_statement(statement):
                db.execute(statement)
                statement = ""
        db.execute(f"PRAGMA user_version = {len(migrations)}")


def rewrite(db: sqlite3.Connection) -> None:
    """Copies the store anew, which takes about a second for each 100 MB. Call `scrub` afterwards.

    Deleting a row overwrites it, but not the copies that SQLite left behind whenever it moved the row between pages.
    """
    db.executescript("PRAGMA temp_store = FILE; VACUUM; PRAGMA temp_store = MEMORY; PRAGMA shrink_memory;")


def scrub(db: sqlite3.Connection) -> None:
    """Empties the write-ahead log, where deleted content lingers."""
    if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        raise UnavailableError("another reader holds the store open, so erased text is still on disk: try again")
