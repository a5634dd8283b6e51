"""Mark the notes that an earlier release has mirrored, if it may have left some out. See memories.mirror."""

from memshare.home import Home
from memshare.store.sqlite import SqliteFile


def migrate(database: SqliteFile, home: Home) -> None:
    is_new = not database.value("SELECT 1 FROM folders UNION SELECT 1 FROM memory_events")
    if is_new or not home.forgotten.exists() or b'"forget"' not in home.forgotten.read_bytes():
        return
    names = ["auto-memory", *(f"team{project}" for project in database.column("SELECT project FROM teams"))]
    names += ["openclaw-notes", "openclaw-table"] if (home.root / "openclaw.json").exists() else []
    database.insert("state", [{"key": f"last_look:{name}", "value": "0"} for name in names])
