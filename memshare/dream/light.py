"""The light phase: merge duplicates, then group the memories that are new or were recalled."""

from collections import defaultdict

from memshare.dream.snapshot import MERGED, Snapshot, quoted
from memshare.memories import duplicates
from memshare.store.memories import BY_USER, SUPERSEDED, Memory

STAGED = "staged"
_MOST_GROUPS = 100
_LARGEST_GROUP = 6
_MOST_COMPARED = 20


def run(snapshot: Snapshot) -> None:
    _merge(snapshot)
    _stage(snapshot)


def _merge(snapshot: Snapshot) -> None:
    overridden = {memory.overrides for memory in snapshot.active.values()}

    def must_stay(memory: Memory) -> bool:
        return bool(memory.pinned or memory.overrides or memory.id in overridden)

    def priority(memory: Memory) -> tuple[object, ...]:
        return must_stay(memory), memory.origin == BY_USER, memory.type == "lesson", bool(memory.promoted), memory.time

    keepers: dict[object, list[Memory]] = defaultdict(list)
    mergeable = (memory for memory in snapshot.each() if not snapshot.past[memory.id].was_restored)
    for memory in sorted(mergeable, key=priority, reverse=True):
        snapshot.yield_to_prompts()
        keys = [(memory.scope, memory.project, wording) for wording in duplicates.wordings(memory.text)]
        candidates = (other for key in keys for other in keepers[key][:_MOST_COMPARED])
        keeper = next((other for other in candidates if duplicates.are_alike(memory.text, other.text)), None)
        if keeper and not must_stay(memory):
            _merge_into(snapshot, memory, snapshot.active[keeper.id])
        else:
            for key in keys:
                keepers[key].append(memory)


def _merge_into(snapshot: Snapshot, memory: Memory, keeper: Memory) -> None:
    retired = {"status": SUPERSEDED, "superseded_by": keeper.id, "until": max(keeper.time, memory.time)}
    snapshot.change(memory, MERGED, f"says the same as {quoted(keeper)}", [keeper], **retired)
    snapshot.pass_on_matches(memory.id, keeper.id)
    snapshot.past[keeper.id].times_said |= snapshot.past[memory.id].times_said


def _stage(snapshot: Snapshot) -> None:
    fresh = [memory for memory in snapshot.each() if snapshot.is_fresh(memory.id)]
    fresh.sort(key=lambda memory: (len(snapshot.recalls(memory.id, snapshot.since)), memory.time), reverse=True)
    grouped: set[str] = set()
    for memory in fresh:
        if memory.id not in grouped and len(snapshot.groups) < _MOST_GROUPS:
            others = [id for id in snapshot.neighbours.related(memory.id) if id not in grouped]
            snapshot.groups.append([memory.id, *others][:_LARGEST_GROUP])
            grouped.update(snapshot.groups[-1])
            members = [snapshot.active[id] for id in snapshot.groups[-1]]
            snapshot.remark(STAGED, "; ".join(_described(snapshot, member) for member in members), members)


def _described(snapshot: Snapshot, memory: Memory) -> str:
    if recalls := snapshot.recalls(memory.id, snapshot.since):
        return f"{quoted(memory)}, recalled ×{len(recalls)}"
    return f"{quoted(memory)}, new" if snapshot.is_fresh(memory.id) else quoted(memory)
