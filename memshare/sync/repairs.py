"""Repair conflicting changes by two machines. Each machine makes the same repair, and making it twice does no harm."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from memshare.memories import judge, reconcile
from memshare.projects import projects
from memshare.store import memory_queries
from memshare.store.memories import ACTIVE, BY_SYNC, BY_USER, SUPERSEDED, Event, Memories, Memory


def run(memories: Memories, arrived: Sequence[Event]) -> None:
    retired = sorted({event.memory for event in arrived if event.changes.get("superseded_by")})
    for id in retired:
        _choose_one_successor(memories, id)
    _merge_duplicates(memories, [event for event in arrived if event.action == "added"])
    for id in retired:
        _break_circle(memories, id)


def _choose_one_successor(memories: Memories, id: str) -> None:
    """Keep the latest successor current, if several machines each replaced the memory with their own version."""
    events = [event for event in memories.history([id]) if event.action == "superseded"]
    if len({event.machine for event in events}) > 1:
        found = memories.get(event.changes.get("superseded_by", "") for event in events).values()
        successors = sorted(found, key=lambda memory: (memory.time, memory.id))
        for loser in successors[:-1]:
            if loser.project == successors[-1].project:
                _retire(memories, loser.id, successors[-1].id, "superseded")


def _merge_duplicates(memories: Memories, added: Sequence[Event]) -> None:
    """Merge the memories that two machines made of the same statement."""
    new = [memory for memory in memories.get(event.memory for event in added).values() if memory.status == ACTIVE]
    pairs = [pair for group in _same_wording(memories, new) for pair in _with_keeper(group)]
    for loser, keeper in pairs:
        _retire(memories, loser.id, keeper.id, "merged")


def _same_wording(memories: Memories, new: Sequence[Memory]) -> Iterable[list[Memory]]:
    wordings = {judge.wording(memory.text) for memory in new}
    groups = defaultdict(list)
    for project in {memory.project for memory in new}:
        ids = projects.named(memories.database, project).ids if project else [""]
        rows = memory_queries.labels(memories.database, ids)
        for memory in memories.get(row.id for row in rows if judge.wording(row.text) in wordings).values():
            if memory.status == ACTIVE and not memory.is_mirror:
                groups[project, memory.scope, judge.wording(memory.text)].append(memory)
    return groups.values()


def _with_keeper(duplicates: Iterable[Memory]) -> list[tuple[Memory, Memory]]:
    """Pair each duplicate with the one to keep: the user's own, or else the latest."""
    keeper, *others = sorted(duplicates, key=lambda memory: (memory.origin != BY_USER, -memory.time, memory.id))
    return [(other, keeper) for other in others]


def _retire(memories: Memories, id: str, successor_id: str, action: str) -> None:
    """Supersede a memory, unless it was retired before: then someone has brought it back on purpose."""
    found = memories.get([id, successor_id])
    memory, successor = found[id], found[successor_id]
    was_retired = any(event.changes.get("status", ACTIVE) != ACTIVE for event in memories.history([id]))
    if not was_retired and memories.latest(successor).id != id:
        until = max(memory.time, successor.time)
        memories.change(memory, action, BY_SYNC, status=SUPERSEDED, superseded_by=successor_id, until=until)
        memories.change(successor, "pinned", BY_SYNC, pinned=bool(successor.pinned or memory.pinned))
        if action == "merged":
            [successor] = memories.get([successor_id]).values()
            memories.change(successor, "triggers merged", BY_SYNC, **reconcile.joined_triggers(successor, memory))


def _break_circle(memories: Memories, id: str) -> None:
    """Restore the latest memory of a cycle. If one machine replaced A with B and another B with A, neither is left."""
    chain: dict[str, Memory] = {}
    while id not in chain and (memory := memories.get([id]).get(id)) and memory.status == SUPERSEDED:
        chain[id], id = memory, memory.superseded_by
    if id in chain:
        circle = list(chain.values())[list(chain).index(id) :]
        latest = max(circle, key=lambda memory: (memory.time, memory.id))
        memories.change(latest, "restored", BY_SYNC, status=ACTIVE, superseded_by="", until=0)
