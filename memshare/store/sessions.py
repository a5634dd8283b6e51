"""The stored sessions, and the messages and transcripts that belong to each."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from memshare.store.database import Database
from memshare.store.memories import Memories
from memshare.store.sqlite import LIST, as_list


class Session(NamedTuple):
    id: str
    agent: str
    project: str  # The one in which it started. Its work in a repository below belongs to that repository.
    size: int  # How much of its file is listed in `messages`.
    grown: float  # When `size` last grew.


def select(database: Database) -> list[Session]:
    return database.rows(Session, "sessions", "1 ORDER BY id")


def count(database: Database, grown_after: float = 0) -> int:
    return int(database.value("SELECT count(*) FROM sessions WHERE grown > ?", grown_after))


def latest(database: Database, projects: Iterable[str], limit: int) -> list[str]:
    """Return the projects' latest sessions, including those of which another machine has sent a summary."""
    stored = "SELECT id, grown FROM sessions WHERE project IN (SELECT value FROM json_each(?1))"
    summarised = "SELECT session, time FROM summaries WHERE project IN (SELECT value FROM json_each(?1))"
    select = f"SELECT id FROM ({stored} UNION ALL {summarised}) GROUP BY id ORDER BY max(grown) DESC LIMIT ?2"
    return database.column(select, as_list(projects), limit)


def last_grown(database: Database, before: float) -> float | None:
    return database.value("SELECT max(grown) FROM sessions WHERE grown < ?", before) or None


def save(database: Database, session: Session) -> None:
    """Add a session, or update its size. A known session keeps its agent and project."""
    insert = "INSERT INTO sessions (id, agent, project, size, grown) VALUES (?1, ?2, ?3, ?4, ?5)"
    database.run(f"{insert} ON CONFLICT DO UPDATE SET size = ?4, grown = ?5", *session)


def get(database: Database, id: str) -> Session | None:
    return database.row(Session, "sessions", "id = ?", id)


def agent_of(database: Database, id: str) -> str:
    """Return the agent that the session was held with, or "" if it is not stored on this machine."""
    return stored.agent if (stored := get(database, id)) else ""


def agent_of_memory(database: Database, id: str) -> str:
    """Return the agent that heard the memory first."""
    sources = Memories(database).sources(id)
    return agent_of(database, min(sources, key=lambda source: source.said).session) if sources else ""


def project_of(database: Database, id: str, message: str = "") -> str:
    """Return the project of a session, or of one of its messages, or "" if that is not known.

    Of another machine's session there may be only summaries. If they are of several projects, it is not known.
    """
    said = "SELECT project FROM messages WHERE id = ?2 AND session = ?1 AND project != ''"
    started = "SELECT project FROM sessions WHERE id = ?1"
    summarised = "SELECT project FROM summaries WHERE session = ?1 GROUP BY session HAVING count(*) = 1"
    return str(database.value(f"{said} UNION ALL {started} UNION ALL {summarised}", id, message) or "")


def projects_of(database: Database, id: str) -> list[str]:
    """Return each project that has any of a stored session's entries, and the one in which it started."""
    said = "SELECT project FROM messages WHERE session = ?1 AND project != ''"
    return database.column(f"SELECT project FROM sessions WHERE id = ?1 UNION {said}", id)


def starting_with(database: Database, prefix: str) -> list[str]:
    """Return the first two sessions with this prefix of which anything is known."""
    known = "SELECT session FROM messages WHERE session >= ?1 AND session < ?2"
    summarised = "SELECT session FROM summaries WHERE session >= ?1 AND session < ?2"
    return database.column(f"{known} UNION {summarised} ORDER BY session LIMIT 2", prefix, prefix + "~")


def messages(database: Database, id: str) -> list[str]:
    return database.column("SELECT id FROM messages WHERE session = ?", id)


def messages_from_above(database: Database, projects: Iterable[str]) -> list[str]:
    """Return the messages of these projects from this machine's sessions that started in a folder above."""
    select = f"SELECT id FROM messages WHERE project IN {LIST} AND session IN (SELECT session FROM transcripts)"
    return database.column(select, as_list(projects))


def has_messages(database: Database, id: str) -> bool:
    return bool(database.value("SELECT 1 FROM messages WHERE session = ? LIMIT 1", id))


def has_seen(database: Database, message: str) -> bool:
    return bool(database.value("SELECT 1 FROM messages WHERE id = ?", message))


def holding(database: Database, message: str) -> list[str]:
    """Return the sessions in which a message was seen: more than one if it was inherited by a fork."""
    return database.column("SELECT session FROM messages WHERE id = ?", message)


def seen_among(database: Database, id: str, messages: Iterable[str]) -> set[str]:
    """Return those of the messages that were seen in a session."""
    return set(database.column(f"SELECT id FROM messages WHERE session = ? AND id IN {LIST}", id, as_list(messages)))


def add_messages(database: Database, id: str, messages: Iterable[str]) -> None:
    database.insert("messages", [{"id": message, "session": id} for message in messages], "IGNORE")


def set_projects(database: Database, id: str, projects: Mapping[str, str]) -> None:
    """Record the project of each of these messages, which is not their session's."""
    update = "UPDATE messages SET project = ? WHERE id = ? AND session = ?"
    database.run_many(update, ((project, message, id) for message, project in projects.items()))


def sharing_messages(database: Database, id: str) -> list[str]:
    """Return the session's forks, and the session that it is a fork of."""
    ids = "SELECT id FROM messages WHERE session = ?1"
    sharing = database.column(f"SELECT DISTINCT session FROM messages WHERE id IN ({ids})", id)
    return sorted(set(sharing) - {id})


def transcript(database: Database, id: str) -> tuple[Path, str] | None:
    """Return the transcript that the session was read from, and the folder in which it started."""
    rows = database.run("SELECT path, folder FROM transcripts WHERE session = ?", id)
    return (Path(rows[0][0]), rows[0][1]) if rows else None
