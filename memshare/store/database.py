"""Open memory.db, and keep single values in it."""

import sqlite3
from typing import Any

import orjson

from memshare.errors import MemshareError
from memshare.home import Home
from memshare.store import migrations
from memshare.store.sqlite import SqliteFile

# Keys of the `state` table.
CREATED = "created"  # When memory.db was created.
INSTALLED = "installed"  # When the hooks were put in place.
HOOK_FILES = "hook_files"  # A JSON list of the settings files that hold them.
FAILURE = "failure"  # Why background work is stuck, while it is.
MACHINE = "machine"  # A random name for this installation, in each event of a memory's history.
LAST_DISTILLED = "last_distilled"
DREAM_REVISION = "dream_revision"  # Grows when the diary has to be written again.
DREAM_FAILURE = "dream_failure"
LAST_SYNC = "last_sync"  # JSON: when it was, and what it found.
SYNC_PROGRESS = "sync_progress"
SYNC_FAILURE = "sync_failure"
UNFINISHED_FORGET = "unfinished_forget"  # A JSON list of the session files that it changed, while it is under way.
CHECKED_TABLE = "checked_table"  # JSON: the time of the newest file in the plugin's table, and their checksum.
BACK_OFF = "back_off"  # JSON: for each language model that failed, why, how often, and whether the user was told.
WITHHELD = "withheld"  # JSON: the recent sessions that no language model may read, each with the reason.
LLM_SWITCHED_OFF = "llm_switched_off"  # When `config set llm none` was last run.
APPLIED_FORGETS = "applied_forgets"  # How many of the ledger's items have been carried out.
CLOSED_UNTIL = "closed_until"  # JSON: by session, a time before which nothing is added. See migration 6.
CLAUDE_CONFIG, CLAUDE_PROGRAM = "claude_config", "claude_program"  # CLAUDE_CONFIG_DIR and `claude`, as last seen.


class Database(SqliteFile):
    def __init__(self, home: Home) -> None:
        home.create()
        super().__init__(home.database)
        try:
            version = self.version()
        except sqlite3.DatabaseError as error:
            advice = "If it is damaged, `memshare doctor` sets it aside and looks for a backup."
            raise MemshareError(f"{self.path} cannot be read: {error}. {advice}") from None
        if version > len(migrations.MIGRATIONS):
            raise MemshareError(f"{self.path} has format {version}, from a newer memshare. Upgrade memshare.")
        migrations.run(self, home)

    def get(self, key: str) -> object:
        return self.value("SELECT value FROM state WHERE key = ?", key)

    def put(self, key: str, value: object) -> None:
        self.insert("state", [{"key": key, "value": value}], "REPLACE")

    def get_json(self, key: str, default: Any) -> Any:
        return orjson.loads(str(stored)) if (stored := self.get(key)) else default

    def put_json(self, key: str, value: object) -> None:
        self.put(key, orjson.dumps(value).decode())

    def get_all(self, prefix: str) -> dict[str, str]:
        """Return the values whose keys have the prefix, by the rest of each key."""
        rows = self.run("SELECT key, value FROM state WHERE key GLOB ? AND value NOT NULL", f"{prefix}*")
        return {key.removeprefix(prefix): value for key, value in rows}
