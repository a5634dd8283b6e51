"""Check a memory when it is used: have the files that it names gone or changed much, and was it said on this machine?

When a memory is stored, each file that it names is reduced to a sketch: short hashes of a sample of its lines.
"""

import re
import zlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from memshare import files
from memshare.projects import projects
from memshare.storage import Storage
from memshare.store import memory_files
from memshare.store.database import SKETCHED_REVISION
from memshare.store.memories import ACTIVE, Memory
from memshare.text import statements

_PATH = re.compile(r"(?<![\w./:~-])[\w./@-]*\w\.[A-Za-z]\w{0,7}\b|\b(?:Make|Docker|Just)file\b", re.ASCII)
_MOST_FILES = 5
_MOST_EDITS = 5000
_SAMPLED_LINES = 48
_LARGEST_FILE = 1 << 20
_SHARE_THAT_MUST_STAY = 0.5


def of_memory(storage: Storage, memory: Memory, top: Path) -> str:
    """Return what the agent should know before it relies on the memory, if anything. `top` is the checkout."""
    if not memory.project:
        events = storage.memories.history([memory.id]) if statements.is_about_machine(memory.text) else []
        is_foreign = events and events[0].machine != storage.memories.machine()
        return "This was said on another machine." if is_foreign else ""
    sketches = memory_files.of_memory(storage.database, memory.id)
    changes = [f"{path} {change}" for path, sketch in sketches.items() if (change := _change(top / path, sketch))]
    return f"Since then, {' and '.join(changes)}." if changes and top.is_dir() else ""


def record_files(storage: Storage) -> None:
    """Sketch the files of the memories that were said since the last time."""
    database, revision = storage.database, storage.memories.revision()
    if revision == (last := database.get_json(SKETCHED_REVISION, 0)):
        return
    project_named = cache(partial(projects.named, database))
    edited = cache(lambda id: _edited_files(storage, project_named(id)))
    sketches = {}
    for memory in storage.memories.get(memory_files.restated_since(database, last)).values():
        if memory.status == ACTIVE and memory.project and (root := project_named(memory.project).root).is_absolute():
            paths = _named_files(memory, root, partial(edited, memory.project)) if root.is_dir() else []
            sketches[memory.id] = {path: b"".join(_line_hashes(root / path)[:_SAMPLED_LINES]) for path in paths}
    with database.transaction():
        memory_files.save(database, sketches)
        database.put_json(SKETCHED_REVISION, revision)


def _named_files(memory: Memory, root: Path, edited: Callable[[], set[str]]) -> list[str]:
    """Return the project's files that the memory names. A short name counts if just one edited file ends in it."""
    found = []
    for name in dict.fromkeys(_PATH.findall(f"{memory.text[:2000]}\n{memory.anchors}")):
        path = files.real(root / name[:250])
        if path.is_relative_to(root) and path.is_file():
            found.append(str(path.relative_to(root)))
        elif len(matches := [each for each in edited() if f"/{each}".endswith(f"/{name}")]) == 1:
            found += matches
    return list(dict.fromkeys(found))[:_MOST_FILES]


def _edited_files(storage: Storage, project: projects.Project) -> set[str]:
    paths = {step.text for step in storage.catalog.steps.latest(project.ids, "edit", _MOST_EDITS)}
    return set(filter(None, map(project.relative, paths)))


def _change(path: Path, sketch: bytes) -> str:
    if not files.version(path):
        return "is gone"
    sample, present = [sketch[at : at + 2] for at in range(0, len(sketch), 2)], set(_line_hashes(path))
    is_changed = sum(each in present for each in sample) < _SHARE_THAT_MUST_STAY * len(sample)
    return "has changed much" if is_changed else ""


@files.cached_until_changed(maxsize=64)
def _line_hashes(path: Path, _version: object) -> list[bytes]:
    """Return two bytes for each distinct line, too few to tell what it says, in an order that is as good as random."""
    try:
        if not path.is_file():  # Opening a pipe would hang.
            return []
        with path.open("rb") as file:
            lines = {b"".join(line.split()) for line in file.read(_LARGEST_FILE).splitlines()}
    except OSError:
        return []
    return [checksum.to_bytes(4)[2:] for checksum in sorted(zlib.crc32(line) for line in lines if len(line) > 3)]
