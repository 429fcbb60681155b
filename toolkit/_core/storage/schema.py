"""The kernel's share of the journal's format, version by version. Each feature has its own as `tables`.

The version is the number of migrations applied: append, never edit.

Times are Unix seconds. Columns named body, bounds, params, filter, needs, tools, value and outcome hold JSON,
except a value that `is_bytes`. So do box and origin.
"""

APPLICATION_ID = 0x4D43544B  # "MCTK"

MIGRATIONS = (
    f"""
    PRAGMA application_id={APPLICATION_ID};
    CREATE TABLE store (
        namespace TEXT NOT NULL, key TEXT NOT NULL, value BLOB NOT NULL, PRIMARY KEY (namespace, key)
    ) WITHOUT ROWID;

    CREATE TABLE events (
        seq INTEGER PRIMARY KEY, at REAL NOT NULL, category TEXT NOT NULL,
        bytes_so_far INTEGER NOT NULL, body BLOB NOT NULL
    );
    CREATE INDEX events_by_category ON events (category);
    CREATE TABLE contexts (id TEXT NOT NULL UNIQUE, at REAL NOT NULL, whole INTEGER NOT NULL, body BLOB);
    CREATE INDEX contexts_by_age ON contexts (at);

    CREATE TABLE keys (
        agent TEXT NOT NULL, key TEXT NOT NULL, at REAL NOT NULL, digest TEXT NOT NULL, outcome BLOB,
        PRIMARY KEY (agent, key)
    );
    CREATE INDEX keys_by_age ON keys (at);
    CREATE TABLE audit (
        id INTEGER PRIMARY KEY AUTOINCREMENT, at REAL NOT NULL, agent TEXT NOT NULL, transport TEXT NOT NULL,
        operation TEXT NOT NULL, effect INTEGER NOT NULL, params BLOB NOT NULL, code TEXT, message TEXT
    );
    CREATE INDEX audit_unfinished ON audit (id) WHERE code IS NULL;
    CREATE TABLE audit_steps (
        entry INTEGER NOT NULL REFERENCES audit ON DELETE CASCADE, number INTEGER NOT NULL,
        step TEXT NOT NULL, PRIMARY KEY (entry, number)
    ) WITHOUT ROWID;

    CREATE TABLE agents (
        name TEXT PRIMARY KEY, role TEXT NOT NULL, player TEXT, tools BLOB NOT NULL,
        unattended INTEGER NOT NULL, revoked INTEGER NOT NULL, token_hash TEXT
    );
    CREATE TABLE answers (
        agent TEXT NOT NULL, key TEXT NOT NULL, effect INTEGER NOT NULL, answer TEXT,
        every_time INTEGER NOT NULL, at REAL NOT NULL, PRIMARY KEY (agent, key, effect)
    );
    CREATE TABLE asks (
        id TEXT PRIMARY KEY, agent TEXT NOT NULL, operation TEXT NOT NULL, digest TEXT NOT NULL,
        state TEXT NOT NULL, at REAL NOT NULL, expires REAL NOT NULL,
        needs BLOB NOT NULL, params BLOB NOT NULL
    );
    CREATE INDEX asks_by_call ON asks (agent, digest)
    """,
    """
    ALTER TABLE store ADD COLUMN is_bytes INTEGER NOT NULL DEFAULT 0;
    UPDATE store SET namespace='builtin:bodies', key='coined:' || key WHERE namespace='builtin:bodies:names';
    CREATE TABLE store_sizes (namespace TEXT PRIMARY KEY, keys INTEGER NOT NULL) WITHOUT ROWID;
    INSERT INTO store_sizes SELECT namespace, count(*) FROM store GROUP BY namespace;
    CREATE TRIGGER store_grew AFTER INSERT ON store BEGIN
        INSERT INTO store_sizes VALUES (new.namespace, 1) ON CONFLICT (namespace) DO UPDATE SET keys=keys+1;
    END;
    CREATE TRIGGER store_shrank AFTER DELETE ON store BEGIN
        UPDATE store_sizes SET keys=keys-1 WHERE namespace=old.namespace;
    END;

    ALTER TABLE asks ADD COLUMN key TEXT;
    ALTER TABLE asks ADD COLUMN run_at REAL;
    ALTER TABLE asks ADD COLUMN summary TEXT;
    ALTER TABLE asks ADD COLUMN origin BLOB;
    CREATE TABLE ask_pictures (ask TEXT PRIMARY KEY REFERENCES asks ON DELETE CASCADE, body BLOB NOT NULL);

    CREATE TABLE player_answers (
        agent TEXT NOT NULL, key TEXT NOT NULL, effect INTEGER NOT NULL, whom TEXT NOT NULL,
        name TEXT NOT NULL, is_yes INTEGER NOT NULL, ends REAL, times INTEGER, period REAL,
        at REAL NOT NULL, is_paused INTEGER NOT NULL, PRIMARY KEY (agent, key, effect, whom)
    );
    CREATE TABLE answer_uses (
        id INTEGER PRIMARY KEY AUTOINCREMENT, agent TEXT NOT NULL, key TEXT NOT NULL, effect INTEGER NOT NULL,
        whom TEXT NOT NULL, times INTEGER NOT NULL, at REAL NOT NULL, period REAL NOT NULL
    );
    CREATE INDEX answer_uses_by_player ON answer_uses (agent, key, effect, whom, at);
    CREATE TABLE tickets (
        hash TEXT PRIMARY KEY, agent TEXT NOT NULL, expires REAL NOT NULL, origin BLOB NOT NULL
    );

    CREATE TABLE audit_faults (
        entry INTEGER NOT NULL REFERENCES audit ON DELETE CASCADE, number INTEGER NOT NULL,
        status TEXT NOT NULL, command TEXT NOT NULL, reason TEXT, PRIMARY KEY (entry, number)
    ) WITHOUT ROWID;
    ALTER TABLE audit ADD COLUMN ask TEXT;
    CREATE INDEX audit_by_ask ON audit (ask) WHERE ask IS NOT NULL;
    ALTER TABLE audit ADD COLUMN is_minor INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE audit ADD COLUMN bytes INTEGER NOT NULL DEFAULT 0;
    CREATE INDEX audit_by_size ON audit (agent, is_minor, id, bytes) WHERE bytes>0
    """,
    """
    -- Grants. A row with no answer is a key's "ask every time" switch, and one with no bounds is wide.
    CREATE TABLE grants (
        id INTEGER PRIMARY KEY AUTOINCREMENT, agent TEXT NOT NULL, key TEXT NOT NULL, effect INTEGER NOT NULL,
        answer TEXT, whom TEXT NOT NULL, name TEXT NOT NULL, bounds BLOB, ends REAL, times INTEGER,
        period REAL, every_time INTEGER NOT NULL, at REAL NOT NULL
    );
    CREATE INDEX grants_by_key ON grants (agent, key);
    INSERT INTO grants
        SELECT NULL, agent, key, effect, answer, '*', 'everyone', NULL, NULL, NULL, NULL, every_time, at
        FROM answers WHERE answer IS NOT NULL
        UNION ALL
        SELECT NULL, agent, key, effect, NULL, '*', 'everyone', NULL, NULL, NULL, NULL, every_time, at
        FROM answers WHERE answer IS NULL OR every_time
        UNION ALL
        SELECT NULL, agent, key, effect, CASE WHEN is_yes THEN 'yes' ELSE 'no' END, whom, name, NULL,
            ends, times, period, is_paused, at
        FROM player_answers;
    DROP TABLE answers;
    DROP TABLE player_answers;
    ALTER TABLE answer_uses RENAME TO grant_uses;
    ALTER TABLE grant_uses ADD COLUMN bounds BLOB;

    -- Attended was the default. It is kept only where `toolkit setup` or `toolkit mcp` chose the name.
    UPDATE agents SET unattended=1
        WHERE name NOT IN ('claude-code', 'codex', 'mcp-client') AND name NOT LIKE 'local-%';
    """,
    """
    -- The effect `store` came in between `read` and `speak`.
    UPDATE audit SET effect=effect+1 WHERE effect>0;
    UPDATE grants SET effect=effect+1 WHERE effect>0;
    UPDATE grant_uses SET effect=effect+1 WHERE effect>0;
    UPDATE asks SET needs=CAST(replace(replace(replace(CAST(needs AS TEXT),
        '"effect":3', '"effect":4'), '"effect":2', '"effect":3'), '"effect":1', '"effect":2') AS BLOB)
    """,
    """
    ALTER TABLE audit ADD COLUMN player TEXT
    """,
)
