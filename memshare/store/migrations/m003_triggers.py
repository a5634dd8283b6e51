"""Add the memories' triggers and the record of work, as in release 0.2.0."""

from memshare.home import Home
from memshare.store.sqlite import SqliteFile

_STATEMENTS = """
    ALTER TABLE memories ADD COLUMN anchors TEXT NOT NULL DEFAULT '';
    ALTER TABLE memories ADD COLUMN situations TEXT NOT NULL DEFAULT '';
    ALTER TABLE memories ADD COLUMN precedes TEXT NOT NULL DEFAULT '';
    ALTER TABLE summaries ADD COLUMN goal TEXT NOT NULL DEFAULT '';
    ALTER TABLE summaries ADD COLUMN branch TEXT NOT NULL DEFAULT '';
    ALTER TABLE summaries ADD COLUMN pull_request INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE summaries ADD COLUMN is_aside INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE shown ADD COLUMN characters REAL NOT NULL DEFAULT 0;
    CREATE INDEX summaries_by_project ON summaries (project, time);
    -- The files that a memory names, as they were when it was said. See store.memory_files.
    CREATE TABLE memory_files (
        memory TEXT NOT NULL, path TEXT NOT NULL, sketch BLOB NOT NULL, PRIMARY KEY (memory, path)
    ) WITHOUT ROWID;
    -- Earlier formats passed over commands and subagents' reports, so the transcripts are read again.
    UPDATE transcripts SET size = 0, cursor = 0, muted = 0, turn_start = 0, skipped_lines = 0;
    -- And they could not take all that the hub may hold.
    DELETE FROM state WHERE key = 'sync_progress'
"""


def migrate(database: SqliteFile, home: Home) -> None:
    database.run_script(_STATEMENTS)
