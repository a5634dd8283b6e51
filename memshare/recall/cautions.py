"""Check a memory when it is used: have commits changed the files that it names, and was it said on this machine?"""

import os
import re

from memshare.display import count
from memshare.recall.situation import Situation
from memshare.store.memories import Memory
from memshare.text import cues

_PATH = re.compile(r"(?<![\w./:~-])[\w./@-]*\w\.[A-Za-z]\w{0,7}\b|\b(?:Make|Docker|Just)file\b", re.ASCII)
_MOST_NAMES = 8
_SAME_WORK_SECONDS = 3600  # A commit this soon after a memory is most likely the work that the memory describes.


def of_memory(situation: Situation, memory: Memory) -> str:
    """Return what the agent should know before it relies on the memory, if anything."""
    memories = situation.storage.memories
    if not memory.project:
        events = memories.history([memory.id]) if cues.THIS_MACHINE.search(memory.text) else []
        return "This was said on another machine." if events and events[0].machine != memories.machine() else ""

    is_own = memory.project in situation.project.ids
    projects = situation.project.ids if is_own else [memory.project]
    changed, deleted, hashes = list[str](), list[str](), set[str]()
    for name in list(dict.fromkeys(_PATH.findall(f"{memory.text[:2000]}\n{memory.anchors}")))[:_MOST_NAMES]:
        changes = situation.catalog.commits.changing(projects, name.removeprefix("./"))
        changes = [change for change in changes if change.path == name] or changes
        later = [change for change in changes if change.time > memory.time + _SAME_WORK_SECONDS]
        if later and len({change.path for change in changes}) == 1:  # A short name must mean one file.
            is_gone = later[0].is_deleted and is_own and not os.path.lexists(situation.top / later[0].path)
            (deleted if is_gone else changed).append(later[0].path)
            hashes.update(() if is_gone else (change.hash for change in later))
    parts = [f"{count(len(hashes), 'commit')} changed {', '.join(dict.fromkeys(changed))}"] if changed else []
    parts += [f"a commit deleted or moved {', '.join(dict.fromkeys(deleted))}"] if deleted else []
    return f"Since then, {' and '.join(parts)}." if parts else ""
