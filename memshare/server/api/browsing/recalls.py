"""The log of recalls, with what each prompt was given and why; trying a prompt; marking a line as unhelpful."""

from collections.abc import Sequence

from memshare.capture.session_files import iso_time
from memshare.client import operation
from memshare.index import words
from memshare.index.turns import Turn
from memshare.recall import history, reasons
from memshare.recall.pack import INJECTED
from memshare.server.api import lookup, views
from memshare.server.api.browsing import sessions
from memshare.server.api.context import Context
from memshare.server.api.views import Json
from memshare.storage import Storage
from memshare.store import recall_log
from memshare.store.recall_log import LoggedLine, LoggedRecall

_OPENING_CHARACTERS = 40


@operation
def list_recalls(context: Context, project: str, outcome: str, query: str, agent: str, start: int, limit: int) -> Json:
    """Return a page of logged prompts, each with what was recalled for it and why."""
    state, wanted = context.state, words.of_query(query)
    prompts = recall_log.prompts(state.database, context.ids_of(project), outcome)
    found = [row for row in prompts if agent in ("", row.host) and words.are_in(row.prompt, wanted)]
    page = [recall_log.get(state.database, row.number) for row in found[start : start + limit]]
    return {"total": len(found), "recalls": [_described(state, logged) for logged in page]}


@operation
def try_prompt(context: Context, prompt: str, project: str) -> Json:
    """Return what a prompt would recall in the project, and why."""
    state, here = context.state, context.project_named(project)
    context.read_commits(here)
    with state.foreground.answering():
        recall = lookup.simulate_recall(context, prompt, here)
    block, lines = recall.block.text, [_line(state, line) for line in history.logged_lines(recall.block, False)]
    trial = {"prompt": prompt, "project": project, "outcome": recall.outcome, "block": block, "characters": len(block)}
    return {**trial, "lines": lines, "explanation": recall.explanation, **_figures(state, history.why(recall))}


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
    turn = _asking_turn(context.state, logged)
    return logged.session, turn.message if turn else None


@operation
def mark_unhelpful(context: Context, recall: int, ids: list[str], is_unhelpful: bool) -> None:
    context.writer.write(lambda: recall_log.mark(context.state.database, recall, ids, is_unhelpful))


def _described(state: Storage, logged: LoggedRecall) -> Json:
    """Describe a logged recall. A line whose text the log lacks is shown by its item, or else only counted."""
    kept, marked = {line.id: line for line in logged.lines}, recall_log.marked_in(state.database, logged.number)
    at_once = {id for id, fate, _ in logged.why["candidates"] if fate == INJECTED}
    given = [kept.get(id) or LoggedLine(id, "", "", [], id not in at_once) for id in logged.items]
    events = state.memories.history(logged.items)
    reworded = {event.memory for event in events if event.time > logged.time and "text" in event.changes}
    lines = [
        {**_line(state, line), "is_marked": line.id in marked, "is_reworded": line.id in reworded} for line in given
    ]
    fates = [fate for _, fate, _ in logged.why["candidates"]]
    causes = _causes(given, is_chosen=False), fates, _causes(given, is_chosen=True)
    return {
        **logged._asdict(),
        **_figures(state, logged.why),
        "time": iso_time(logged.time),
        "outcome": logged.verdict,
        "agent": logged.why.get("host"),
        "is_cut": history.OMISSION in logged.prompt,
        "has_session": sessions.opens(state, logged.session),
        "explanation": reasons.explain(logged.verdict, logged.why["gate"], *causes),
        "lines": [line for line in lines if line["text"] or line["item"]],
        "gone": sum(not (line["text"] or line["item"]) for line in lines),
    }


def _causes(lines: Sequence[LoggedLine], is_chosen: bool) -> list[str]:
    return [line.cause for line in lines if line.is_chosen == is_chosen]


def _line(state: Storage, line: LoggedLine) -> Json:
    """Describe a line, with the item that it stands for and a session that it is from, if those open."""
    heard_in = (source.session for source in state.memories.sources(line.id) if source.quote)
    session = next((id for id in (*line.sources, *heard_in) if sessions.opens(state, id)), None)
    return {**line._asdict(), "item": views.of_ids(state, [line.id]).get(line.id), "session": session}


def _figures(state: Storage, why: Json) -> Json:
    """Return the points that each signal gave, and the best lines that were left out and are still stored."""
    fates = {id: fate for id, fate, _ in why["candidates"] if fate != INJECTED}
    return {
        "points": [(reasons.SIGNALS.get(name, name), points) for name, points in why["gate"].items() if points],
        "left_out": [{**item, "fate": fates[id]} for id, item in views.of_ids(state, list(fates)).items()],
    }


def _asking_turn(state: Storage, logged: LoggedRecall) -> Turn | None:
    """Find the prompt in its session: the nearest in time of those that open with the same words."""
    turns = state.catalog.turns.up_to(logged.session, limit=-1)
    same = [turn for turn in turns if logged.prompt[:_OPENING_CHARACTERS] in turn.prompt]
    return min(same, key=lambda turn: abs(turn.start - logged.time), default=None)
