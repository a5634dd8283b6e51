"""What happened in each session, as the catalog keeps it: its turns, and the commands, edits and tasks in them.

Every query reads a bounded number of rows, so its cost does not grow with a session's length.
"""

import zlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from memshare.store.sqlite import LIST, SqliteFile, as_list
from memshare.text import shell

SCHEMA = """
    CREATE TABLE turns (
        session TEXT NOT NULL,
        number INTEGER NOT NULL,
        project TEXT NOT NULL,
        message TEXT NOT NULL,
        offset INTEGER NOT NULL,
        start REAL NOT NULL,
        end REAL NOT NULL,
        branch TEXT NOT NULL,
        via TEXT NOT NULL,
        has_changes INTEGER NOT NULL,
        pull_request INTEGER NOT NULL,
        reply_message TEXT NOT NULL,
        prompt TEXT NOT NULL,
        plan TEXT NOT NULL,
        reply TEXT NOT NULL,
        PRIMARY KEY (session, number)
    );
    CREATE INDEX turns_by_branch ON turns (session, project, branch, number);
    CREATE INDEX turns_by_time ON turns (project, end, session, branch, number);
    CREATE INDEX turns_by_offset ON turns (session, offset);
    CREATE INDEX turns_by_message ON turns (message);
    CREATE INDEX pull_requests ON turns (project, pull_request, session, number) WHERE pull_request;
    CREATE TABLE visits (
        session TEXT NOT NULL, project TEXT NOT NULL, branch TEXT NOT NULL, start REAL NOT NULL, end REAL NOT NULL,
        PRIMARY KEY (session, project, branch)
    ) WITHOUT ROWID;
    CREATE INDEX visits_by_time ON visits (project, end);
    CREATE INDEX visits_by_branch ON visits (project, branch, end);
    CREATE TABLE steps (
        message TEXT NOT NULL,
        session TEXT NOT NULL,
        turn INTEGER NOT NULL,
        project TEXT NOT NULL,
        time REAL NOT NULL,
        kind TEXT NOT NULL,
        text TEXT NOT NULL,
        folder TEXT NOT NULL,
        outcome TEXT NOT NULL,
        signature TEXT NOT NULL,
        spelling INTEGER NOT NULL
    );
    CREATE INDEX steps_by_session ON steps (session, turn);
    CREATE INDEX tasks_by_session ON steps (session, turn) WHERE kind = 'tasks';
    CREATE INDEX edits_by_session ON steps (session, turn) WHERE kind = 'edit';
    CREATE INDEX steps_by_kind ON steps (project, kind, time);
    CREATE INDEX runs ON steps (project, spelling, time) WHERE kind = 'command';
    CREATE INDEX steps_by_signature ON steps (project, signature, time) WHERE signature != '';
    CREATE INDEX failures_by_time ON steps (project, time, signature, session) WHERE signature != ''
"""

_LAST_TURN = 1 << 60
_MOST_STEPS = 500


class Turn(NamedTuple):
    """A prompt and all that followed it in one project. Of a long text, it has the two ends."""

    session: str
    number: int
    project: str
    message: str  # The id of its first entry.
    offset: int  # Where that entry starts in the session file.
    start: float
    end: float
    branch: str = ""  # The one that it ended on.
    via: str = ""  # Who wrote the prompt, unless the user did.
    has_changes: bool = False  # It edited, planned or committed something.
    pull_request: int = 0
    reply_message: str = ""
    prompt: str = ""
    plan: str = ""
    reply: str = ""  # The assistant's last words, unless it went on to use a tool and never summed up.


class Step(NamedTuple):
    """A command, an edit or a change to the task list. The last five fields are as in its entry."""

    message: str
    session: str
    turn: int
    project: str
    time: float
    kind: str
    text: str
    folder: str = ""
    outcome: str = ""
    signature: str = ""


class Visit(NamedTuple):
    """When a session was on a branch. `first` and `last` narrow it to some of its turns."""

    session: str
    project: str
    branch: str
    start: float
    end: float
    first: int = 0
    last: int = _LAST_TURN


class Turns:
    def __init__(self, catalog: SqliteFile) -> None:
        self._catalog = catalog

    def save(self, turns: Sequence[Turn], steps: Sequence[Step]) -> None:
        """Add or update turns, and add steps."""
        self._catalog.insert("turns", [turn._asdict() for turn in turns], "REPLACE")
        self._catalog.insert("steps", [step._asdict() | {"spelling": _spelling(step)} for step in steps])
        self._catalog.run_many(
            "INSERT INTO visits VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET end = max(end, excluded.end)",
            ((turn.session, turn.project, turn.branch, turn.start, turn.end) for turn in turns),
        )

    def remove_session(self, session: str) -> None:
        for table in ("turns", "visits", "steps"):
            self._catalog.run(f"DELETE FROM {table} WHERE session = ?", session)

    def remove_opened_by(self, session: str, messages: Iterable[str]) -> list[int]:
        """Remove the turns that these messages opened, and return their numbers."""
        delete = f"DELETE FROM turns WHERE +session = ? AND message IN {LIST} RETURNING number"
        numbers = self._catalog.column(delete, session, as_list(messages))
        self._catalog.run(f"DELETE FROM steps WHERE session = ? AND turn IN {LIST}", session, as_list(numbers))
        return numbers

    def up_to(self, session: str, number: int = _LAST_TURN, limit: int = 1) -> list[Turn]:
        """Return a session's last turns up to this one, the latest first."""
        return self._turns("session = ? AND number <= ? ORDER BY number DESC LIMIT ?", session, number, limit)

    def following(self, session: str, number: int, limit: int = 1) -> list[Turn]:
        """Return a session's first turns after this one."""
        return self._turns("session = ? AND number > ? ORDER BY number LIMIT ?", session, number, limit)

    def at_offset(self, session: str, offset: int) -> Turn | None:
        """Return the turn that a line of the session file belongs to."""
        return self._catalog.row(
            Turn, "turns", "session = ? AND offset <= ? ORDER BY offset DESC LIMIT 1", session, offset
        )

    def nearest_in_time(self, projects: Sequence[str], moment: float, most_seconds: float) -> list[Turn]:
        condition = f"project IN {LIST} AND end BETWEEN ?2 - ?3 AND ?2 + ?3 ORDER BY abs(end - ?2) LIMIT 1"
        return self._turns(condition, as_list(projects), moment, most_seconds)

    def has_user_prompt(self, session: str) -> bool:
        return bool(self._catalog.value("SELECT 1 FROM turns WHERE session = ? AND via = '' LIMIT 1", session))

    def of_visit(self, visit: Visit, limit: int) -> list[Turn]:
        """Return the first and the last turns of a visit, at most `limit` at each end, in order."""
        condition = "session = ? AND project = ? AND branch = ? AND number BETWEEN ? AND ? ORDER BY number"
        values = *visit[:3], visit.first, visit.last, limit
        found = self._turns(f"{condition} LIMIT ?", *values)
        if len(found) == limit:
            found += self._turns(f"{condition} DESC LIMIT ?", *values)
        return sorted(set(found))

    def with_pull_request(self, projects: Sequence[str], number: int) -> list[Turn]:
        condition = f"project IN {LIST} AND pull_request AND pull_request = ? ORDER BY end DESC LIMIT 1"
        return self._turns(condition, as_list(projects), number)

    def visits(self, projects: Sequence[str], branch: str | None = None, limit: int = -1) -> list[Visit]:
        """Return the visits to one branch or to all, the latest first."""
        on_branch = "?2 IS NULL" if branch is None else "branch = ?2"
        select = f"SELECT * FROM visits WHERE project IN {LIST} AND {on_branch} ORDER BY end DESC LIMIT ?3"
        return [Visit(*row) for row in self._catalog.run(select, as_list(projects), branch, limit)]

    def visits_of_session(self, session: str) -> list[Visit]:
        return [
            Visit(*row) for row in self._catalog.run("SELECT * FROM visits WHERE session = ? ORDER BY end", session)
        ]

    def daily_visits(self, projects: Sequence[str], start: float, end: float) -> list[Visit]:
        """Return a visit for each session, branch and day in the span."""
        columns = "session, project, branch, min(end), max(end), min(number), max(number)"
        groups = "session, project, branch, date(end, 'unixepoch', 'localtime')"
        select = f"SELECT {columns} FROM turns WHERE project IN {LIST} AND end >= ? AND end < ? GROUP BY {groups}"
        return [Visit(*row) for row in self._catalog.run(select, as_list(projects), start, end)]

    def branches(self, projects: Sequence[str]) -> dict[str, float]:
        """Return when each branch was last worked on."""
        select = f"SELECT branch, max(end) FROM visits WHERE project IN {LIST} GROUP BY branch"
        return dict(self._catalog.run(select, as_list(projects)))

    def ending_before(self, projects: Sequence[str], moment: float, but_for: str = "", limit: int = 1) -> list[Turn]:
        """Return the last turns that ended before a time, the latest first. One session is left out."""
        condition = "project = ? AND end < ? AND session != ? ORDER BY end DESC LIMIT ?"
        found = (turn for project in projects for turn in self._turns(condition, project, moment, but_for, limit))
        return sorted(found, key=lambda turn: -turn.end)[:limit]

    def steps(self, session: str, kind: str, first: int, last: int, branch: str | None = None) -> list[Step]:
        """Return the last steps of one kind in a run of turns, in order. With a branch, only the turns on it count."""
        assert kind in ("command", "edit", "tasks")  # In the statement's text, so that SQLite uses the partial index.
        on_branch = "?4 IS NULL OR ?4 = (SELECT branch FROM turns WHERE session = ?1 AND number = turn)"
        condition = f"session = ? AND kind = '{kind}' AND turn BETWEEN ? AND ? AND ({on_branch})"
        order = f"ORDER BY turn DESC, rowid DESC LIMIT {_MOST_STEPS}"
        return self._steps(f"{condition} {order}", session, first, last, branch)[::-1]

    def steps_after(self, step: Step, limit: int) -> list[Step]:
        """Return the commands and edits that followed a step in its session."""
        row = "SELECT rowid FROM steps WHERE session = ?1 AND turn = ?2 AND message = ?3"
        condition = f"session = ?1 AND turn >= ?2 AND rowid > ({row}) AND kind != 'tasks' ORDER BY turn, rowid LIMIT ?4"
        return self._steps(condition, step.session, step.turn, step.message, limit)

    def latest_steps(self, projects: Sequence[str], kind: str, limit: int, since: float = 0) -> list[Step]:
        """Return the projects' steps of one kind, newest first."""
        condition = f"project IN {LIST} AND kind = ? AND time >= ? ORDER BY time DESC, rowid DESC LIMIT ?"
        return self._steps(condition, as_list(projects), kind, since, limit)

    def last_outcome(self, projects: Sequence[str], step: Step) -> str:
        """Return how the last run of a step's command ended, in any spelling."""
        condition = f"project IN {LIST} AND kind = 'command' AND spelling = ? ORDER BY time DESC, rowid DESC LIMIT 1"
        select = f"SELECT outcome FROM steps INDEXED BY runs WHERE {condition}"
        return str(self._catalog.value(select, as_list(projects), _spelling(step)) or "")

    def failures(self, projects: Sequence[str], signature: str, limit: int) -> list[Step]:
        """Return the commands that failed with this signature, newest first."""
        condition = f"project IN {LIST} AND signature = ? AND signature != '' ORDER BY time DESC LIMIT ?"
        table = "steps INDEXED BY steps_by_signature"
        return self._catalog.rows(Step, table, condition, as_list(projects), signature, limit)

    def failure_nearest(self, session: str, moment: float) -> Step | None:
        condition = "session = ? AND kind = 'command' AND outcome != 'ok' ORDER BY abs(time - ?) LIMIT 1"
        return next(iter(self._steps(condition, session, moment)), None)

    def recurring(self, projects: Sequence[str], since: float, least_sessions: int) -> dict[str, int]:
        """Count the sessions in which each signature was seen, and return the commonest first."""
        select = "SELECT signature, count(DISTINCT session) AS sessions FROM steps INDEXED BY failures_by_time"
        condition = f"project IN {LIST} AND signature != '' AND time >= ?"
        groups = "GROUP BY signature HAVING sessions >= ? ORDER BY sessions DESC"
        return dict(self._catalog.run(f"{select} WHERE {condition} {groups}", as_list(projects), since, least_sessions))

    def _turns(self, condition: str, *parameters: object) -> list[Turn]:
        return self._catalog.rows(Turn, "turns", condition, *parameters)

    def _steps(self, condition: str, *parameters: object) -> list[Step]:
        return self._catalog.rows(Step, "steps", condition, *parameters)


def _spelling(step: Step) -> int:
    """Return a number that all spellings of one command share."""
    return zlib.crc32(shell.key(step.text).encode()) if step.kind == "command" else 0
