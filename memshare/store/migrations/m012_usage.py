"""Record each briefing, hint and opened id in place of daily totals, and the tokens of each model call."""

from datetime import datetime

from memshare.home import Home
from memshare.store.sqlite import SqliteFile

_STATEMENTS = """
    CREATE TABLE usage (time REAL NOT NULL, kind TEXT NOT NULL, session TEXT NOT NULL, characters INTEGER NOT NULL);
    CREATE INDEX usage_by_time ON usage (time);
    -- Sent and received, if the back end reported them.
    ALTER TABLE model_calls ADD COLUMN tokens INTEGER
"""


def migrate(database: SqliteFile, home: Home) -> None:
    database.run_script(_STATEMENTS)
    for key, characters in database.run("DELETE FROM state WHERE key GLOB 'injected:*' RETURNING key, value"):
        _, day, kind = key.split(":")
        midnight = datetime.fromisoformat(day).timestamp()
        database.run("INSERT INTO usage VALUES (?, ?, '', ?)", midnight, kind, characters)
