"""The list of sessions, and pages of one session's messages."""

from collections.abc import Sequence

from memshare.capture.entry import Entry
from memshare.capture.session_files import iso_time
from memshare.client import operation
from memshare.errors import MemshareError
from memshare.index import words
from memshare.privacy import fingerprints
from memshare.server.api import views
from memshare.server.api.context import Context
from memshare.server.api.views import Json
from memshare.storage import Storage
from memshare.store import sessions, summaries
from memshare.store.ids import is_memory_id


@operation
def list_sessions(context: Context, query: str, project: str, agent: str, start: int, limit: int) -> Json:
    """Return a page of sessions, newest first. One from another machine may have only a summary, and no agent."""
    state, database = context.state, context.state.database
    ids, wanted = context.ids_of(project), words.of_query(query)

    def worked_in(session: str) -> bool:
        return not set(ids).isdisjoint(sessions.projects_of(database, session))

    stored = [row for row in sessions.select(database) if agent in ("", row.agent) and (not ids or worked_in(row.id))]
    summarised = [summary for summary in summaries.select(database) if not ids or summary.project in ids]
    times = {} if agent else {summary.session: summary.time for summary in summarised}
    times |= {last.session: last.time for row in stored for last in state.catalog.last_of_session(row.id)}
    found = words.sessions_with(state.catalog, query, ids) if wanted else {}
    if wanted:
        in_summary = {each.session for each in summarised if words.are_in(" ".join(each.parts.values()), wanted)}
        times = {id: time for id, time in times.items() if id in found or id in in_summary or id == query.strip()}
    page = [
        {
            **_outline(state, id),
            "time": iso_time(times[id]),
            "found": (row := found.get(id)) and views.of_row(state, row),
        }
        for id in sorted(times, key=times.__getitem__, reverse=True)[start : start + limit]
    ]
    return {"total": len(times), "sessions": page}


@operation
def conversation(context: Context, id: str, at: str, message: str, start: int, limit: int) -> Json:
    """Return a page of a session's messages, and its memories.

    Given the id of a passage or a memory as `at`, or that of a `message`, it is the page on which that was said.
    """
    state = context.state
    outline = _outline(state, id)
    entries = views.messages_of(state, id)
    message, said = _source(state, id, at) if at else (message, "")
    place = next((number for number, entry in enumerate(entries) if entry.id == message), None)
    start = start if place is None else place - place % limit
    memories = state.memories.get(event.memory for event in state.memories.heard_in(id)).values()
    return {
        **outline,
        "memories": [views.of_memory(state, memory) for memory in sorted(memories, key=lambda memory: memory.time)],
        "messages": [
            {**views.of_entry(entry), "via": entry.via, "found": entry.id == message and _span(entry, said)}
            for entry in entries[start : start + limit]
        ],
        "start": start,
        "total": len(entries),
    }


def _source(state: Storage, session: str, item: str) -> tuple[str, str]:
    """Return the id of the message in which a passage or a memory was said, and its words there."""
    if not is_memory_id(item):
        passage = state.catalog.find(item)
        return passage.message, passage.text
    sources = state.memories.sources(state.memories.find(item).id)
    return next(((source.message, source.quote) for source in sources if source.session == session), ("", ""))


def _span(entry: Entry, said: str) -> Sequence[int]:
    """Return where the words are in the message. The span is empty if they are not."""
    return next(iter(fingerprints.spans_of(said, entry.text)), (0, 0))


def _outline(state: Storage, id: str) -> Json:
    catalog, summary = state.catalog, summaries.last_of_session(state.database, id)
    stored, opening = sessions.get(state.database, id), catalog.of_session(id, limit=1)
    if not (summary or (stored and opening)):
        raise MemshareError("There is no such session. It may have been forgotten.")
    title = opening[0].text if opening else ""
    if summary and summary.goal and title[:1] in ("", "#"):  # A plan opens with its headings.
        title = summary.goal
    return {
        "id": id,
        "agent": stored and stored.agent,
        "project": stored.project if stored else summary and summary.project,
        "title": title,
        "passages": catalog.count_in_session(id),
        "summary": summary.parts if summary else {},
    }
