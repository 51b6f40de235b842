"""One write to `memory.db`."""

import asyncio
import secrets
import sqlite3
from collections.abc import Collection

from lorelog.v1.claims_pb2 import Evidence, Mark
from lorelog_memory.memory import Memory, pack, unpack
from lorelog_memory.record.base import AFTER_ALL, Edit, Head, Revision
from lorelog_memory.record.sqlite import schema
from lorelog_memory.record.sqlite.schema import EACH, IN_SCOPE, column
from lorelog_memory.scope import Scope

_IN_A_THREAD = 200
"""Saving more rows than this would hold up the event loop."""


class SqliteTransaction:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    async def lock(self, scope: Scope) -> None:
        sql = "INSERT OR IGNORE INTO scopes (id, tenant, ref) VALUES (?, ?, ?)"
        self._db.execute(sql, (scope.id, scope.tenant, scope.ref))

    async def marks(self, scope: Scope, origins: Collection[str]) -> list[Mark]:
        return schema.marks(self._db, scope, origins)

    async def evidence(self, scope: Scope, prefixes: Collection[str]) -> list[Evidence]:
        return [Evidence.FromString(data) for data in self._under("evidence", scope, prefixes)]

    async def evidence_from(self, scope: Scope, origins: Collection[str]) -> list[Evidence]:
        sql = f"SELECT data FROM evidence WHERE {IN_SCOPE} AND origin IN {EACH}"
        return [Evidence.FromString(data) for data in column(self._db, sql, scope, origins)]

    async def scan_evidence(self, scope: Scope, limit: int, after: str = "") -> list[Evidence]:
        return schema.scan_evidence(self._db, scope, limit, after)

    async def memories(self, scope: Scope, prefixes: Collection[str]) -> list[Memory]:
        return [unpack(data) for data in self._under("memories", scope, prefixes)]

    def _under(self, table: str, scope: Scope, prefixes: Collection[str]) -> list[bytes]:
        sql = f"""SELECT data FROM json_each(:each) prefix CROSS JOIN {table} t
            WHERE {IN_SCOPE} AND t.id >= prefix.value AND t.id < prefix.value || '{AFTER_ALL}'"""
        return column(self._db, sql, scope, prefixes)

    async def head(self, scope: Scope) -> Head:
        return schema.head(self._db, scope)

    async def save(self, scope: Scope, edit: Edit) -> None:
        if len(edit.evidence) + len(edit.changes) > _IN_A_THREAD:
            await asyncio.to_thread(self._save, scope, edit)
        else:
            self._save(scope, edit)

    def _save(self, scope: Scope, edit: Edit) -> None:
        many = self._db.executemany
        no, position = self._db.execute("SELECT no, position FROM scopes WHERE id = ?", (scope.id,)).fetchone()
        many(
            "INSERT OR REPLACE INTO marks VALUES (?, ?, ?, ?)",
            [(no, mark.origin, scope.stored(mark.family), mark.SerializeToString()) for mark in edit.marks],
        )
        many("DELETE FROM evidence WHERE scope = ? AND id = ?", [(no, name) for name in edit.dropped_evidence])
        many(
            "INSERT INTO evidence VALUES (?, ?, ?, ?)",
            [(no, item.id, item.origin, item.SerializeToString()) for item in edit.evidence],
        )
        if edit.changes:
            self._save_memories(no, edit, edit.positions(position))
            self._db.execute("INSERT INTO revisions VALUES (?, ?, ?)", (no, position + 1, Revision.pack(edit.changes)))
            self._db.execute(
                "UPDATE scopes SET position = position + ?, memories = memories + ? WHERE no = ?",
                (len(edit.changes), edit.growth(), no),
            )
        if edit.memories:
            self._db.execute(
                "UPDATE scopes SET name = max(name, ?), epoch = iif(epoch = '', ?, epoch) WHERE no = ?",
                (scope.name, secrets.token_hex(8), no),
            )
        if edit.forgotten:
            self._db.execute("UPDATE scopes SET name = '', epoch = '' WHERE no = ?", (no,))
            self._db.execute("DELETE FROM removed WHERE scope = ?", (no,))

    def _save_memories(self, no: int, edit: Edit, positions: dict[str, int]) -> None:
        def mentions(memories: list[Memory]) -> list[tuple[int, str, str]]:
            return [(no, entity, memory.order) for memory in memories for entity in memory.entity_keys()]

        many = self._db.executemany
        many("DELETE FROM mentions WHERE scope = ? AND entity = ? AND said = ?", mentions(edit.replaced))
        many("DELETE FROM memories WHERE scope = ? AND id = ?", [(no, memory.id) for memory in edit.replaced])
        many("DELETE FROM removed WHERE scope = ? AND id = ?", [(no, memory.id) for memory in edit.memories])
        many("INSERT INTO removed VALUES (?, ?, ?)", [(no, name, positions[name]) for name in edit.removed()])
        many("INSERT INTO mentions VALUES (?, ?, ?)", mentions(edit.memories))
        many(
            "INSERT INTO memories VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [(no, memory.id, positions[memory.id], *_columns(memory)) for memory in edit.memories],
        )


def _columns(memory: Memory) -> tuple[object, ...]:
    return (
        memory.order,
        memory.type,
        memory.current,
        memory.permanent,
        memory.standing,
        memory.in_profile,
        memory.latest.incarnation or None,
        memory.latest.seq,
        memory.superseded_by or None,
        memory.expires_us or None,
        None if memory.pinned else memory.said_us,
        pack(memory),
    )
