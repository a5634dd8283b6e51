"""Take back the last import. Nothing is forgotten by that, so the same file can be imported again."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from memshare.errors import MemshareError
from memshare.storage import Storage
from memshare.store import imported, sessions, summaries
from memshare.store.database import LAST_SYNC
from memshare.store.memories import ARCHIVED, BY_IMPORT, BY_MARKDOWN, BY_USER, Memories, by_memory, replay

UNDONE = "undone"
_LAST_IMPORT = "last_import"  # In the `state` table: what it added, by ids alone.


@contextmanager
def recording(storage: Storage) -> Iterator[None]:
    """Record what the block adds, unless that is nothing. Use it on the writer's thread."""
    database, revision, began = storage.database, storage.memories.revision(), time.time()
    old_sessions = {session.id for session in sessions.select(database)}
    old_summaries = {summary[:2] for summary in summaries.select(database)}
    try:
        yield
    finally:
        new_sessions = {each.id: each.size for each in sessions.select(database) if each.id not in old_sessions}
        new_summaries = [each[:3] for each in summaries.select(database) if each[:2] not in old_summaries]
        if new_sessions or new_summaries or storage.memories.revision() > revision:
            added = {"events": [revision, storage.memories.revision()], "sessions": new_sessions}
            database.put_json(_LAST_IMPORT, {"time": began, "summaries": new_summaries, **added})


def undo(storage: Storage) -> dict[str, Any]:
    """Remove what the last import added, but for what has changed since. Return the counts."""
    database = storage.database
    if not (last := database.get_json(_LAST_IMPORT, None)):
        raise MemshareError("There is no import to undo.")
    # What the hub has would come back. Only a change to a memory can follow it there.
    is_synced = database.get_json(LAST_SYNC, {}).get("time", 0) > last["time"]
    own = [
        session
        for session in sessions.select(database)
        if last["sessions"].get(session.id) == session.size and not sessions.transcript(database, session.id)
    ]
    added = set(map(tuple, last["summaries"]))
    if is_synced:
        own, added = [], set()
    summarised = [summary[:2] for summary in summaries.select(database) if summary[:3] in added]
    messages = sum(len(sessions.messages(database, session.id)) for session in own)
    for session in own:
        storage.home.session_file(session.agent, session.id).unlink(missing_ok=True)
    storage.unindexed[:] = [path for path in storage.unindexed if path.exists()]
    with database.transaction():
        imported.drop(database, [session.id for session in own], summarised)
        count = _undo_events(storage.memories, last["events"][0], last["events"][1], is_synced)
        database.put(_LAST_IMPORT, None)
    return {"memories": count, "summaries": len(summarised), "messages": messages, "synced": is_synced}


def _undo_events(memories: Memories, first: int, last: int, is_synced: bool) -> int:
    current, count = memories.get(event.memory for event in memories.events_between(first, last)), 0
    for id, history in by_memory(memories.history(current)).items():
        if any(event.number > last and event.actor in (BY_USER, BY_MARKDOWN) for event in history):
            continue
        count += 1
        if before := replay(event for event in history if event.number <= first).get(id):
            memories.change(current[id], UNDONE, BY_IMPORT, **before._asdict())
        elif is_synced:
            memories.change(current[id], UNDONE, BY_IMPORT, status=ARCHIVED, until=time.time())
        else:
            memories.erase([id])
    return count
