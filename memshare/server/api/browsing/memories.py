"""Pages of memories, found by their words and filters, and what else is known about the words."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence

from memshare.client import operation
from memshare.hosts.registry import HOSTS
from memshare.index import words
from memshare.index.catalog import SHORTEST_ID, Passage
from memshare.recall import search
from memshare.server.api import finding, views
from memshare.server.api.browsing import items
from memshare.server.api.context import Context
from memshare.server.api.views import Json
from memshare.store import memory_queries, sessions
from memshare.store.memories import ACTIVE
from memshare.store.memory_queries import Label

NO_AGENT = "none"  # The filter for the memories that came from no conversation or note.
_NEAREST = 8
_SEARCHED = 100  # The filters may leave few of them.
_NEAR_MARGIN = 1.5


@operation
def browse(context: Context, query: str, project: str, filters: dict[str, str], start: int, limit: int) -> Json:
    """Return the memories that contain every word of the query, newest first, and other items related to it."""
    state, ids, wanted = context.state, context.ids_of(project), words.of_query(query)
    stored = memory_queries.labels(state.database, ids)
    rows = _filtered(context, stored, **filters)
    with_triggers = state.memories.select("anchors || situations || precedes != ''") if wanted else []
    triggers = {memory.id: memory.triggers for memory in with_triggers}
    matches = [
        row.id
        for row in rows
        if words.are_in(f"{row.text} {triggers.get(row.id, '')}", wanted)
        or (len(wanted[0]) > 3 and row.id.startswith(wanted[0]))
    ]
    page = state.memories.get(matches[start : start + limit])
    # Memories that are only near would dilute those that have the words.
    may_be_near = set() if matches else {row.id for row in rows}

    def fits(row: Passage) -> bool:
        return row.id in may_be_near if row.is_memory else _passage_fits(context, row, **filters)

    return {
        "total": len(matches),
        "stored": len(stored),  # In any status.
        "memories": items.described(state, [page[id] for id in matches[start : start + limit] if id in page]),
        "near": _near(context, query, ids, fits) if wanted and not start else [],
    }


@operation
def topic_page(context: Context, query: str, project: str) -> Json:
    """Return what `about` does, with the id of the passage that matched in each session."""
    page, catalog = finding.about_in(context, query, context.project_named(project)), context.state.catalog

    def place(found: finding.FoundSession) -> str | None:
        return next((row.id for row in catalog.of_session(found["session"]) if row.text == found["match"]), None)

    return {**page, "sessions": [{**found, "at": place(found)} for found in page["sessions"]]}


def _filtered(context: Context, rows: list[Label], scope: str, type: str, status: str, agent: str) -> list[Label]:
    rows = [row for row in rows if scope in ("", row.scope) and type in ("", row.type)]
    if status == "stale":
        rows = [row for row in rows if row.status == ACTIVE and row.stale]
    elif status != "any":
        rows = [row for row in rows if row.status == (status or ACTIVE)]
    if not agent:
        return rows
    agents = defaultdict(set)
    for id, name in memory_queries.agents(context.state.database):
        agents[id].add(name)
    for row in rows:
        agents[row.id].update(host.name for host in HOSTS.values() if row.origin in host.mirrors)
    return [row for row in rows if agent in (agents[row.id] or [NO_AGENT])]


def _passage_fits(context: Context, row: Passage, scope: str, type: str, status: str, agent: str) -> bool:
    """Tell whether the filters let a passage or a commit through. Only a memory has a scope, a type or a status."""
    if scope or type or status not in ("", "any"):
        return False
    return agent in ("", sessions.agent_of(context.state.database, row.session))


def _near(context: Context, query: str, ids: Sequence[str], fits: Callable[[Passage], bool]) -> list[views.Item]:
    """Return the passages, commits and memories that are related to the query, or that have it as their id."""
    state, here = context.state, context.project_named(ids[0] if ids else "")
    if ids:
        context.read_commits(here)
    view = dict.fromkeys(ids or context.all_projects(), math.inf)
    with state.foreground.answering():
        ranking = search.explicit(context.situation(here), query, view, _SEARCHED)
    hits = [ranked.candidate for ranked in ranking]
    # The answer to a question that matches is near too, whatever its own words.
    turns = {(hit.row.session, hit.row.turn) for hit in hits if hit.bm25 or (hit.margin or 0) > _NEAR_MARGIN}
    named = state.catalog.starting_with(query.strip()) if len(query.strip()) >= SHORTEST_ID else []
    rows = filter(fits, named or (hit.row for hit in hits if (hit.row.session, hit.row.turn) in turns))
    return list(views.of_ids(state, [row.id for row in rows][:_NEAREST]).values())
