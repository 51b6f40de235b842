"""The record in one SQLite file."""

from lorelog_memory.record.sqlite.record import SqliteRecord, open_sqlite

__all__ = ["SqliteRecord", "open_sqlite"]
