"""File locks that end with their process."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path


@contextmanager
def try_lock(path: Path, *, shared: bool = False) -> Iterator[bool]:
    """Gives whether it is held. SQLite's lock works on every OS, and between the threads of one process too."""
    with closing(sqlite3.connect(path, isolation_level=None, timeout=0)) as db:
        try:
            db.execute("PRAGMA journal_mode = OFF")
            db.execute("BEGIN" if shared else "BEGIN EXCLUSIVE")
            db.execute("SELECT * FROM sqlite_master")
            held = True
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            held = False
        yield held
