"""Write a dream's self-reflection from the stored history alone, for when no language model writes one."""

from collections.abc import Iterable
from itertools import islice

from memshare.display import count, shortened
from memshare.dream.snapshot import LONGEST_QUOTE, Snapshot, quoted
from memshare.recall.render import project_name
from memshare.store.dreams import Note
from memshare.store.memories import HABITS, Memory

PARTS = ("went_well", "corrections", "ways_of_working", "watch_next")
_MOST = 3


def plain(snapshot: Snapshot) -> list[Note]:
    def times_said(memory: Memory) -> int:
        return len(snapshot.past[memory.id].times_said)

    def times_recalled(memory: Memory) -> int:
        return len(snapshot.recalls(memory.id, snapshot.since))

    memories = list(snapshot.each())[::-1]
    helpful = sorted(filter(times_recalled, memories), key=times_recalled, reverse=True)
    habits = sorted((memory for memory in memories if memory.type in HABITS), key=times_said, reverse=True)
    repeated = [habit for habit in habits if times_said(habit) > 1 and habit.time > snapshot.since]
    lessons = [memory for memory in memories if memory.type == "lesson" and memory.time > snapshot.since]
    unfinished = [summary for summary in snapshot.summaries if summary.next or summary.open]
    went_well, corrections, ways_of_working, watch_next = PARTS
    notes = _notes(
        went_well, ((memory, f"was recalled for {count(times_recalled(memory), 'prompt')}") for memory in helpful)
    )
    notes += _notes(went_well, ((memory, "is a new lesson") for memory in lessons))
    notes += _notes(corrections, ((memory, f"was said {times_said(memory)} times") for memory in repeated))
    notes += _notes(ways_of_working, ((memory, "") for memory in habits if memory not in repeated[:_MOST]))
    for summary in unfinished[:_MOST]:
        text = f"In {project_name(summary.project)}: {shortened(summary.next or summary.open, LONGEST_QUOTE)}"
        notes.append(Note(watch_next, text, (summary.session,)))
    return notes


def _notes(kind: str, remarks: Iterable[tuple[Memory, str]]) -> list[Note]:
    return [Note(kind, f"{quoted(memory)} {remark}".strip(), (memory.id,)) for memory, remark in islice(remarks, _MOST)]
