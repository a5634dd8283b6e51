"""The dream diary, with each change as a before and an after, and when the next dream can be."""

from collections.abc import Collection

from memshare.capture.session_files import iso_time
from memshare.client import operation
from memshare.dream import safeguards, schedule
from memshare.dream.snapshot import CHANGES
from memshare.server.api import views
from memshare.server.api.browsing import items
from memshare.server.api.context import Context
from memshare.server.api.views import Json
from memshare.storage import Storage
from memshare.store import dreams
from memshare.store.dreams import Dream, Note
from memshare.store.memories import replay


@operation
def diary(context: Context, start: int, limit: int, most_changes: int) -> Json:
    """Return a page of past dreams, each with its first changes."""
    listed = dreams.with_entries(context.state.database)
    page = [_dream_entry(context.state, dream, 0, most_changes) for dream in listed[start : start + limit]]
    return {"total": len(listed), "dreams": page}


@operation
def diary_entry(context: Context, number: int, start: int, limit: int) -> Json | None:
    dream = dreams.get(context.state.database, number)
    return _dream_entry(context.state, dream, start, limit) if dream else None


@operation
def next_dream(context: Context) -> Json:
    """Return when the gates next allow a dream. There is no time while they wait for more sessions."""
    database = context.state.database
    moment = schedule.next_allowed(database, context.settings)
    missing = max(0, schedule.SESSIONS - schedule.gates(database).sessions)
    return {"time": moment and iso_time(moment), "missing_sessions": missing}


def _dream_entry(state: Storage, dream: Dream, start: int, limit: int) -> Json:
    notes = dreams.notes_of(state.database, dream)
    changes = [note for note in notes if note.kind in CHANGES]
    is_waiting = dream == safeguards.held_back(state.database)
    page = changes if is_waiting else changes[start : start + limit]  # The user must see all that Accept would do.
    events = safeguards.unreversed(state.memories, dream) if dream.outcome == dreams.UNDONE else []
    not_undone = {(event.memory, event.action) for event in events}
    # A warning tells what a command would do about the dream, which is past once the user has decided.
    hidden = CHANGES if is_waiting or dream.outcome == dreams.DONE else (*CHANGES, safeguards.WARNING)
    return {
        "number": dream.number,
        "time": iso_time(dream.time),
        "phases": dream.phases.split(),
        "outcome": dream.outcome,
        "can_undo": dream == dreams.last_undoable(state.database),
        "is_waiting": is_waiting,
        "total": len(changes),
        "not_undone": len(not_undone),
        "changes": [_change(state, dream, note, not_undone) for note in page],
        "notes": [{**note._asdict(), "about": _stored(state, note)} for note in notes if note.kind not in hidden],
    }


def _change(state: Storage, dream: Dream, note: Note, not_undone: Collection[tuple[str, str]]) -> Json:
    """Describe a memory as it was, and what a dream changed. A mere proposal has changed nothing."""
    id = note.about[0]
    events = [event for event in state.memories.history([id]) if event.number <= dream.last_event]
    change = next((event for event in events if event.number > dream.revision and event.action == note.kind), None)
    before = replay(event for event in events if not change or event.number < change.number).get(id)
    after = before._replace(**change.changes) if before and change else None
    return {
        "kind": note.kind,
        "why": note.text.partition(f"({id[:10]}): ")[2] or note.text,
        "about": _stored(state, note),
        "memory": before and views.of_memory(state, before),
        "differences": items.differences(state, before, after) if before and after else {},
        "not_undone": (id, note.kind) in not_undone,
    }


def _stored(state: Storage, note: Note) -> list[str]:
    """Return the ids of the memories that a note names, and that can still be opened."""
    return list(state.memories.get(note.about))
