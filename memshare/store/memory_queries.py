"""Queries that join the memories to other tables, or that read many of them and need only a few columns."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from memshare.store.database import Database
from memshare.store.memories import ACTIVE, BY_LLM, BY_TEAM, EDITED, MIRRORS, Memories, Memory
from memshare.store.sqlite import LIST, as_list

_OWN_NOTES = as_list(set(MIRRORS) - {BY_TEAM})
_MATCHED = """
    WITH RECURSIVE line (id) AS (
        SELECT memory FROM matches UNION SELECT superseded_by FROM memories JOIN line USING (id)
    ) SELECT id FROM line
"""
_QUOTES = f"""(
    SELECT *, EXISTS (
        SELECT 1 FROM memory_events later
        WHERE later.memory = event.memory AND later.clock > event.clock AND later.action = '{EDITED}'
    ) AS is_edited
    FROM memory_events event WHERE session IN {LIST}
) JOIN memories ON memories.id = memory"""


class Action(NamedTuple):
    """An event, without its texts."""

    number: int
    memory: str
    time: float
    action: str
    actor: str
    speaker: str | None
    message: str | None


class Quote(NamedTuple):
    memory: str
    session: str
    message: str
    quote: str
    is_edited: bool  # The user has reworded the memory since.


class Label(NamedTuple):
    id: str
    text: str
    scope: str
    project: str
    type: str
    origin: str
    status: str
    stale: float


class Rule(NamedTuple):
    id: str
    text: str
    precedes: str


def rules(database: Database, projects: Sequence[str], least_importance: int) -> list[Rule]:
    """List the current memories that may apply before some action, the most important and then the latest first."""
    is_typed_rule = f"origin != '{BY_LLM}' AND (instr(lower(text), 'before ') OR instr(text, '前'))"
    is_current = f"project IN {LIST} AND status = '{ACTIVE}' AND origin NOT IN {LIST} AND importance >= ?"
    # A model's fact tells how things stood, and would be out of place before each such action.
    is_written_rule = f"precedes != '' AND NOT (origin = '{BY_LLM}' AND type = 'fact')"
    condition = f"{is_current} AND ({is_written_rule} OR {is_typed_rule}) ORDER BY importance DESC, time DESC"
    return database.rows(Rule, "memories", condition, as_list(["", *projects]), _OWN_NOTES, least_importance)


def latest(database: Database, projects: Sequence[str], limit: int) -> list[str]:
    """Return the ids of the newest current memories, without the agents' own notes."""
    condition = f"project IN {LIST} AND status = '{ACTIVE}' AND origin NOT IN {LIST} ORDER BY time DESC LIMIT ?"
    return database.column(f"SELECT id FROM memories WHERE {condition}", as_list(projects), _OWN_NOTES, limit)


def lessons(database: Database, projects: Sequence[str]) -> list[tuple[str, str]]:
    """Return the id and the anchors of each current lesson or procedure that has any, the latest first."""
    condition = f"project IN {LIST} AND status = '{ACTIVE}' AND type IN ('lesson', 'procedure') AND anchors != ''"
    return database.run(
        f"SELECT id, anchors FROM memories WHERE {condition} ORDER BY time DESC", as_list(["", *projects])
    )


def added_between(database: Database, projects: Sequence[str], revision: int, later_revision: int) -> list[str]:
    """Return the texts of the current memories that were added in the span, the latest said first.

    The agents' own notes are left out.
    """
    added = "SELECT memory FROM memory_events WHERE number > ? AND number <= ? AND action = 'added'"
    condition = f"id IN ({added}) AND +project IN {LIST} AND status = '{ACTIVE}' AND origin NOT IN {LIST}"
    values = revision, later_revision, as_list(["", *projects]), _OWN_NOTES
    return database.column(f"SELECT text FROM memories WHERE {condition} ORDER BY time DESC", *values)


def count_current(database: Database, projects: Sequence[str], others: Iterable[tuple[str, float]]) -> int:
    """Count the memories that hold in a project: the core and user ones, its own, and those that it inherited."""
    current = f"FROM memories WHERE status = '{ACTIVE}'"
    hidden = f"SELECT overrides {current} AND overrides != '' AND +project IN {LIST}"
    select = f"SELECT count(*) {current} AND project IN {LIST} AND NOT (scope = 'user' AND id IN ({hidden}))"
    inherited = f"SELECT count(*) {current} AND project = ? AND time <= ?"
    own = database.value(select, as_list(["", *projects]), as_list(projects))
    return int(own + sum(database.value(inherited, id, until) for id, until in others))


def said_on_branch(database: Database, projects: Sequence[str], branch: str) -> set[str]:
    sessions = f"SELECT session FROM summaries WHERE project IN {LIST} AND branch = ?"
    select = f"SELECT memory FROM memory_events WHERE session IN ({sessions})"
    return set(database.column(select, as_list(projects), branch))


def with_actions(memories: Memories, only_matched: bool) -> tuple[list[Memory], list[Action]]:
    """Return all memories, or those that a prompt has matched and their successors, and what was done to them."""
    ids = _MATCHED if only_matched else "SELECT id FROM memories"
    selected = memories.select(f"id IN ({ids})")
    return selected, memories.database.rows(Action, "memory_events", f"memory IN ({ids}) ORDER BY clock")


def quotes(database: Database, sessions: Iterable[str], messages: Iterable[str], ids: Iterable[str]) -> list[Quote]:
    """Return these sessions' quotes of retired or edited memories, of these messages, and of these memories."""
    condition = f"status != '{ACTIVE}' OR is_edited OR message IN {LIST} OR memory IN {LIST}"
    return database.rows(Quote, _QUOTES, condition, as_list(sessions), as_list(messages), as_list(ids))


def labels(database: Database, projects: Sequence[str]) -> list[Label]:
    """List the memories of the projects, or all if none is named, newest first."""
    condition = f"(? OR project IN {LIST}) ORDER BY time DESC"
    return database.rows(Label, "memories", condition, not projects, as_list(projects))


def agents(database: Database, only_added: bool = False) -> list[tuple[str, str | None]]:
    """Pair each memory with the agents to which it was said. The agent is None if the session is not stored here."""
    select = "SELECT DISTINCT memory, agent FROM memory_events LEFT JOIN sessions ON sessions.id = session"
    return database.run(f"{select} WHERE session IS NOT NULL AND (action = 'added' OR NOT ?)", only_added)
