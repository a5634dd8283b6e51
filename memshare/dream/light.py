"""Light: merge duplicates, then gather what is new or was recalled into groups."""

from collections import defaultdict

from memshare.dream import duplicates
from memshare.dream.night import MERGED, Night, quoted
from memshare.store.memories import BY_USER, SUPERSEDED, Memory

STAGED = "staged"
_MOST_GROUPS = 100
_LARGEST_GROUP = 6
_MOST_COMPARED = 20


def run(night: Night) -> None:
    _merge(night)
    _stage(night)


def _merge(night: Night) -> None:
    overridden = {memory.overrides for memory in night.active.values()}

    def must_stay(memory: Memory) -> bool:
        return bool(memory.pinned or memory.overrides or memory.id in overridden)

    def claim(memory: Memory) -> tuple[object, ...]:
        return must_stay(memory), memory.origin == BY_USER, memory.type == "lesson", bool(memory.promoted), memory.time

    keepers: dict[object, list[Memory]] = defaultdict(list)
    mergeable = (memory for memory in night.each() if not night.past[memory.id].was_restored)
    for memory in sorted(mergeable, key=claim, reverse=True):
        night.give_way()
        keys = [(memory.scope, memory.project, wording) for wording in duplicates.wordings(memory.text)]
        twins = (each for key in keys for each in keepers[key][:_MOST_COMPARED])
        keeper = next((each for each in twins if duplicates.are_alike(memory.text, each.text)), None)
        if keeper and not must_stay(memory):
            _merge_into(night, memory, night.active[keeper.id])
        else:
            for key in keys:
                keepers[key].append(memory)


def _merge_into(night: Night, memory: Memory, keeper: Memory) -> None:
    retired = {"status": SUPERSEDED, "superseded_by": keeper.id, "until": max(keeper.time, memory.time)}
    night.change(memory, MERGED, f"says the same as {quoted(keeper)}", [keeper], **retired)
    night.pass_on_matches(memory.id, keeper.id)
    night.past[keeper.id].times_said |= night.past[memory.id].times_said


def _stage(night: Night) -> None:
    fresh = [memory for memory in night.each() if night.is_fresh(memory.id)]
    fresh.sort(key=lambda memory: (len(night.recalls(memory.id, night.since)), memory.time), reverse=True)
    grouped: set[str] = set()
    for memory in fresh:
        if memory.id not in grouped and len(night.groups) < _MOST_GROUPS:
            others = [id for id in night.neighbours.related(memory.id) if id not in grouped]
            night.groups.append([memory.id, *others][:_LARGEST_GROUP])
            grouped.update(night.groups[-1])
            members = [night.active[id] for id in night.groups[-1]]
            night.remark(STAGED, "; ".join(_described(night, member) for member in members), members)


def _described(night: Night, memory: Memory) -> str:
    recalls = len(night.recalls(memory.id, night.since))
    return quoted(memory) + (f", recalled ×{recalls}" if recalls else ", new" * night.is_fresh(memory.id))
