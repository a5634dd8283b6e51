"""Pages of memories, found by their words and filters."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence

from memshare.client import operation
from memshare.hosts.base import Host
from memshare.hosts.registry import DEFAULT, HOSTS
from memshare.index import words
from memshare.index.catalog import COMMIT, Passage
from memshare.recall import search
from memshare.server.api import views
from memshare.server.api.context import Context
from memshare.server.api.views import Json
from memshare.store import memory_queries, sessions
from memshare.store.memories import ACTIVE
from memshare.store.memory_queries import Label

_NEAREST = 8
_SEARCHED = 100  # The filters may leave few of them.
_NEAR_MARGIN = 1.5


@operation
def browse(context: Context, query: str, project: str, filters: dict[str, str], start: int, limit: int) -> Json:
    """Return the memories that contain every word of the query, newest first, and other items related to it."""
    state, ids, wanted = context.state, context.ids_of(project), words.of_query(query)
    rows = _filtered(context, memory_queries.labels(state.database, ids), **filters)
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
        "memories": [views.of_memory(state, page[id]) for id in matches[start : start + limit] if id in page],
        "near": _near(context, query, ids, fits) if wanted and not start else [],
    }


@operation
def describe_memories(context: Context, ids: list[str]) -> dict[str, views.Item]:
    store = context.state.memories
    return {id: views.of_memory(context.state, memory) for id in ids for memory in store.starting_with(id)}


def _filtered(context: Context, rows: list[Label], scope: str, type: str, status: str, agent: str) -> list[Label]:
    rows = [row for row in rows if scope in ("", row.scope) and type in ("", row.type)]
    if status == "stale":
        rows = [row for row in rows if row.status == ACTIVE and row.stale]
    elif status != "any":
        rows = [row for row in rows if row.status == (status or ACTIVE)]
    if agent not in (*HOSTS, "none"):
        return rows
    session_hosts = defaultdict(set)
    for id, name in memory_queries.agents(context.state.database):
        session_hosts[id].add(name)
    return [row for row in rows if agent in _agents(row, session_hosts[row.id])]


def _agents(row: Label, session_hosts: set[str | None]) -> set[str]:
    """Return the hosts that a memory came from. If none of its sessions is stored here, it is the default host's."""
    names = {*filter(None, session_hosts), *(host.name for host in HOSTS.values() if _belongs_to(row, host))}
    return names or {DEFAULT.name if session_hosts else "none"}


def _belongs_to(row: Label, host: Host) -> bool:
    return row.project == host.project if host.project else row.origin in host.mirrors


def _passage_fits(context: Context, row: Passage, scope: str, type: str, status: str, agent: str) -> bool:
    """Tell whether the filters let conversation through. Only a memory has a scope, a type or a status."""
    if scope or type or status not in ("", "any"):
        return False
    return agent in ("", sessions.agent_of(context.state.database, row.session))


def _near(context: Context, query: str, ids: Sequence[str], fits: Callable[[Passage], bool]) -> list[views.Item]:
    """Return the passages and memories that are related to the query."""
    state = context.state
    view = dict.fromkeys(ids or context.all_projects(), math.inf)
    with state.foreground.answering():
        ranking = search.explicit(
            context.situation(context.project_named(ids[0] if ids else "")), query, view, _SEARCHED
        )
    hits = [ranked.candidate for ranked in ranking if fits(ranked.row)]
    # The answer to a question that matches is near too, whatever its own words.
    turns = {(hit.row.session, hit.row.turn) for hit in hits if hit.bm25 or (hit.margin or 0) > _NEAR_MARGIN}
    rows = [hit.row for hit in hits if (hit.row.session, hit.row.turn) in turns and hit.row.kind != COMMIT]
    return list(views.of_ids(state, [row.id for row in rows[:_NEAREST]]).values())
