"""The journal's tables. A released script never changes: a new version adds one."""

MIGRATIONS = [
    """
    CREATE TABLE inbox (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        key TEXT NOT NULL UNIQUE,
        conversation TEXT NOT NULL,
        channel TEXT NOT NULL,
        chat TEXT NOT NULL,
        thread TEXT NOT NULL,
        message TEXT NOT NULL,
        received_at REAL NOT NULL,
        state TEXT NOT NULL DEFAULT 'open',
        reason TEXT NOT NULL DEFAULT '',
        turn TEXT,
        finished_at REAL,
        crashes INTEGER NOT NULL DEFAULT 0,
        strikes INTEGER NOT NULL DEFAULT 0,
        parked INTEGER NOT NULL DEFAULT 0,
        resumed_at REAL NOT NULL DEFAULT 0
    );
    CREATE INDEX inbox_by_finish ON inbox (finished_at);

    CREATE TABLE outbox (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        key TEXT NOT NULL UNIQUE,
        turn TEXT NOT NULL,
        channel TEXT NOT NULL,
        chat TEXT NOT NULL,
        thread TEXT NOT NULL,
        message TEXT NOT NULL,
        state TEXT NOT NULL,
        finished_at REAL,
        sent INTEGER NOT NULL DEFAULT 0,
        receipt TEXT NOT NULL DEFAULT ''
    );
    CREATE INDEX outbox_by_turn ON outbox (turn);
    CREATE INDEX outbox_by_finish ON outbox (finished_at);

    CREATE TABLE outbox_parts (delivery INTEGER PRIMARY KEY, parts TEXT NOT NULL);

    CREATE TABLE holds (
        channel TEXT NOT NULL,
        chat TEXT NOT NULL,
        until REAL NOT NULL,
        PRIMARY KEY (channel, chat)
    ) WITHOUT ROWID;

    CREATE TABLE approvals (
        id TEXT PRIMARY KEY,
        call TEXT NOT NULL,
        turn TEXT NOT NULL,
        conversation TEXT NOT NULL,
        tool TEXT NOT NULL,
        arguments TEXT NOT NULL,
        text TEXT NOT NULL,
        asked_at REAL NOT NULL,
        expires_at REAL NOT NULL,
        state TEXT NOT NULL,
        consumed INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX approvals_by_turn ON approvals (turn);

    CREATE TABLE tool_runs (
        call TEXT PRIMARY KEY,
        turn TEXT NOT NULL,
        tool TEXT NOT NULL,
        arguments TEXT NOT NULL,
        started_at REAL NOT NULL
    );
    CREATE INDEX tool_runs_by_turn ON tool_runs (turn);

    CREATE TABLE trail (turn TEXT NOT NULL, at REAL NOT NULL, text TEXT NOT NULL);
    CREATE INDEX trail_by_turn ON trail (turn);

    CREATE TABLE state (
        owner TEXT NOT NULL,
        key TEXT NOT NULL,
        value TEXT NOT NULL,
        PRIMARY KEY (owner, key)
    )
    """,
    """
    CREATE TABLE effects (
        seq INTEGER PRIMARY KEY,
        turn TEXT NOT NULL,
        call TEXT NOT NULL,
        effect TEXT NOT NULL,
        state TEXT NOT NULL,
        undone_by TEXT NOT NULL DEFAULT ''
    );
    CREATE INDEX effects_by_turn ON effects (turn, call)
    """,
    "ALTER TABLE holds ADD COLUMN seconds REAL NOT NULL DEFAULT 3600",
    """
    ALTER TABLE approvals ADD COLUMN scope TEXT NOT NULL DEFAULT 'once';
    ALTER TABLE approvals ADD COLUMN scopes TEXT NOT NULL DEFAULT 'once'
    """,
]
