"""Record until when a project had an alias, and each session's accounts."""

from memshare.home import Home
from memshare.store.sqlite import SqliteFile

_STATEMENTS = """
    -- When the project stopped using the alias.
    ALTER TABLE project_aliases ADD COLUMN until REAL NOT NULL DEFAULT 0;
    UPDATE project_aliases SET until = (julianday('now') - julianday('1970-01-01')) * 86400;
    -- When the turn at the cursor began.
    ALTER TABLE transcripts ADD COLUMN turn_start REAL NOT NULL DEFAULT 0;
    CREATE INDEX transcripts_by_session ON transcripts (session);
    -- The variables, as JSON, of the command that brought in a transcript or an agent's conversations.
    CREATE TABLE command_variables (source TEXT PRIMARY KEY, variables TEXT NOT NULL) WITHOUT ROWID;
    -- Each account that a session was held with, as JSON. See capture.policy.
    CREATE TABLE session_accounts (
        session TEXT NOT NULL, account TEXT NOT NULL, PRIMARY KEY (session, account)
    ) WITHOUT ROWID;
    -- Format 1 logged these prompts, and kept one back-off for all language models.
    DELETE FROM recalls WHERE prompt GLOB '/forget*' OR prompt GLOB '/memshare:forget*';
    DELETE FROM state WHERE key = 'back_off'
"""


def migrate(database: SqliteFile, home: Home) -> None:
    database.run_script(_STATEMENTS)
