"""The store's format. A released migration never changes: add another."""

MIGRATIONS = (
    """
    CREATE TABLE sessions (
        key INTEGER PRIMARY KEY AUTOINCREMENT,
        tenant TEXT NOT NULL,
        id TEXT NOT NULL,
        incarnation TEXT NOT NULL UNIQUE,
        user TEXT NOT NULL,
        agent TEXT NOT NULL,
        created_us INTEGER NOT NULL,
        parent INTEGER,
        forked_at INTEGER NOT NULL,
        status BLOB,        -- status.Status, as of the last event that was not a plain write
        sealed_us INTEGER,
        settled INTEGER,    -- Status.settled, as of `status`
        score REAL,
        due_us INTEGER,     -- when the keeper must next look
        UNIQUE (tenant, id)
    );
    CREATE INDEX sessions_by_age ON sessions (tenant, created_us);
    CREATE INDEX sessions_by_user ON sessions (tenant, user, created_us);
    CREATE INDEX sessions_by_parent ON sessions (parent) WHERE parent IS NOT NULL;
    CREATE INDEX sessions_by_seal ON sessions (sealed_us) WHERE sealed_us IS NOT NULL;
    CREATE INDEX sessions_by_score ON sessions (tenant, score) WHERE score IS NOT NULL;
    CREATE INDEX sessions_by_due ON sessions (due_us) WHERE due_us IS NOT NULL;

    -- Rows lie in order of arrival, so one commit for many sessions touches few pages. An erased row is emptied where
    -- it lies: deleting it would make SQLite move its neighbours, and leave copies of them that no later erasure finds.
    CREATE TABLE events (
        session INTEGER,
        seq INTEGER,
        kind INTEGER,       -- the body's field number
        id TEXT,
        origin INTEGER,     -- which writer put it in the journal
        meta BLOB,          -- the Event without its JSON
        json BLOB
    );
    CREATE INDEX events_by_seq ON events (session, seq, kind) WHERE session IS NOT NULL;
    -- The id comes first: a client numbers its ids in order, so they fall on one page whatever their session.
    CREATE UNIQUE INDEX events_by_id ON events (id, session) WHERE id IS NOT NULL;

    CREATE TABLE tags (
        session INTEGER NOT NULL, tag TEXT NOT NULL, seq INTEGER NOT NULL, PRIMARY KEY (session, tag, seq)
    ) WITHOUT ROWID;

    -- Which notes quote which memories.
    CREATE TABLE recalled (
        memory TEXT NOT NULL, session INTEGER NOT NULL, seq INTEGER NOT NULL, PRIMARY KEY (memory, session, seq)
    ) WITHOUT ROWID;
    CREATE INDEX recalled_by_note ON recalled (session, seq);

    -- The room that emptied rows take up.
    CREATE TABLE waste (bytes INTEGER NOT NULL);
    INSERT INTO waste VALUES (0);
    """,
)
