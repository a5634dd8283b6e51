"""Record what each call to a language model was for, and the lines of each recall. Git now tells of changed files."""

from memshare.home import Home
from memshare.store.sqlite import SqliteFile

_STATEMENTS = """
    ALTER TABLE model_calls ADD COLUMN purpose TEXT NOT NULL DEFAULT 'distilling';
    ALTER TABLE model_calls ADD COLUMN answer_characters INTEGER NOT NULL DEFAULT 0;
    CREATE INDEX model_calls_by_time ON model_calls (time);
    -- See store.recall_log.LoggedLine.
    ALTER TABLE recalls ADD COLUMN lines TEXT NOT NULL DEFAULT '[]';
    ALTER TABLE shown DROP COLUMN characters;
    DROP TABLE memory_files;
    DELETE FROM state WHERE key = 'sketched_revision'
"""


def migrate(database: SqliteFile, home: Home) -> None:
    database.run_script(_STATEMENTS)
