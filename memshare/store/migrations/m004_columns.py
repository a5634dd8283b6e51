"""Change the tables of release 0.2.0 to those of 0.3.0. The next three migrations convert what SQL alone cannot."""

from memshare.home import Home
from memshare.store.sqlite import SqliteFile

_STATEMENTS = """
    -- The top of the clone or worktree that holds the folder.
    ALTER TABLE folders ADD COLUMN top TEXT NOT NULL DEFAULT '';
    CREATE INDEX folders_by_project ON folders (project);
    -- The message's project, if that is not its session's.
    ALTER TABLE messages ADD COLUMN project TEXT NOT NULL DEFAULT '';
    ALTER TABLE distill_queue ADD COLUMN project TEXT NOT NULL DEFAULT '';
    UPDATE distill_queue SET project = coalesce((SELECT project FROM sessions WHERE id = session), '');
    -- See store.links.
    CREATE TABLE project_links (project TEXT NOT NULL, other TEXT NOT NULL, PRIMARY KEY (project, other)) WITHOUT ROWID;
    CREATE TABLE project_visits (
        project TEXT NOT NULL, other TEXT NOT NULL, until REAL NOT NULL, PRIMARY KEY (project, other)
    ) WITHOUT ROWID;

    -- A session now has a summary for each project that it worked in. The columns are those of store.summaries.Summary.
    ALTER TABLE summaries RENAME TO old_summaries;
    CREATE TABLE summaries AS SELECT * FROM old_summaries;
    DROP TABLE old_summaries;
    CREATE UNIQUE INDEX summaries_by_session ON summaries (session, project);
    CREATE INDEX summaries_by_project ON summaries (project, time);

    -- Three fields replace a turn's six states: 0 open, 1 muted, 2 forgetting, 3 asked back, 4 answering, 5 undecided.
    ALTER TABLE transcripts RENAME turn_start TO request_start;
    ALTER TABLE transcripts ADD COLUMN has_asked INTEGER NOT NULL DEFAULT 0;
    UPDATE transcripts SET request_start = 0 WHERE muted < 2;
    UPDATE transcripts SET has_asked = muted = 3, muted = muted BETWEEN 1 AND 4;
    ALTER TABLE transcripts ADD COLUMN problem TEXT NOT NULL DEFAULT '';
    ALTER TABLE openclaw_cursors ADD COLUMN request_start REAL NOT NULL DEFAULT 0;
    ALTER TABLE openclaw_cursors ADD COLUMN has_asked INTEGER NOT NULL DEFAULT 0;

    -- See store.consents and store.private_hashes.
    CREATE TABLE agreements (subject TEXT PRIMARY KEY, account TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE restrictions (subject TEXT PRIMARY KEY, restriction TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE private_hashes (session TEXT NOT NULL, hash BLOB NOT NULL, PRIMARY KEY (session, hash)) WITHOUT ROWID;

    ALTER TABLE model_calls ADD COLUMN purpose TEXT NOT NULL DEFAULT 'distilling';
    ALTER TABLE model_calls ADD COLUMN answer_characters INTEGER NOT NULL DEFAULT 0;
    -- Sent and received, if the back end reported them.
    ALTER TABLE model_calls ADD COLUMN tokens INTEGER;
    CREATE INDEX model_calls_by_time ON model_calls (time);
    -- See store.recall_log.LoggedLine.
    ALTER TABLE recalls ADD COLUMN lines TEXT NOT NULL DEFAULT '[]';
    -- Release 0.1.0 did not log the agent.
    UPDATE recalls SET why = json_set(why, '$.host', (SELECT agent FROM sessions WHERE id = session))
        WHERE json_extract(why, '$.host') IS NULL;
    -- See store.usage. Release 0.2.0 kept daily totals, under keys such as injected:2026-05-03:hints.
    CREATE TABLE usage (time REAL NOT NULL, kind TEXT NOT NULL, session TEXT NOT NULL, characters INTEGER NOT NULL);
    CREATE INDEX usage_by_time ON usage (time);
    INSERT INTO usage SELECT strftime('%s', substr(key, 10, 10), 'utc'), substr(key, 21), '', value
        FROM state WHERE key GLOB 'injected:*';

    ALTER TABLE shown DROP COLUMN characters;
    DROP TABLE memory_files;
    DELETE FROM state WHERE key IN ('back_off', 'withheld', 'sketched_revision', 'sizes_at_pause')
        OR key GLOB 'injected:*' OR key GLOB 'openclaw-gaps:*' OR key GLOB 'openclaw-edited:*'
"""


def migrate(database: SqliteFile, home: Home) -> None:
    database.run_script(_STATEMENTS)
