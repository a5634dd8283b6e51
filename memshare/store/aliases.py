"""The ids that a project had before it was moved or its remote changed."""

import time

from memshare.store.database import MACHINE, Database

# A session that was running when the remote changed goes on under the old id, so only its start counts.
_USED_AFTER = f"""
    SELECT 1 FROM summaries WHERE project = ?1 AND time > ?2
    UNION ALL SELECT 1 FROM memories JOIN memory_events ON memory = memories.id
        WHERE project = ?1 AND action = 'added' AND memory_events.time > ?2
        AND machine IS NOT (SELECT value FROM state WHERE key = '{MACHINE}')
    UNION ALL SELECT 1 FROM sessions WHERE project = ?1 AND grown > ?2
        AND (SELECT time FROM distill_queue WHERE session = id ORDER BY start LIMIT 1) > ?2
    LIMIT 1
"""


def of_project(database: Database, project: str) -> dict[str, float]:
    """Return each former id, with the time until which the project had it."""
    return dict(database.run("SELECT alias, until FROM project_aliases WHERE project = ?", project))


def owners(database: Database, alias: str) -> list[str]:
    """Return the projects that once had this id."""
    return database.column("SELECT project FROM project_aliases WHERE alias = ?", alias)


def projects(database: Database) -> list[str]:
    return database.column("SELECT DISTINCT project FROM project_aliases")


def stored_ids(database: Database) -> list[str]:
    """Return each project id under which anything is stored."""
    tables = "folders", "sessions", "memories", "summaries"
    select = " UNION ".join(f"SELECT project FROM {table} WHERE project != ''" for table in tables)
    return database.column(f"{select} UNION SELECT other FROM project_visits")


def add(database: Database, project: str, alias: str, until: float | None) -> None:
    """Record a former id. With no time given, one that is already known stays."""
    on_conflict = "NOTHING" if until is None else "UPDATE SET until = max(until, excluded.until)"
    insert = f"INSERT INTO project_aliases (project, alias, until) VALUES (?, ?, ?) ON CONFLICT DO {on_conflict}"
    if project != alias:
        database.run(insert, project, alias, time.time() if until is None else until)


def was_used_after(database: Database, project: str, moment: float) -> bool:
    return bool(database.value(_USED_AFTER, project, moment))
