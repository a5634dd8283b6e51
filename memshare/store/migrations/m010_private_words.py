"""Add the hashes of each session's private words, and drop the transcripts' sizes that a pause used to note."""

from memshare.home import Home
from memshare.store.sqlite import SqliteFile

_STATEMENTS = """
    CREATE TABLE private_hashes (session TEXT NOT NULL, hash BLOB NOT NULL, PRIMARY KEY (session, hash)) WITHOUT ROWID;
    DELETE FROM state WHERE key = 'sizes_at_pause'
"""


def migrate(database: SqliteFile, home: Home) -> None:
    database.run_script(_STATEMENTS)
