"""Commit a dream whole or not at all, hold back one that would change too much, and undo one."""

from collections.abc import Sequence
from typing import NamedTuple

from memshare.dream.snapshot import CHANGES, KEPT, REWRITES, UNDONE, Change, Snapshot
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.store import backups, dreams, matches
from memshare.store.database import Database
from memshare.store.dreams import Dream, Note
from memshare.store.memories import ACTIVE, BY_DREAM, BY_USER, Event, Memories, by_memory, replay

WARNING = "warning"
WARNED_SHARE, BLOCKED_SHARE = 0.3, 0.5


class Verdict(NamedTuple):
    outcome: str
    notes: list[Note]  # The changes first.


def judge(snapshot: Snapshot, accepted: Sequence[Note] = ()) -> Verdict:
    """Decide whether the dream's changes go ahead. Those in `accepted`, a proposal the user agreed to, do not count."""
    agreed = {(note.kind, note.about[0]) for note in accepted if note.kind in REWRITES}
    rewritten = {(change.note.kind, change.memory) for change in snapshot.changes if change.note.kind in REWRITES}
    count = len({id for _, id in rewritten - agreed})
    notes = [*(change.note for change in snapshot.changes), *snapshot.notes]
    extent = f"{count:,} of {snapshot.entries:,} memories"
    if count > BLOCKED_SHARE * snapshot.entries:
        advice = "Nothing was changed. `memshare dream accept` goes ahead, and `reject` does not."
        return Verdict(dreams.PROPOSED, [*notes, Note(WARNING, f"This would rewrite or remove {extent}. {advice}")])
    if count > WARNED_SHARE * snapshot.entries:
        notes.append(Note(WARNING, f"This rewrites or removes {extent}. `memshare dream undo` reverses it."))
    return Verdict(dreams.DONE if notes else dreams.QUIET, notes)


def commit(snapshot: Snapshot, home: Home, phases: str, accepted: Sequence[Note] = ()) -> Verdict:
    """Write the dream, and its changes unless they are held back. Call this only on the writer thread."""
    memories, database = snapshot.memories, snapshot.database
    _drop_overtaken(snapshot)
    verdict = judge(snapshot, accepted)
    changes = snapshot.changes if verdict.outcome == dreams.DONE else []
    if changes:
        backups.take(home, database)
    with database.transaction():
        revision = memories.revision()
        for change in changes:
            [memory] = memories.get([change.memory]).values()
            memories.change(memory, change.note.kind, BY_DREAM, **change.fields)
        if verdict.outcome != dreams.PROPOSED:
            dreams.save_links(database, snapshot.links)
        dream = Dream(0, snapshot.now, phases, verdict.outcome, revision, memories.revision())
        dreams.save(database, dream, verdict.notes)
    return verdict


def undo(memories: Memories, home: Home, number: int | None = None) -> tuple[Dream, int, int]:
    """Reverse the last dream that changed anything. Return it, and how many changes were reversed and were left."""
    database = memories.database
    if not (dream := dreams.last_undoable(database)):
        raise MemshareError("No dream is left that changed a memory, so there is nothing to undo.")
    if number not in (None, dream.number):
        raise MemshareError("That is no longer the last dream that changed a memory, so nothing was undone.")
    events = memories.events_between(dream.revision, dream.last_event)
    backups.take(home, database)
    with database.transaction():
        count = sum(_reverse(memories, event) for event in reversed(events))
        dreams.set_outcome(database, dream, dreams.UNDONE)
    return dream, count, len(events) - count


def unreversed(memories: Memories, dream: Dream) -> list[Event]:
    """Return the dream's changes that no undo has reversed."""
    changes = memories.events_between(dream.revision, dream.last_event)
    histories = by_memory(memories.history({change.memory for change in changes}))
    return [change for change in changes if not _was_reversed(change, histories[change.memory])]


def held_back(database: Database) -> Dream | None:
    listed = dreams.with_entries(database)
    return listed[0] if listed and listed[0].outcome == dreams.PROPOSED else None


def proposal(database: Database, number: int | None = None) -> tuple[Dream, list[Note]]:
    if not (dream := held_back(database)):
        raise MemshareError("The last dream held nothing back, so there is nothing to accept or reject.")
    if number not in (None, dream.number):
        raise MemshareError("A later dream has made a new proposal. Look at that one first.")
    return dream, dreams.notes_of(database, dream)


def reject(memories: Memories, number: int | None = None) -> int:
    """Reject the proposal, and return how many memories it keeps. Later dreams leave them alone, as after an undo."""
    dream, notes = proposal(memories.database, number)
    kept = memories.get(note.about[0] for note in notes if note.kind in REWRITES)
    with memories.database.transaction():
        for memory in kept.values():
            memories.log_action(memory, KEPT, BY_USER)
        dreams.set_outcome(memories.database, dream, dreams.REJECTED)
    return len(kept)


def _drop_overtaken(snapshot: Snapshot) -> None:
    """Drop the changes to memories that were said, edited or recalled during the dream. The next one tries again."""
    changed = snapshot.memories.changed_since(snapshot.revision)
    recalled = matches.memories_since(snapshot.database, snapshot.now)

    def is_overtaken(change: Change) -> bool:
        return bool(changed.intersection(change.note.about)) or ("stale" in change.fields and change.memory in recalled)

    snapshot.changes = [change for change in snapshot.changes if not is_overtaken(change)]
    snapshot.links = {id: links for id, links in snapshot.links.items() if id not in changed}


def _was_reversed(change: Event, history: Sequence[Event]) -> bool:
    before = replay(each for each in history if each.number < change.number)[change.memory]
    undone = (each.changes for each in history if each.action == UNDONE and each.number > change.number)
    earlier = {(name, getattr(before, name)) for name in change.changes} - change.changes.items()
    return any(earlier <= fields.items() for fields in undone)


def _reverse(memories: Memories, event: Event) -> bool:
    """Reverse one change, unless that would take back something that has happened since. Return whether it did."""
    history = memories.history([event.memory])
    [memory] = memories.get([event.memory]).values()
    later = [each for each in history if each.number > event.number and each.action not in (*CHANGES, UNDONE)]
    was_overwritten = any(each.changes.keys() & event.changes.keys() for each in later)
    successors = memories.get([event.changes.get("superseded_by", "")]).values()
    is_same = all(getattr(memory, name) == value for name, value in event.changes.items())
    if was_overwritten or not is_same or any(successor.status != ACTIVE for successor in successors):
        return False
    before = replay(each for each in history if each.number < event.number)[event.memory]
    memories.change(memory, UNDONE, BY_USER, **{name: getattr(before, name) for name in event.changes})
    return True
