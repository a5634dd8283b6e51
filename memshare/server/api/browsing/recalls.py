"""The log of recalls, with what each prompt was given and why; trying a prompt; marking a line as unhelpful."""

from memshare.capture.session_files import iso_time
from memshare.client import operation
from memshare.hosts import registry
from memshare.index import words
from memshare.index.turns import Turn
from memshare.recall import history
from memshare.recall.pack import INJECTED
from memshare.server.api import lookup, views
from memshare.server.api.context import Context
from memshare.server.api.views import Json
from memshare.storage import Storage
from memshare.store import recall_log
from memshare.store.memories import replay
from memshare.store.recall_log import LoggedRecall

_OPENING_CHARACTERS = 40


@operation
def list_recalls(
    context: Context, project: str, outcome: str, start: int, limit: int, query: str = "", agent: str = ""
) -> Json:
    """Return a page of logged prompts, each with what was recalled for it and why."""
    state, wanted = context.state, words.of_query(query)
    hosts = {
        row.number: host
        for row in recall_log.prompts(state.database, context.ids_of(project), outcome)
        if agent in ("", host := row.host or registry.of_project(row.project).name) and words.are_in(row.prompt, wanted)
    }
    page = [recall_log.get(state.database, number) for number in list(hosts)[start : start + limit]]
    return {"total": len(hosts), "recalls": [{**_described(state, row), "agent": hosts[row.number]} for row in page]}


@operation
def try_prompt(context: Context, prompt: str, project: str) -> Json:
    """Return what a prompt would recall in the project, and why."""
    state, here = context.state, context.project_named(project)
    with state.foreground.answering():
        recall = lookup.simulate_recall(context, prompt, here)
    block = recall.block.text
    trial = {"prompt": prompt, "project": project, "outcome": recall.outcome, "block": block, "characters": len(block)}
    return {**trial, **_explained(state, history.why(recall), None)}


@operation
def try_again(context: Context, number: int) -> Json:
    """Try a logged prompt. The log has only the ends of a long one, so that is taken from its session if it can be."""
    state = context.state
    logged = recall_log.get(state.database, number)
    prompt = logged.prompt
    if history.OMISSION in prompt and (turn := _asking_turn(state, logged)):
        entries = views.messages_of(state, turn.session)
        prompt = next((entry.text for entry in entries if entry.id == turn.message), prompt)
    return try_prompt(context, prompt, context.project_named(logged.project).id)


@operation
def where_asked(context: Context, number: int) -> tuple[str, str | None]:
    """Return the session that a logged prompt is from, and the id of its message if that is stored."""
    logged = recall_log.get(context.state.database, number)
    if turn := _asking_turn(context.state, logged):
        return turn.session, turn.message
    return logged.session, None


@operation
def mark_unhelpful(context: Context, recall: int, ids: list[str], is_unhelpful: bool) -> None:
    state = context.state
    items = [state.catalog.find(id).id for id in ids]
    context.writer.write(lambda: recall_log.mark(state.database, recall, items, is_unhelpful))


def _described(state: Storage, logged: LoggedRecall) -> Json:
    has_session = bool(state.catalog.of_session(logged.session, limit=1))
    described = {"time": iso_time(logged.time), "outcome": logged.verdict, "has_session": has_session}
    return {**logged._asdict(), **described, **_explained(state, logged.why, logged)}


def _asking_turn(state: Storage, logged: LoggedRecall) -> Turn | None:
    """Find the prompt in its session: the nearest in time of those that open with the same words."""
    turns = state.catalog.turns.up_to(logged.session, limit=-1)
    same = [turn for turn in turns if logged.prompt[:_OPENING_CHARACTERS] in turn.prompt]
    return min(same, key=lambda turn: abs(turn.start - logged.time), default=None)


def _explained(state: Storage, why: Json, logged: LoggedRecall | None) -> Json:
    """Describe a recall's gate and candidates. Those that have been forgotten since are only counted."""
    items = views.of_ids(state, [id for id, _, _ in why["candidates"]])
    marked = recall_log.marked_in(state.database, logged.number if logged else None)
    earlier = _wordings_then(state, logged) if logged else {}
    candidates = [
        {**item, "text": earlier.get(id, item["text"]), "text_now": item["text"], "reason": reason}
        | {"unhelpful": id in marked, "source": item.get("session") or _heard_in(state, id)}
        for id, reason, _ in why["candidates"]
        if (item := items.get(id))
    ]
    return {
        "gate": why["gate"],
        "injected": [each for each in candidates if each["reason"] == INJECTED],
        "left_out": [each for each in candidates if each["reason"] != INJECTED],
        "gone": sum(reason == INJECTED and id not in items for id, reason, _ in why["candidates"] if " " not in id),
    }


def _wordings_then(state: Storage, logged: LoggedRecall) -> dict[str, str]:
    """Return the text that each memory among the candidates had at the time. Earlier formats logged no revision."""
    events, revision = state.memories.history(id for id, _, _ in logged.why["candidates"]), logged.why.get("revision")
    past = (event for event in events if (event.number <= revision if revision else event.time <= logged.time))
    return {id: memory.text for id, memory in replay(past).items()}


def _heard_in(state: Storage, memory: str) -> str | None:
    """Return the first session that is stored here and that the memory quotes."""
    sources = (source for source in state.memories.sources(memory) if source.quote)
    return next((source.session for source in sources if state.catalog.of_messages([source.message])), None)
