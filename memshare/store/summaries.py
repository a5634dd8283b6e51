"""Where each session left off, in each project that it worked in."""

from collections.abc import Sequence
from typing import NamedTuple

from memshare.store import clock
from memshare.store.database import Database
from memshare.store.memories import BY_LLM
from memshare.store.sqlite import LIST, as_list


class Summary(NamedTuple):
    session: str
    project: str
    time: float  # Of the last message that it covers.
    origin: str
    done: str
    open: str
    next: str
    goal: str = ""
    branch: str = ""
    pull_request: int = 0
    is_aside: bool = False  # The session was a script's, or only asked a question or two.

    @property
    def rank(self) -> tuple[float, bool, str, str, str, str]:
        return self.time, self.origin == BY_LLM, self.done, self.open, self.next, self.goal

    @property
    def parts(self) -> dict[str, str]:
        return {name: text for name in ("goal", "done", "open", "next") if (text := getattr(self, name))}


def select(database: Database) -> list[Summary]:
    return database.rows(Summary, "summaries")


def since(database: Database, moment: float) -> list[Summary]:
    return database.rows(Summary, "summaries", "time > ? ORDER BY time DESC", moment)


def get(database: Database, session: str, project: str) -> Summary | None:
    return database.row(Summary, "summaries", "session = ? AND project = ?", session, project)


def last_of_session(database: Database, session: str) -> Summary | None:
    return database.row(Summary, "summaries", "session = ? ORDER BY time DESC", session)


def of_projects(database: Database, projects: Sequence[str]) -> list[Summary]:
    return database.rows(Summary, "summaries", f"project IN {LIST}", as_list(projects))


def from_elsewhere(database: Database, projects: Sequence[str], branch: str | None, limit: int = -1) -> list[Summary]:
    """Return the summaries of the sessions that only another machine has, on one branch or all, newest first."""
    is_elsewhere = "NOT EXISTS (SELECT 1 FROM sessions WHERE id = session)"
    condition = f"project IN {LIST} AND (?2 IS NULL OR branch = ?2) AND {is_elsewhere} ORDER BY time DESC LIMIT ?3"
    return database.rows(Summary, "summaries", condition, as_list(projects), branch, limit)


def last_judged(database: Database, projects: Sequence[str], branch: str, before: float) -> Summary | None:
    """Return the state that a language model last wrote for a branch, before a time."""
    condition = f"project IN {LIST} AND branch = ? AND origin = ? AND NOT is_aside AND time <= ? ORDER BY time DESC"
    return database.row(Summary, "summaries", f"{condition} LIMIT 1", as_list(projects), branch, BY_LLM, before)


def branches(database: Database, projects: Sequence[str]) -> dict[str, float]:
    """Return the time of each branch's last summary."""
    select = f"SELECT branch, max(time) FROM summaries WHERE project IN {LIST} GROUP BY branch"
    return dict(database.run(select, as_list(projects)))


def last_time(database: Database, projects: Sequence[str], before: float, but_for: str) -> float:
    condition = f"project IN {LIST} AND time < ? AND session != ? AND NOT is_aside"
    select = f"SELECT time FROM summaries WHERE {condition} ORDER BY time DESC LIMIT 1"
    return float(database.value(select, as_list(projects), before, but_for) or 0)


def receive(database: Database, summary: Summary) -> bool:
    """Save another machine's summary if it outranks ours, and say whether it did. Order of arrival does not matter."""
    earlier = get(database, summary.session, summary.project)
    if is_taken := not earlier or summary.rank > earlier.rank:
        save(database, summary)
    return is_taken


def erase(database: Database, sessions: Sequence[str]) -> None:
    database.run(f"DELETE FROM summaries WHERE session IN {LIST}", as_list(sessions))


def save(database: Database, summary: Summary) -> None:
    """Save a summary, unless it is empty or the stored one is better.

    A model's is better than excerpts, since its next request starts from it. Otherwise the later is: old text can be
    distilled after new.
    """
    earlier = get(database, summary.session, summary.project)
    best = max(filter(None, (summary, earlier)), key=lambda each: (each.origin == BY_LLM, clock.order(each.time)))
    if summary.parts and best is summary:
        database.insert("summaries", [summary._asdict()], "REPLACE")
