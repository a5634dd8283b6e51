"""Replace the six states of a turn with three fields, and let a transcript record why it cannot be read."""

from memshare.home import Home
from memshare.store.sqlite import SqliteFile

# The states were: 0 open, 1 muted, 2 forgetting, 3 asked back, 4 answering, 5 undecided.
_STATEMENTS = (
    "ALTER TABLE transcripts RENAME turn_start TO request_start",
    "ALTER TABLE transcripts ADD COLUMN has_asked INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE transcripts ADD COLUMN problem TEXT NOT NULL DEFAULT ''",
    "UPDATE transcripts SET request_start = request_start * (muted >= 2), has_asked = muted = 3, muted = muted % 5 > 0",
    "ALTER TABLE openclaw_cursors ADD COLUMN request_start REAL NOT NULL DEFAULT 0",
    "ALTER TABLE openclaw_cursors ADD COLUMN has_asked INTEGER NOT NULL DEFAULT 0",
    "DELETE FROM state WHERE key LIKE 'openclaw-gaps:%' OR key LIKE 'openclaw-edited:%'",
)


def migrate(database: SqliteFile, _home: Home) -> None:
    for statement in _STATEMENTS:
        database.run(statement)
