"""The record: evidence, the memories folded from it, and the store, on SQLite or Neo4j."""

from lorelog_memory.record.base import (
    Change,
    Changes,
    Edit,
    Gathered,
    Head,
    MemoryRecord,
    Revision,
    Selection,
    Shelf,
    Transaction,
    Value,
)

__all__ = [
    "Change",
    "Changes",
    "Edit",
    "Gathered",
    "Head",
    "MemoryRecord",
    "Revision",
    "Selection",
    "Shelf",
    "Transaction",
    "Value",
]
