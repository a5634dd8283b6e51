"""memory.db. To change its format, add a migration; never edit a released one."""

import sqlite3

from memshare.errors import MemshareError
from memshare.home import Home
from memshare.store.sqlite import SqliteFile

# Keys of the `state` table.
INSTALLED = "installed"  # When the hooks were put in place.
HOOK_FILES = "hook_files"  # A JSON list of the settings files that hold them.
FAILURE = "failure"  # Why background work is stuck, while it is.

MIGRATIONS = [
    """
    -- How far each of the agent's transcripts has been read.
    CREATE TABLE transcripts (
        path TEXT PRIMARY KEY,
        inode INTEGER NOT NULL DEFAULT 0,
        size INTEGER NOT NULL DEFAULT 0,  -- past `cursor` if the last line was half written
        cursor INTEGER NOT NULL DEFAULT 0,
        session TEXT NOT NULL DEFAULT '',
        folder TEXT NOT NULL DEFAULT '',  -- where the session started
        muted INTEGER NOT NULL DEFAULT 0,  -- the last prompt was made while paused
        skipped_lines INTEGER NOT NULL DEFAULT 0
    );
    -- `size` is how much of the session file is listed in `messages`.
    CREATE TABLE sessions (
        id TEXT PRIMARY KEY, agent TEXT NOT NULL, project TEXT NOT NULL, size INTEGER NOT NULL
    );
    -- Every message that was seen, kept or not. A fork lists the messages that it inherited.
    CREATE TABLE messages (
        id TEXT NOT NULL, session TEXT NOT NULL, PRIMARY KEY (id, session)
    ) WITHOUT ROWID;
    CREATE INDEX messages_by_session ON messages (session);
    CREATE TABLE folders (path TEXT PRIMARY KEY, root TEXT NOT NULL, identity TEXT, project TEXT NOT NULL);
    CREATE TABLE project_aliases (
        project TEXT NOT NULL, alias TEXT NOT NULL, PRIMARY KEY (project, alias)
    ) WITHOUT ROWID;
    -- When a session's context was last emptied, and what has been injected since.
    CREATE TABLE context_resets (session TEXT PRIMARY KEY, time REAL NOT NULL);
    CREATE TABLE shown (session TEXT NOT NULL, item TEXT NOT NULL, PRIMARY KEY (session, item)) WITHOUT ROWID;
    CREATE TABLE recalls (
        time REAL NOT NULL,
        session TEXT NOT NULL,
        project TEXT NOT NULL,
        prompt TEXT NOT NULL,
        items TEXT NOT NULL,  -- a JSON list of the ids that were injected
        characters INTEGER NOT NULL,
        verdict TEXT NOT NULL
    );
    CREATE INDEX recalls_by_time ON recalls (time);
    CREATE TABLE state (key TEXT PRIMARY KEY, value)
    """,
]


class Database(SqliteFile):
    def __init__(self, home: Home) -> None:
        home.create()
        super().__init__(home.database)
        try:
            version = self.version()
        except sqlite3.DatabaseError as error:
            raise MemshareError(
                f"{self.path} cannot be read: {error}. Move it aside, then run `memshare ingest`."
            ) from None
        if version > len(MIGRATIONS):
            raise MemshareError(f"{self.path} has format {version}, from a newer memshare. Upgrade memshare.")
        for number, statements in enumerate(MIGRATIONS[version:], start=version + 1):
            self.apply_schema(statements, number)

    def get(self, key: str) -> object:
        return self.value("SELECT value FROM state WHERE key = ?", key)

    def put(self, key: str, value: object) -> None:
        self.run("REPLACE INTO state VALUES (?, ?)", key, value)
