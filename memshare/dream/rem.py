"""The REM phase: tag concepts, link related memories, and find themes and habits. It changes no memory."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from memshare.dream.neighbours import Neighbours
from memshare.dream.snapshot import DAY, Snapshot, quoted
from memshare.recall.render import project_name
from memshare.store import dreams
from memshare.store.dreams import Links
from memshare.store.memories import HABITS, Memory
from memshare.text import concepts
from memshare.text.similarity import says_all_of

THEME, HABIT = "theme", "habit"
_MOST_LINKS = 4
_MOST_THEMES = 5
_THEME_DAYS = 7
_RECURRING = 3
_SAME_HABIT = 0.6


def run(snapshot: Snapshot) -> None:
    counts = Counter(term for memory in snapshot.each() for term in concepts.words_of(memory.text))
    stored = dreams.links(snapshot.database)
    for memory in snapshot.each():
        links = Links(concepts.tags(memory.text, counts), snapshot.neighbours.related(memory.id)[:_MOST_LINKS])
        if links != stored.get(memory.id):
            snapshot.links[memory.id] = links
    if snapshot.has_news:
        _find_themes(snapshot, counts)
        _propose_habits(snapshot)


def _find_themes(snapshot: Snapshot, counts: Mapping[str, int]) -> None:
    """Note the concepts that this week's memories share, preferring those that are not common in all memories."""
    start = snapshot.now - _THEME_DAYS * DAY
    holders = defaultdict(list)
    for memory in snapshot.each():
        if memory.time > start or snapshot.recalls(memory.id, start):
            for term in concepts.words_of(memory.text):
                holders[term].append(memory)
    recurring = [term for term in holders if len(holders[term]) >= _RECURRING]
    themes: list[set[str]] = []
    for term in sorted(recurring, key=lambda term: -(len(holders[term]) ** 2) / counts[term]):
        members = holders[term]
        ids = {memory.id for memory in members}
        if len(themes) < _MOST_THEMES and all(2 * len(ids & earlier) <= len(ids) for earlier in themes):
            themes.append(ids)
            word = concepts.words_of(members[0].text)[term]
            snapshot.remark(THEME, f"“{word}”: {len(members)} memories, in {_places(members)}", members)


def _propose_habits(snapshot: Snapshot) -> None:
    habits = {memory.id: memory for memory in snapshot.each() if memory.type in HABITS and not memory.overrides}
    everywhere = Neighbours(memory._replace(project="") for memory in habits.values())
    seen: set[str] = set()
    for id, habit in habits.items():
        snapshot.yield_to_prompts()
        if id in seen or not habit.project or snapshot.past[id].changed <= snapshot.since:
            continue
        same = [habit, *(habits[other] for other in everywhere.related(id, _SAME_HABIT))]
        same = [each for each in same if says_all_of(habit.text, each.text) or says_all_of(each.text, habit.text)]
        seen.update(each.id for each in same)
        times = sum(len(snapshot.past[each.id].times_said) or 1 for each in same)
        places = {each.project for each in same}
        if "" not in places and (times >= _RECURRING or len(places) > 1):
            snapshot.remark(HABIT, f"{quoted(habit)}: said {times} times, in {_places(same)}", same)


def _places(memories: Sequence[Memory]) -> str:
    names = sorted({project_name(memory.project) if memory.project else "all projects" for memory in memories})
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
