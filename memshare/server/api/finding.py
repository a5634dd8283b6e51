"""Find past sessions again, and gather what is known about a topic or a file."""

import os
from collections.abc import Iterable, Sequence
from typing import TypedDict

from memshare.capture.session_files import iso_time
from memshare.client import operation
from memshare.errors import MemshareError
from memshare.hosts.registry import HOSTS
from memshare.index import words
from memshare.index.catalog import COMMIT, PASSAGE, Passage
from memshare.projects.projects import Project
from memshare.recall import cautions, search
from memshare.recall.rank import Ranked
from memshare.server.api import views
from memshare.server.api.context import Context
from memshare.server.api.views import Item
from memshare.server.api.work import TimelineEntry, projects_asked, timeline_entry
from memshare.store import sessions
from memshare.store.ids import make_id
from memshare.text import similarity
from memshare.work.record import Record

_SEARCHED = 200
_MOST_MEMORIES, _MOST_COMMITS, _MOST_SESSIONS = 30, 10, 8
_NEAR = 1.5


class FoundSession(TypedDict):
    session: str
    agent: str | None
    project: str
    branches: list[str]
    start: str
    end: str
    goal: str
    match: str | None  # The passage that has most of the query.
    resume: str | None  # The shell command that resumes it.


class About(TypedDict):
    topic: str
    path: str | None  # Within the project, if the topic is a file or a folder.
    decisions: list[Item]
    lessons: list[Item]
    other_memories: list[Item]
    open: list[TimelineEntry]
    commits: list[Item]
    sessions: list[FoundSession]


@operation
def find_sessions(context: Context, query: str, folder: str, all_projects: bool, limit: int) -> list[FoundSession]:
    """Return the sessions that have all the words, the latest first, or failing that those nearest in meaning."""
    projects = list(projects_asked(context, folder, all_projects))
    ids, catalog = [id for project in projects for id in project.ids], context.state.catalog
    latest = dict.fromkeys(visit.session for visit in catalog.turns.visits(ids))
    if not query.strip():
        return _described(context, projects, latest, limit)
    if found := words.sessions_with(catalog, query, ids) if ids else {}:
        return _described(context, projects, {id: found[id] for id in latest if id in found}, limit)
    ranking = search.explicit(
        context.situation(context.project(folder)), query, dict.fromkeys(ids, float("inf")), _SEARCHED
    )
    return _described(context, projects, _first_by_session(each for each in ranking if _is_near(each)), limit)


@operation
def about(context: Context, topic: str, folder: str) -> About:
    """Return the current memories, open work, commits and sessions that bear on a topic or a path."""
    if not (topic := topic.strip()):
        raise MemshareError("The topic is empty. Give a few words, or the path of a file.")
    project, state = context.project(folder), context.state
    context.readable(project, ())
    context.read_commits(project)
    situation, path = context.situation(project), _as_path(context, project, folder, topic)
    subject = os.path.basename(path) if path else topic
    ranking = search.explicit(situation, path or topic, situation.view, _SEARCHED)

    def is_about(ranked: Ranked) -> bool:
        has_words = similarity.term_set(subject) <= set(ranked.row.terms.split())
        return (has_words and bool(similarity.term_set(subject))) or (not path and _is_near(ranked))

    found = [ranked for ranked in ranking if is_about(ranked)]
    memories = [state.memories.find(each.row.id) for each in found if each.row.is_memory][:_MOST_MEMORIES]
    items = [
        views.of_memory(state, memory) | {"caution": cautions.of_memory(situation, memory) or None}
        for memory in sorted(memories, key=lambda memory: memory.time)
    ]
    changes = state.catalog.commits.changing(project.ids, path, limit=_MOST_COMMITS) if path else []
    commits = state.catalog.by_ids(make_id("g", change.project, change.hash) for change in changes)
    commits = commits or [each.row for each in found if each.row.kind == COMMIT][:_MOST_COMMITS]
    named = words.sessions_with(state.catalog, path or topic, project.ids)
    record = situation.record
    unmerged = (
        each for each in record.open_work() if each.session in named or words.are_in(each.text, words.of_query(subject))
    )
    return {
        "topic": topic,
        "path": path or None,
        "decisions": [item for item in items if item["type"] == "decision"],
        "lessons": [item for item in items if item["type"] == "lesson"],
        "other_memories": [item for item in items if item["type"] not in ("decision", "lesson")],
        "open": [timeline_entry(context, record, stint) for stint in unmerged],
        "commits": [views.of_row(state, row) for row in sorted(commits, key=lambda row: -row.time)],
        "sessions": _described(context, [project], _first_by_session(found) | named, _MOST_SESSIONS),
    }


def describe_session(
    context: Context, project: Project, session: str, match: Passage | None = None
) -> FoundSession | None:
    if not (stints := Record(context.state, project).of_session(session)):
        return None
    agent, source = (
        sessions.agent_of(context.state.database, session),
        sessions.transcript(context.state.database, session),
    )
    return {
        "session": session,
        "agent": agent or None,
        "project": project.id,
        "branches": [stint.branch for stint in stints if stint.branch],
        "start": iso_time(min(stint.start for stint in stints)),
        "end": iso_time(max(stint.end for stint in stints)),
        "goal": next((stint.goal for stint in stints if stint.goal), ""),
        "match": match.text if match else None,
        "resume": HOSTS[agent].resume_command(session, source[1]) if source and agent in HOSTS else None,
    }


def _described(
    context: Context, projects: Sequence[Project], matches: dict[str, Passage | None], limit: int
) -> list[FoundSession]:
    by_id = {id: project for project in projects for id in project.ids}
    found: list[FoundSession] = []
    for session, match in matches.items():
        visits = [visit for visit in context.state.catalog.turns.visits_of_session(session) if visit.project in by_id]
        if visits and (described := describe_session(context, by_id[visits[-1].project], session, match)):
            found.append(described)
        if len(found) == limit:
            break
    return found


def _first_by_session(ranking: Iterable[Ranked]) -> dict[str, Passage | None]:
    first: dict[str, Passage | None] = {}
    for ranked in (ranked for ranked in ranking if ranked.row.kind == PASSAGE):
        first.setdefault(ranked.row.session, ranked.row)
    return first


def _is_near(ranked: Ranked) -> bool:
    return (ranked.candidate.margin or 0) > _NEAR


def _as_path(context: Context, project: Project, folder: str, topic: str) -> str:
    """Return the topic as a path within the project, if it names a file there, now or in a past commit."""
    full = os.path.normpath(os.path.join(folder, topic))
    relative = (project.relative(full) or "") if "\0" not in topic else ""
    is_file = relative and (os.path.isfile(full) or ("/" in topic and os.path.isdir(full)))
    known = (
        context.state.catalog.commits.changing(project.ids, relative or topic, limit=1)
        if "." in topic or "/" in topic
        else []
    )
    return relative if is_file else known[0].path if known else ""
