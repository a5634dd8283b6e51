"""The light phase: merge duplicates, then group the memories that are new or were recalled."""

from memshare.dream.snapshot import MERGED, TRIGGERED, Snapshot, quoted
from memshare.memories import judge, reconcile
from memshare.store.memories import BY_USER, SUPERSEDED, Memory

STAGED = "staged"
_MOST_GROUPS = 100
_LARGEST_GROUP = 6


def run(snapshot: Snapshot) -> None:
    _merge(snapshot)
    _stage(snapshot)


def _merge(snapshot: Snapshot) -> None:
    overridden = {memory.overrides for memory in snapshot.active.values()}

    def must_stay(memory: Memory) -> bool:
        return bool(memory.pinned or memory.overrides or memory.id in overridden)

    def priority(memory: Memory) -> tuple[object, ...]:
        return must_stay(memory), memory.origin == BY_USER, memory.type == "lesson", bool(memory.promoted), memory.time

    keepers: dict[object, Memory] = {}
    mergeable = (memory for memory in snapshot.each() if not snapshot.past[memory.id].was_restored)
    for memory in sorted(mergeable, key=priority, reverse=True):
        snapshot.yield_to_prompts()
        keeper = keepers.setdefault((memory.scope, memory.project, judge.wording(memory.text)), memory)
        if keeper is not memory and not must_stay(memory):
            _merge_into(snapshot, memory, snapshot.active[keeper.id])


def _merge_into(snapshot: Snapshot, memory: Memory, keeper: Memory) -> None:
    retired = {"status": SUPERSEDED, "superseded_by": keeper.id, "until": max(keeper.time, memory.time)}
    snapshot.change(memory, MERGED, f"says the same as {quoted(keeper)}", [keeper], **retired)
    if both := reconcile.joined_triggers(keeper, memory):
        snapshot.change(keeper, TRIGGERED, f"also has the triggers of {quoted(memory)}", [memory], **both)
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
