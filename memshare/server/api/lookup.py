"""Search, show and list memories and passages."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NotRequired, TypedDict, cast

from memshare.capture.session_files import iso_time
from memshare.client import operation
from memshare.errors import MemshareError
from memshare.hosts import registry
from memshare.projects import projects
from memshare.projects.projects import Project
from memshare.recall import cautions, render
from memshare.recall.rank import Ranked
from memshare.recall.recall import Recall, for_prompt
from memshare.recall.search import explicit
from memshare.recall.situation import Situation
from memshare.server.api import finding, views
from memshare.server.api.context import Context
from memshare.server.api.views import Item, Json, Surroundings
from memshare.storage import Storage
from memshare.store import dreams, sessions, summaries, usage
from memshare.store.ids import is_memory_id
from memshare.store.kinds import SCOPES, TYPES
from memshare.store.memories import ACTIVE
from memshare.text import similarity
from memshare.work import when

_SHORTEST_START = 200
_NEAR, _ENOUGH_WORDS = 1.0, 0.5


class Found(Item):
    agent: str | None
    score: float
    is_weak: bool  # It has few of the words, and is not near in meaning.
    signals: NotRequired[dict[str, float]]
    injected: NotRequired[bool]
    reason: NotRequired[str]
    gate: NotRequired[Json]


class Shown(Surroundings):
    resume: NotRequired[str | None]
    concepts: NotRequired[list[str]]
    related: NotRequired[list[Item]]
    history: NotRequired[list[Json]]
    sources: NotRequired[list[dict[str, str]]]


class Explained(TypedDict):
    why: str
    block: str
    outcome: str
    results: list[Found]


class Labels(TypedDict):
    projects: list[str]  # The ids of the folder's own project.
    agents: dict[str, str]  # What to call an agent beside its words. The caller's own goes unnamed.
    notes: dict[str, str]  # The agent whose notes are mirrored, by their origin.


@operation
def search(
    context: Context,
    query: str,
    folder: str,
    all_projects: bool,
    limit: int,
    since: str | None = None,
    until: str | None = None,
) -> list[Found]:
    here = context.project(folder)
    view = _searched(context, here, all_projects)
    context.read_commits(here)
    situation, period = context.situation(here, context.policy.session if context.host else ""), None
    if since or until:
        period = when.period(since, until, situation.record.last_activity(context.policy.session))
    with context.state.foreground.answering():
        ranking = explicit(situation, query, view, limit, period)
    context.note_given(ranked.row.id for ranked in ranking)
    return [_result(context, situation, ranked, query) for ranked in ranking]


@operation
def explain(context: Context, prompt: str, folder: str, limit: int, all_projects: bool = False) -> Explained:
    """Return what a prompt would get and why, and what became of each of its best matches."""
    here = context.project(folder)
    context.read_commits(here)
    situation, view = context.situation(here), _searched(context, here, all_projects)
    with context.state.foreground.answering():
        recall = simulate_recall(context, prompt, here, view)
        ranking = recall.ranking[:limit] or explicit(situation, prompt, view, limit)
    verdict, block = recall.verdict, recall.block
    gate = {"outcome": recall.outcome, "score": verdict and verdict.score, "signals": verdict and verdict.signals}
    gate |= {"block": block.text, "why": recall.explanation}
    results = [_result(context, situation, ranked, prompt) for ranked in ranking]
    for result, ranked in zip(results, ranking, strict=True):
        id = ranked.row.id
        result |= {"signals": ranked.signals, "injected": id in block.ids, "reason": recall.fate_of(id), "gate": gate}
    return {"why": recall.explanation, "block": block.text, "outcome": recall.outcome, "results": results}


def simulate_recall(context: Context, prompt: str, project: Project, view: dict[str, float] | None = None) -> Recall:
    """Return what the first prompt of a new session would get at once with no language model, and leave no trace.

    `view` takes the place of the projects that it would recall from.
    """
    if refusal := context.policy.refusal(project):
        return Recall(refusal.rstrip("."))
    situation = context.situation(project)
    if view:
        situation.view = view
    return for_prompt(situation, registry.of_project(project.id).searched_text(prompt))


@operation
def show(context: Context, id: str, folder: str = "", is_counted: bool = True) -> Shown:
    """Return a memory, a passage, a commit or a session, with the discussion behind it.

    An agent is shown only what the project in its `folder` recalls from. `status` counts what agents open.
    """
    state, uses_commands = context.state, context.policy.may_keep_commands()
    if id in sessions.starting_with(state.database, id):  # A session's id can start with any letter.
        item = _show_session(context, id, uses_commands)
    elif is_memory_id(id):
        item = _show_memory(state, id, uses_commands)
    elif id.lstrip("[ ").lower().startswith(("p", "g")):
        row = state.catalog.find(id)
        item = cast(Shown, views.surroundings(state, row.session, row, uses_commands) | dict(views.of_row(state, row)))
    else:
        item = _show_session(context, id.strip(), uses_commands)
    if context.host:
        require_in_view(context, item["project"] or "", folder, id)
    if is_counted and (context.host or context.policy.session) and context.policy.may_recall():
        context.writer.submit(partial(usage.add, state.database, usage.OPENING, context.policy.session))
    return item


def require_in_view(context: Context, project: str, folder: str, id: str) -> None:
    """Raise unless an agent at work in the folder may see the project. With no folder, the user has approved that."""
    context.require_on(context.project(folder) if folder else None)
    if context.policy.excludes(project):
        raise MemshareError(f"{id} belongs to an excluded project.")
    if folder and project and project not in context.policy.in_view(context.project(folder)):
        raise MemshareError(f"{id} belongs to another project. `search_all_projects` opens it, if the user agrees.")


@operation
def labels(context: Context, folder: str) -> Labels:
    """Return what a client needs to say where an item is from."""
    hosts = registry.HOSTS.values()
    names = (name for host in hosts for name in (host.name, *host.mirrors))
    return {
        "projects": list(context.project(folder).ids),
        "agents": {name: registry.title_for(context.host, name) for name in names},
        "notes": {origin: host.title for host in hosts for origin in host.mirrors},
    }


@operation
def has_text(context: Context, id: str, text: str) -> bool:
    """Tell whether the text is the memory's or passage's, as an agent is shown it. Of a long one, the start will do."""
    item = context.state.memories.find(id) if is_memory_id(id) else context.state.catalog.find(id)
    # A key drops an ellipsis at the end, such as that of a line which was cut.
    given, *wordings = (similarity.key(each) for each in (text, item.text, render.escape(item.text)))
    return any(given == each or (len(given) >= _SHORTEST_START and each.startswith(given)) for each in wordings)


@operation
def list_memories(
    context: Context, folder: str, every_status: bool, types: Sequence[str] = (), scopes: Sequence[str] = ()
) -> list[Item]:
    """List a project's memories. The mirrored notes of linked projects can be thousands, and are left to `search`."""
    state, project = context.state, context.project(folder)
    overriders = state.memories.overriders(project.ids)
    view = context.policy.in_view(project)
    seen = [memory for memory in project.memories(state.memories, True) if memory.project in ("", *view)]
    memories = [memory for memory in seen if not memory.is_mirror or memory.project in project.ids]
    memories = [each for each in memories if each.type in (types or TYPES) and each.scope in (scopes or SCOPES)]
    if not every_status:
        memories = [memory for memory in memories if memory.status == ACTIVE and memory.id not in overriders]
    memories.sort(key=lambda memory: (SCOPES.index(memory.scope), memory.time))
    hidden_by = {id: state.catalog.short_id(overrider.id) for id, overrider in overriders.items()}
    return [{**views.of_memory(state, memory), "overridden_by": hidden_by.get(memory.id)} for memory in memories]


def _searched(context: Context, here: Project, all_projects: bool) -> dict[str, float]:
    """Return the projects that a search covers, each with the time until which it does."""
    view = context.policy.in_view(here) | dict.fromkeys(context.all_projects() if all_projects else (), math.inf)
    return {id: view[id] for id in context.readable(here, list(view))}


def _show_memory(state: Storage, id: str, uses_commands: bool) -> Shown:
    memory = state.memories.find(id)
    events = sorted(state.memories.history([memory.id]), key=lambda event: event.order)
    sources = list({event.source.message: event.source for event in events if event.source}.values())
    said = next(iter(state.catalog.of_messages(source.message for source in sources[:1])), None)
    links = dreams.links(state.database, memory.id).get(memory.id, dreams.Links([], []))
    # Either memory may have been retired or moved to another project since they were linked.
    related = [
        other
        for other in state.memories.get(links.related).values()
        if other.status == ACTIVE and other.project in ("", *projects.named(state.database, memory.project).ids)
    ]
    details = {
        **views.of_memory(state, memory),
        "concepts": links.concepts,
        "related": [views.of_memory(state, other) for other in related],
        "supersedes": [views.of_memory(state, old) for old in state.memories.superseded_by(memory.id)],
        "history": [views.of_event(state, event) for event in events],
        "sources": [
            {"session": source.session, "speaker": source.speaker, "time": iso_time(source.said), "quote": source.quote}
            for source in sources
        ],
    }
    return cast(Shown, details | views.surroundings(state, said.session if said else "", said, uses_commands))


def _show_session(context: Context, prefix: str, uses_commands: bool) -> Shown:
    state = context.state
    found = [id for id in sessions.starting_with(state.database, prefix) if id == prefix or len(prefix) >= 4]
    if prefix not in found and len(found) != 1:
        problem = f"Several sessions start with {prefix!r}." if found else f"Nothing has the id {prefix!r}."
        raise MemshareError(f"{problem} `memshare search`, `list` and `sessions` show ids.")
    session, summary = found[0], summaries.last_of_session(state.database, found[0])
    first = state.catalog.turns.following(session, 0)
    if not first and not summary:
        raise MemshareError(f"Nothing that session {session} said is stored.")
    project = context.project_named(first[0].project if first else summary.project if summary else "")
    described = finding.describe_session(context, project, session)
    told = " ".join(f"{name}: {text}" for name, text in summary.parts.items()) if summary else ""
    item = {"id": session, "kind": "session", "project": project.id, "session": session}
    item["text"] = told or (described["goal"] if described else "")
    item["time"] = iso_time(first[0].start if first else summary.time if summary else 0)
    details = {"resume": described and described["resume"], "branch": first[0].branch if first else ""}
    return cast(Shown, views.surroundings(state, session, None, uses_commands) | item | details)


def _result(context: Context, situation: Situation, ranked: Ranked, query: str) -> Found:
    state, row, caution = context.state, ranked.row, ""
    if row.is_memory:
        item = views.of_memory(state, memory := state.memories.find(row.id))
        caution, agent = cautions.of_memory(situation, memory), sessions.agent_of_memory(state.database, memory.id)
    else:
        item, agent = views.of_row(state, row), sessions.agent_of(state.database, row.session)
    has_words = similarity.coverage(row.titled_text, query) >= _ENOUGH_WORDS
    is_weak = not has_words and (ranked.candidate.margin or 0) < _NEAR
    details = {"agent": agent or None, "score": round(ranked.score, 3), "caution": caution or None, "is_weak": is_weak}
    return cast(Found, {**item, **details})
