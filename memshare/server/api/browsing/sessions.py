"""The list of sessions, and pages of one session's messages."""

from memshare.capture.archive import Archive
from memshare.capture.entry import SPOKEN, Entry
from memshare.capture.session_files import iso_time
from memshare.client import operation
from memshare.errors import MemshareError
from memshare.index import words
from memshare.privacy import fingerprints
from memshare.server.api import finding, views
from memshare.server.api.context import Context
from memshare.server.api.views import Json
from memshare.storage import Storage
from memshare.store import sessions, summaries
from memshare.text import passages


@operation
def list_sessions(context: Context, query: str, project: str, agent: str, start: int, limit: int) -> Json:
    """Return a page of the sessions that have all the words, newest first, or else of those near in meaning.

    A session from another machine may have only a summary, and no agent.
    """
    state, database = context.state, context.state.database
    ids, wanted = context.ids_of(project) or context.all_projects(), words.of_query(query)
    summarised = summaries.of_projects(database, ids) if project else summaries.select(database)
    times = {summary.session: summary.time for summary in summarised}
    times |= {visit.session: visit.end for visit in reversed(state.catalog.turns.visits(ids))}
    agents = {row.id: row.agent for row in sessions.select(database)}
    listed = [id for id in sorted(times, key=times.__getitem__, reverse=True) if agent in ("", agents.get(id))]

    found, is_near = words.sessions_with(state.catalog, query, ids) if wanted else {}, False
    if wanted:
        in_summary = {each.session for each in summarised if words.are_in(" ".join(each.parts.values()), wanted)}
        matches = [id for id in listed if id in found or id in in_summary or (len(query) > 7 and id.startswith(query))]
        if is_near := not matches:
            found = finding.sessions_near(context, context.project_named(project), ids, query)
        listed = matches or [id for id in listed if id in found]
    page = [
        {
            **_outline(context, id),
            "time": iso_time(times[id]),
            "found": (row := found.get(id)) and views.of_row(state, row),
        }
        for id in listed[start : start + limit]
    ]
    return {"total": len(listed), "sessions": page, "is_near": is_near}


@operation
def conversation(context: Context, id: str, at: str, message: str, start: int, limit: int) -> Json:
    """Return a page of a session's messages, each with the commands and edits that followed it, and its memories.

    Given the id of a passage or a memory as `at`, or that of any entry as `message`, it is the page which has that.
    """
    state, outline = context.state, _outline(context, id)
    kinds = (*SPOKEN, "edit", *["command"] * context.policy.may_keep_commands())
    groups: list[list[Entry]] = []
    for entry in Archive(state.home, state.database).entries(id):
        if entry.kind not in kinds or not entry.text.strip():
            continue
        if entry.kind in SPOKEN or not groups:
            groups.append([entry])
        elif entry.kind != "edit" or entry.text != groups[-1][-1].text:  # Several edits of one file are one line.
            groups[-1].append(entry)
    message, said = _source(state, id, at) if at else (message, "")
    place = next((number for number, group in enumerate(groups) if any(each.id == message for each in group)), None)
    start = start if place is None else place - place % limit
    project = context.project_named(outline["project"])

    def described(entry: Entry) -> Json:
        details = {"outcome": entry.outcome, "found": entry.id == message and _span(entry.text, said)}
        if entry.kind == "edit":
            details["text"] = project.relative(entry.text) or entry.text
        return {**views.of_entry(entry), **details, "folder": project.relative(entry.folder) or entry.folder}

    memories = state.memories.get(event.memory for event in state.memories.heard_in(id)).values()
    return {
        **outline,
        "memories": [views.of_memory(state, memory) for memory in sorted(memories, key=lambda memory: memory.time)],
        "messages": [list(map(described, group)) for group in groups[start : start + limit]],
        "first": start,
        "total": len(groups),
    }


def opens(state: Storage, session: str) -> bool:
    """Tell whether a session has a page: anything of it is stored here, if only its summary."""
    return bool(state.catalog.turns.up_to(session) or summaries.last_of_session(state.database, session))


def _source(state: Storage, session: str, item: str) -> tuple[str, str]:
    """Return the id of the message in which a passage or a memory was said, and its words there."""
    sources = (source for memory in state.memories.starting_with(item) for source in state.memories.sources(memory.id))
    quoted = [(source.message, source.quote) for source in sources if source.session == session]
    return (quoted or [(row.message, row.text) for row in state.catalog.starting_with(item)] or [("", "")])[0]


def _span(text: str, said: str) -> tuple[int, int]:
    """Return where the words are in the message. The span is empty if they are not.

    A passage leaves out the fences of code blocks and the like, so it is found by cutting the message again.
    """
    cut = ((each.start, each.end) for each in passages.split(text[: passages.LONGEST_INDEXED]) if each.text == said)
    return next(cut, None) or next(iter(fingerprints.spans_of(said, text)), (0, 0))


def _outline(context: Context, id: str) -> Json:
    state = context.state
    if not opens(state, id):
        raise MemshareError("There is no such session. It may have been forgotten.")
    summary, first = summaries.last_of_session(state.database, id), state.catalog.turns.following(id, 0)
    project = context.project_named(first[0].project if first else summary.project if summary else "")
    described = finding.describe_session(context, project, id)
    titles = described and described["goal"], summary and summary.goal, first and first[0].prompt
    return {
        **(described or {"session": id, "project": project.id, "branches": [summary.branch] if summary else []}),
        "goal": next(filter(None, titles), ""),
        "summary": {name: text for name, text in summary.parts.items() if name != "goal"} if summary else {},
    }
