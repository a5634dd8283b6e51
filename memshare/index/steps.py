"""What happened in each session, in order: a row of the catalog for each entry. `work` reads its answers from these."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from memshare.store.sqlite import LIST, SqliteFile, as_list

SCHEMA = """
    CREATE TABLE steps (
        message TEXT NOT NULL,
        session TEXT NOT NULL,
        project TEXT NOT NULL,
        branch TEXT NOT NULL,
        time REAL NOT NULL,
        kind TEXT NOT NULL,
        text TEXT NOT NULL,
        via TEXT NOT NULL,
        outcome TEXT NOT NULL,
        signature TEXT NOT NULL
    );
    CREATE INDEX steps_by_session ON steps (session, time);
    CREATE INDEX steps_by_kind ON steps (project, kind, time, session, branch);
    CREATE INDEX steps_by_signature ON steps (project, signature, time) WHERE signature != ''
"""
_SPOKEN = "kind IN ('user', 'assistant', 'plan')"


class Step(NamedTuple):
    """An entry of a session file. Of a long message, `text` has the two ends."""

    message: str
    session: str
    project: str
    branch: str
    time: float
    kind: str
    text: str
    via: str
    outcome: str
    signature: str


class Visit(NamedTuple):
    """When a session was on a branch."""

    session: str
    project: str
    branch: str
    start: float
    end: float


class Steps:
    def __init__(self, catalog: SqliteFile) -> None:
        self._catalog = catalog

    def add(self, steps: Sequence[Step]) -> None:
        self._catalog.insert("steps", [step._asdict() for step in steps])

    def remove(self, session: str, messages: Iterable[str] | None = None) -> None:
        """Remove these messages of a session, or all of them."""
        delete = f"DELETE FROM steps WHERE session = ? AND (? OR message IN {LIST})"
        self._catalog.run(delete, session, messages is None, as_list(messages or ()))

    def of_session(self, session: str, projects: Sequence[str] | None = None) -> list[Step]:
        """Return a session's steps, or only those that belong to these projects."""
        steps = self._select("session = ? ORDER BY time, rowid", session)
        return [step for step in steps if projects is None or step.project in projects]

    def after(self, step: Step, limit: int) -> list[Step]:
        """Return the commands and edits that followed a step in its session and its project."""
        row = "SELECT time, rowid FROM steps WHERE session = ?1 AND time = ?2 AND message = ?3"
        condition = f"session = ?1 AND (time, rowid) > ({row}) AND kind IN ('command', 'edit') AND +project = ?5"
        values = step.session, step.time, step.message, limit, step.project
        return self._select(f"{condition} ORDER BY time, rowid LIMIT ?4", *values)

    def latest(self, projects: Sequence[str], kind: str, limit: int, since: float = 0) -> list[Step]:
        """Return the projects' steps of one kind, newest first."""
        condition = f"project IN {LIST} AND kind = ? AND time >= ? ORDER BY time DESC, rowid DESC LIMIT ?"
        return self._select(condition, as_list(projects), kind, since, limit)

    def failures(self, projects: Sequence[str], signature: str, limit: int) -> list[Step]:
        """Return the commands that failed with this signature, newest first."""
        condition = f"project IN {LIST} AND signature = ? AND signature != '' ORDER BY time DESC LIMIT ?"
        return self._select(condition, as_list(projects), signature, limit)

    def recurring(self, projects: Sequence[str], since: float, least_sessions: int) -> dict[str, int]:
        """Count the sessions in which each signature was seen, and return the commonest first."""
        select = f"SELECT signature, count(DISTINCT session) AS sessions FROM steps WHERE project IN {LIST}"
        groups = "AND signature != '' AND time >= ? GROUP BY signature HAVING sessions >= ? ORDER BY sessions DESC"
        return dict(self._catalog.run(f"{select} {groups}", as_list(projects), since, least_sessions))

    def visits(self, projects: Sequence[str]) -> list[Visit]:
        """Return which session was on which branch and when, the latest first."""
        select = f"SELECT session, project, branch, min(time), max(time) FROM steps WHERE project IN {LIST}"
        rows = self._catalog.run(f"{select} AND {_SPOKEN} GROUP BY session, branch ORDER BY 5 DESC", as_list(projects))
        return list(map(Visit._make, rows))

    def last_time(self, projects: Sequence[str], before: float, but_for: str) -> float:
        """Return when anything was last said in the projects before a time, or 0. One session is left out."""
        select = f"SELECT max(time) FROM steps WHERE project IN {LIST} AND {_SPOKEN} AND time < ? AND session != ?"
        return float(self._catalog.value(select, as_list(projects), before, but_for) or 0)

    def _select(self, condition: str, *parameters: object) -> list[Step]:
        return self._catalog.rows(Step, "steps", condition, *parameters)
