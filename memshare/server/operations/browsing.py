"""Look through the memories of every project."""

from collections.abc import Sequence

from memshare.capture import openclaw, projects
from memshare.recall.render import project_name
from memshare.server.operations import views
from memshare.server.request import Json, Request
from memshare.store.memories import ACTIVE, BY_AUTO_MEMORY, OPENCLAW, Memory
from memshare.store.sqlite import LIST, as_list
from memshare.store.terms import simplified

_NEAREST = 8
_NEAR_MARGIN = 1.5
_HEARD = "id IN (SELECT memory FROM memory_events WHERE session IS NOT NULL)"
_FROM_OPENCLAW = f"""(project = '{OPENCLAW}' OR id IN (
    SELECT memory FROM memory_events JOIN sessions ON sessions.id = session WHERE agent = '{openclaw.AGENT}'
))"""
_AGENTS = {
    "openclaw": _FROM_OPENCLAW,
    "claude-code": f"(origin = '{BY_AUTO_MEMORY}' OR {_HEARD}) AND NOT {_FROM_OPENCLAW}",
    "none": f"origin != '{BY_AUTO_MEMORY}' AND project != '{OPENCLAW}' AND NOT {_HEARD}",
}


def list_projects(request: Request) -> list[Json]:
    """The one that was last worked in comes first."""
    database = request.state.database
    recent = database.column("SELECT project FROM sessions GROUP BY project ORDER BY max(grown) DESC")
    ids = dict.fromkeys(projects.named(database, id).id for id in (*recent, *sorted(request.all_projects())))
    names = [project_name(id) for id in ids]
    return [{"id": id, "name": name if names.count(name) == 1 else id} for id, name in zip(ids, names, strict=True)]


def browse(request: Request, query: str, project: str, start: int, limit: int, **filters: str) -> Json:
    """The memories that hold each word of the query, newest first, and what else is near it."""
    state = request.state
    ids = request.ids_of(project)
    condition, values = _condition(ids, **filters)
    words, select = _folded(query).split(), f"SELECT id, text FROM memories WHERE {condition} ORDER BY time DESC"
    found = [
        id
        for id, text in state.database.run(select, *values)
        if not words or _holds(text, words) or (len(words[0]) > 3 and id.startswith(words[0]))
    ]
    page = state.memories.get(found[start : start + limit])
    return {
        "total": len(found),
        "memories": [views.of_memory(state, page[id]) for id in found[start : start + limit] if id in page],
        "near": _near(request, query, ids, list(page.values())) if words and not start else [],
    }


def _condition(ids: Sequence[str], scope: str, type: str, status: str, agent: str) -> tuple[str, list[str]]:
    chosen = {
        f"project IN {LIST}": as_list(ids) if ids else "",
        "scope = ?": scope,
        "type = ?": type,
        "status = ?": {"any": "", "stale": ACTIVE}.get(status, status or ACTIVE),
    }
    conditions = [condition for condition, value in chosen.items() if value]
    conditions += [_AGENTS.get(agent, "1"), "stale" if status == "stale" else "1"]
    return " AND ".join(conditions), [value for value in chosen.values() if value]


def _holds(text: str, words: Sequence[str]) -> bool:
    return all(map(_folded(text).__contains__, words))


def _folded(text: str) -> str:
    return (text if text.isascii() else simplified(text)).casefold()


def _near(request: Request, query: str, ids: Sequence[str], listed: Sequence[Memory]) -> list[Json]:
    """Passages, and memories too if none holds the words."""
    state = request.state
    with state.foreground.answering():
        ranking = state.recaller(ids or request.all_projects()).search(query, 4 * _NEAREST, ids)
    found = [ranked.candidate for ranked in ranking if not (listed and ranked.candidate.passage.is_memory)]
    # The answer to a question that matches is near too, whatever its own words.
    matched = [each.passage for each in found if each.bm25 or (each.margin or 0) > _NEAR_MARGIN]
    exchanges = {(row.session, row.exchange) for row in matched}
    rows = [each.passage for each in found if (each.passage.session, each.passage.exchange) in exchanges]
    return list(views.of_ids(state, [row.id for row in rows[:_NEAREST]]).values())
