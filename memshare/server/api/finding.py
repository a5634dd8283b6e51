"""Find past sessions again, and gather what is known about a topic or a file."""

import math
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
from memshare.recall.situation import MEMORY_KINDS
from memshare.server.api import views
from memshare.server.api.context import Context
from memshare.server.api.views import Item
from memshare.server.api.work import TimelineEntry, projects_asked, timeline_entry
from memshare.store import sessions
from memshare.text import paths, similarity
from memshare.work import history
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
    project: str  # An item of another project comes from a link.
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
    return _described(context, projects, sessions_near(context, context.project(folder), ids, query), limit)


def sessions_near(context: Context, here: Project, ids: Sequence[str], query: str) -> dict[str, Passage | None]:
    """Return the sessions of these projects that are near the query in meaning, each with its best passage."""
    ranking = search.explicit(context.situation(here), query, dict.fromkeys(ids, math.inf), _SEARCHED, kinds=[PASSAGE])
    return _first_by_session(each for each in ranking if _is_near(each))


@operation
def about(context: Context, topic: str, folder: str) -> About:
    return about_in(context, topic, context.project(folder))


def about_in(context: Context, topic: str, project: Project) -> About:
    """Return the current memories, open work, commits and sessions that bear on a topic or a path."""
    if not (topic := topic.strip()):
        raise MemshareError("The topic is empty. Give a few words, or the path of a file.")
    state = context.state
    context.readable(project, ())
    context.read_commits(project)
    situation, path = context.situation(project), _as_path(context, project, topic)
    spellings, wanted = _spellings(project, path, topic), similarity.term_set(topic)

    def names_file(text: str) -> bool:
        return any(paths.is_named(each, text) for each in spellings)

    def is_about(ranked: Ranked) -> bool:
        row = ranked.row
        if spellings:
            return names_file(row.titled_text) or (row.is_memory and names_file(state.memories.find(row.id).triggers))
        return (bool(wanted) and wanted.issubset(row.terms.split())) or _is_near(ranked)

    def mentions_topic(text: str) -> bool:
        return names_file(text) if spellings else words.are_in(text, words.of_query(topic))

    def found(kinds: Sequence[str]) -> list[Ranked]:
        """Each kind is searched apart, or a topic's many passages would crowd out its few memories."""
        return list(filter(is_about, search.explicit(situation, path or topic, situation.view, _SEARCHED, kinds=kinds)))

    memories = state.memories.get(each.row.id for each in found(MEMORY_KINDS)[:_MOST_MEMORIES]).values()
    items = [
        views.of_memory(state, memory) | {"caution": cautions.of_memory(situation, memory) or None}
        for memory in sorted(memories, key=lambda memory: memory.time)
    ]
    if path:
        commits = history.rows(state.catalog, project.id, state.catalog.commits.within(project.id, path, _MOST_COMMITS))
    else:
        commits = [each.row for each in found([COMMIT])[:_MOST_COMMITS]]
    sought, counts = (os.path.basename(spellings[0].rstrip("/")), names_file) if spellings else (topic, bool)
    named, record = words.sessions_with(state.catalog, sought, project.ids, counts), situation.record
    said = _first_by_session(found([PASSAGE])) | {id: row for id, row in named.items() if row}
    unmerged = record.open_work(
        is_wanted=lambda state: named.keys() & {state.session, *state.sources} or mentions_topic(state.text)
    )
    latest = (visit.session for visit in state.catalog.turns.visits(project.ids))
    matches = {id: said.get(id) for id in latest if id in said or id in named}
    return {
        "topic": topic,
        "project": project.id,
        "path": path or None,
        "decisions": [item for item in items if item["type"] == "decision"],
        "lessons": [item for item in items if item["type"] == "lesson"],
        "other_memories": [item for item in items if item["type"] not in ("decision", "lesson")],
        "open": [timeline_entry(context, record, stint) for stint in unmerged],
        "commits": [views.of_row(state, row) for row in sorted(commits, key=lambda row: -row.time)],
        "sessions": _described(context, [project], matches, _MOST_SESSIONS),
    }


def describe_session(
    context: Context, project: Project, session: str, match: Passage | None = None
) -> FoundSession | None:
    if not (stints := Record(context.state, project).of_session(session)):
        return None
    database = context.state.database
    agent, source = sessions.agent_of(database, session), sessions.transcript(database, session)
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


def _spellings(project: Project, path: str, topic: str) -> list[str]:
    """Return the file's path in each clone and worktree or, if the topic only has the form of a path, the topic."""
    if not path:
        return [guessed] if (guessed := paths.by_form(topic)) else []
    places = (top / path for top in (project.root, *project.tops))
    return [f"{place}/" if os.path.isdir(place) else str(place) for place in places]


def _as_path(context: Context, project: Project, topic: str) -> str:
    """Return the topic as a path within the project, if it names a file or folder there, now or in a past commit."""
    if "\0" in topic or not (topic := os.path.expanduser(topic)).isprintable():
        return ""
    places = (os.path.normpath(os.path.join(start, topic)) for start in (project.folder, project.root))
    for full in places if project.folder.is_absolute() else ():
        # A bare word such as "payments" is a topic, even if a folder has that name.
        if (os.path.isfile(full) or ("/" in topic and os.path.isdir(full))) and (name := project.relative(full)):
            return name
    known = {change.path for change in context.state.catalog.commits.changing(project.ids, os.path.normpath(topic))}
    return known.pop() if len(known) == 1 and ("." in topic or "/" in topic) else topic * (topic in known)
