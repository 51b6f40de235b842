"""Queries whose readers may stop half way."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

Values = Sequence[object] | Mapping[str, object]


class Cursors:
    """A half-read query keeps the write-ahead log from being emptied, so each is closed when its operation ends."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._open: set[sqlite3.Cursor] = set()

    def one(self, query: str, values: Values) -> Any:
        return self._db.execute(query, values).fetchone()

    def each(self, query: str, values: Values) -> Iterator[Any]:
        cursor = self._db.execute(query, values)
        self._open.add(cursor)
        try:
            for row in cursor:  # noqa: UP028 (`yield from` would close the cursor again, perhaps after the store)
                yield row
        finally:
            self._open.discard(cursor)

    def release(self) -> None:
        while self._open:
            self._open.pop().close()
