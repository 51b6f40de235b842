"""The tables of `memory.db`, and the statements that both of its connections use."""

import json
import sqlite3
from collections.abc import Iterable
from typing import Any

from lorelog.v1.claims_pb2 import Evidence, Mark
from lorelog_memory.record.base import Head
from lorelog_memory.scope import Scope

MIGRATIONS = [
    """
    CREATE TABLE scopes (
        no INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, tenant TEXT NOT NULL, ref TEXT NOT NULL,
        name TEXT NOT NULL DEFAULT '', epoch TEXT NOT NULL DEFAULT '', position INTEGER NOT NULL DEFAULT 0,
        indexed_to INTEGER NOT NULL DEFAULT 0, memories INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX scopes_unindexed ON scopes (no) WHERE indexed_to < position;

    CREATE TABLE marks (
        scope INTEGER NOT NULL, origin TEXT NOT NULL, family TEXT NOT NULL, data BLOB NOT NULL,
        PRIMARY KEY (scope, origin)
    ) WITHOUT ROWID;
    CREATE INDEX marks_by_family ON marks (family);

    CREATE TABLE evidence (
        scope INTEGER NOT NULL, id TEXT NOT NULL, origin TEXT NOT NULL, data BLOB NOT NULL, UNIQUE (scope, id)
    );
    CREATE INDEX evidence_by_origin ON evidence (scope, origin);

    CREATE TABLE memories (
        scope INTEGER NOT NULL, id TEXT NOT NULL, position INTEGER NOT NULL, said TEXT NOT NULL,
        type INTEGER NOT NULL, current INTEGER NOT NULL, permanent INTEGER NOT NULL, standing INTEGER NOT NULL,
        profile INTEGER NOT NULL, incarnation TEXT, seq INTEGER NOT NULL, superseded_by TEXT, expires_us INTEGER,
        retained_from_us INTEGER, data BLOB NOT NULL, UNIQUE (scope, id)
    );
    CREATE INDEX memories_by_position ON memories (scope, position);
    CREATE INDEX memories_said ON memories (scope, said, type, current);
    CREATE INDEX memories_permanent ON memories (scope, said, type) WHERE permanent;
    CREATE INDEX memories_standing ON memories (scope, said, type) WHERE standing;
    CREATE INDEX memories_profile ON memories (scope, said, type) WHERE profile;
    CREATE INDEX memories_by_turn ON memories (scope, incarnation, seq) WHERE incarnation IS NOT NULL;
    CREATE INDEX memories_by_successor ON memories (scope, superseded_by) WHERE superseded_by IS NOT NULL;
    CREATE INDEX memories_by_expiry ON memories (expires_us) WHERE expires_us IS NOT NULL;
    CREATE INDEX memories_by_age ON memories (type, retained_from_us) WHERE retained_from_us IS NOT NULL;

    CREATE TABLE mentions (
        scope INTEGER NOT NULL, entity TEXT NOT NULL, said TEXT NOT NULL, PRIMARY KEY (scope, entity, said)
    ) WITHOUT ROWID;

    CREATE TABLE removed (
        scope INTEGER NOT NULL, id TEXT NOT NULL, position INTEGER NOT NULL, PRIMARY KEY (scope, id)
    ) WITHOUT ROWID;
    CREATE INDEX removed_by_position ON removed (scope, position);

    CREATE TABLE revisions (scope INTEGER NOT NULL, first INTEGER NOT NULL, data BLOB NOT NULL, UNIQUE (scope, first));

    CREATE TABLE store (
        path TEXT NOT NULL UNIQUE, user TEXT NOT NULL, owner TEXT NOT NULL, created_us INTEGER NOT NULL,
        updated_us INTEGER NOT NULL, expires_us INTEGER NOT NULL, json BLOB NOT NULL
    );
    CREATE INDEX store_by_owner ON store (owner, path) WHERE owner != '';
    CREATE INDEX store_by_expiry ON store (expires_us) WHERE expires_us > 0;
    """
]

IN_SCOPE = "scope = (SELECT no FROM scopes WHERE id = :scope)"
EACH = "(SELECT value FROM json_each(:each))"
VALUE = "SELECT path, json, user, owner, created_us, updated_us, expires_us FROM store"
HEAD = "SELECT tenant, ref, name, epoch, position, indexed_to, memories FROM scopes"


def column(db: sqlite3.Connection, sql: str, scope: Scope, each: Iterable[object] = (), **values: object) -> list[Any]:
    return [row[0] for row in db.execute(sql, {"scope": scope.id, "each": json.dumps(list(each)), **values})]


def scan_evidence(db: sqlite3.Connection, scope: Scope, limit: int, after: str) -> list[Evidence]:
    sql = f"SELECT data FROM evidence WHERE {IN_SCOPE} AND id > :after ORDER BY id LIMIT :limit"
    return [Evidence.FromString(data) for data in column(db, sql, scope, after=after, limit=limit)]


def marks(db: sqlite3.Connection, scope: Scope, origins: Iterable[str]) -> list[Mark]:
    sql = f"SELECT data FROM marks WHERE {IN_SCOPE} AND origin IN {EACH}"
    return [Mark.FromString(data) for data in column(db, sql, scope, origins)]


def head(db: sqlite3.Connection, scope: Scope) -> Head:
    row = db.execute(f"{HEAD} WHERE id = ?", (scope.id,)).fetchone()
    return Head.of(row) if row else Head(Scope(scope.tenant, scope.ref))
