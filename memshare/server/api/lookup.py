"""Search, show and list memories and passages."""

from typing import TYPE_CHECKING, NotRequired, cast

from memshare.capture import roles
from memshare.capture.session_files import iso_time
from memshare.client import operation
from memshare.errors import MemshareError
from memshare.projects import projects
from memshare.projects.projects import Project
from memshare.recall import cautions, echoes, render
from memshare.recall.situation import Situation
from memshare.server.api import views
from memshare.server.api.context import Context
from memshare.server.api.views import Item, Json, Surroundings
from memshare.storage import Storage
from memshare.store import dreams, sessions
from memshare.store.ids import is_memory_id
from memshare.store.memories import ACTIVE, CHAT, SCOPES
from memshare.text import statements
from memshare.work import when
from memshare.work.record import Record

if TYPE_CHECKING:
    from memshare.recall.rank import Ranked

_SHORTEST_START = 200


class Found(Item):
    agent: str | None
    score: float
    caution: str | None
    signals: NotRequired[dict[str, float]]
    injected: NotRequired[bool]
    reason: NotRequired[str]
    gate: NotRequired[Json]


class Shown(Item, Surroundings):
    concepts: NotRequired[list[str]]
    related: NotRequired[list[Item]]
    history: NotRequired[list[Json]]
    sources: NotRequired[list[dict[str, str]]]


@operation
def search(
    context: Context,
    query: str,
    folder: str,
    all_projects: bool,
    limit: int,
    explain: bool = False,
    since: str | None = None,
    until: str | None = None,
) -> list[Found]:
    state, here = context.state, context.project(folder)
    view = context.policy.in_view(here)
    ids = context.readable(here, context.all_projects() if all_projects else list(view))
    period = None
    if since or until:
        if explain:
            raise MemshareError("--explain treats the query as a prompt, which has no --since or --until.")
        record = Record(state, ids if all_projects else here.ids)
        period = when.period(since, until, record.last_activity(context.policy.session))
    recaller = state.recaller(ids) if all_projects else state.recaller(view, here)
    with state.foreground.answering():
        if not explain:
            found = recaller.search(query, 2 * limit if context.host else limit, here.ids, period)
            ranking = _for_agent(context, query, found)[:limit] if context.host else found
            if here.id == CHAT:
                echoes.record_given(state.database, "", (ranked.candidate.passage for ranked in ranking))
            return [_result(context, here, ranked) for ranked in ranking]
        recall = context.simulate_recall(query, here, recaller)
        ranking = [*recall.set_aside, *recall.ranking][:limit] or recaller.search(query, limit, here.ids)
    verdict = recall.verdict
    gate = {"outcome": recall.outcome, "score": verdict and verdict.score, "signals": verdict and verdict.signals}
    return [
        {
            **_result(context, here, ranked),
            "signals": ranked.signals,
            "injected": ranked.candidate.passage.id in recall.packing.injected,
            "reason": recall.fate_of(ranked),
            "gate": gate,
        }
        for ranked in ranking
    ]


@operation
def show(context: Context, id: str) -> Shown:
    state = context.state
    if is_memory_id(id):
        item = _show_memory(state, id)
    else:
        passage = state.catalog.find(id)
        around = views.surroundings(state, passage.session, passage.message)
        item = cast(Shown, {**views.of_passage(state, passage), **around})
    if context.host:
        context.require_on(None)
        if context.policy.excludes(item["project"] or ""):
            raise MemshareError(f"{id} belongs to an excluded project.")
    return item


@operation
def has_text(context: Context, id: str, text: str) -> bool:
    """Tell whether the text is the memory's or passage's, as an agent is shown it. Of a long one, the start will do."""
    item = context.state.memories.find(id) if is_memory_id(id) else context.state.catalog.find(id)
    # A key drops an ellipsis at the end, such as that of a line which was cut.
    given, *wordings = (statements.key(each) for each in (text, item.text, render.escape(item.text)))
    return any(given == each or (len(given) >= _SHORTEST_START and each.startswith(given)) for each in wordings)


@operation
def list_memories(context: Context, folder: str, every_status: bool) -> list[Item]:
    """List a project's memories. The notes that are mirrored from a chat can be thousands, and are left to `search`."""
    state, project = context.state, context.project(folder)
    overriders = state.memories.overriders(project.ids)
    view = context.policy.in_view(project)
    seen = [memory for memory in project.memories(state.memories, True) if memory.project in ("", *view)]
    memories = [memory for memory in seen if not (memory.is_mirror and memory.project == CHAT)]
    if not every_status:
        memories = [memory for memory in memories if memory.status == ACTIVE and memory.id not in overriders]
    memories.sort(key=lambda memory: (SCOPES.index(memory.scope), memory.time))
    hidden_by = {id: state.catalog.short_id(overrider.id) for id, overrider in overriders.items()}
    return [{**views.of_memory(state, memory), "overridden_by": hidden_by.get(memory.id)} for memory in memories]


def _for_agent(context: Context, query: str, found: list["Ranked"]) -> list["Ranked"]:
    """Put last what cannot answer: the asker's own prompts, the query itself, and other requests and denials."""

    def place(ranked: "Ranked") -> int:
        row = ranked.candidate.passage
        is_own = row.session == context.policy.session or statements.key(row.text) == statements.key(query)
        return 2 if row.kind == "user" and is_own else int(row.role in (roles.REQUEST, roles.DENIAL))

    return sorted(found, key=place)


def _show_memory(state: Storage, id: str) -> Shown:
    memory = state.memories.find(id)
    events = sorted(state.memories.history([memory.id]), key=lambda event: event.order)
    sources = list({event.source.message: event.source for event in events if event.source}.values())
    session, message = (sources[0].session, sources[0].message) if sources else ("", "")
    links = dreams.links(state.database, memory.id).get(memory.id, dreams.Links([], []))
    # Either memory may have been retired or moved to another project since they were linked.
    related = [
        other
        for other in state.memories.get(links.related).values()
        if other.status == ACTIVE and other.project in ("", *projects.named(state.database, memory.project).ids)
    ]
    return {
        **views.of_memory(state, memory),
        "concepts": links.concepts,
        "related": [views.of_memory(state, other) for other in related],
        "supersedes": [views.of_memory(state, old) for old in state.memories.superseded_by(memory.id)],
        "history": [views.of_event(state, event) for event in events],
        "sources": [
            {"session": source.session, "speaker": source.speaker, "time": iso_time(source.said), "quote": source.quote}
            for source in sources
        ],
        **views.surroundings(state, session, message),
    }


def _result(context: Context, here: Project, ranked: "Ranked") -> Found:
    state, row, caution = context.state, ranked.candidate.passage, ""
    if row.is_memory:
        item = views.of_memory(state, memory := state.memories.find(row.id))
        owner = here if memory.project in ("", *here.ids) else context.project_named(memory.project)
        caution = cautions.of_memory(state, memory, Situation(state, owner).top)
        agent = sessions.agent_of_memory(state.database, memory.id)
    else:
        item, agent = views.of_passage(state, row), sessions.agent_of(state.database, row.session)
    return cast(Found, {**item, "agent": agent or None, "score": round(ranked.score, 3), "caution": caution or None})
