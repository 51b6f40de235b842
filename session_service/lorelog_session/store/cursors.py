"""Queries whose readers may stop half way."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from weakref import WeakSet

Values = Sequence[object] | Mapping[str, object]


class Cursors:
    """A half-read query keeps the write-ahead log from being emptied, so each is closed when its operation ends."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._open: WeakSet[sqlite3.Cursor] = WeakSet()

    def one(self, query: str, values: Values) -> Any:
        return self._db.execute(query, values).fetchone()

    def each(self, query: str, values: Values) -> Iterator[Any]:
        cursor = self._db.execute(query, values)
        self._open.add(cursor)
        return cursor

    def release(self) -> None:
        if self._open:
            for cursor in self._open:
                cursor.close()
            self._open.clear()
