"""Memories in the index. They are rows like passages, filed under reserved project names, called partitions.

Retired memories stay in the index: a prompt that matches an old statement should be given the one that replaced it.
"""

from collections.abc import Sequence

from memshare.index.catalog import MEMORY_CURSOR, MEMORY_PARTITION, MIRROR_PARTITION, Catalog, Passage, is_partition
from memshare.store.memories import BY_TEAM, Memories, Memory
from memshare.text.terms import terms


def of_memories(projects: Sequence[str]) -> list[str]:
    return [MEMORY_PARTITION + project for project in ("", *projects)]


def of_mirrors(projects: Sequence[str]) -> list[str]:
    return [MIRROR_PARTITION + project for project in projects]


def all_projects(catalog: Catalog) -> set[str]:
    """Return the projects that have passages or memories."""
    return {name.partition(":")[2] if is_partition(name) else name for name in catalog.sizes()} - {""}


def project_of(row: Passage) -> str:
    """Return the project of a memory's row, or "" for a core or user memory."""
    return row.project.removeprefix(MEMORY_PARTITION).removeprefix(MIRROR_PARTITION)


def as_row(memory: Memory) -> Passage:
    is_from_team = memory.origin == BY_TEAM  # No agent loads these itself.
    partition = (MIRROR_PARTITION if memory.is_mirror and not is_from_team else MEMORY_PARTITION) + memory.project
    id, text, kind = memory.id, memory.text, f"team {memory.type}" if is_from_team else memory.type
    own = terms(text)
    keywords = [*own, *(term for term in dict.fromkeys(terms(memory.triggers)) if term not in own)]
    return Passage(0, id, partition, id, id, kind, memory.time, 0, 0, 0, "", text, " ".join(keywords))


def invalidate(catalog: Catalog) -> None:
    """Make the next update compare every memory."""
    catalog.set_cursor(MEMORY_CURSOR, 1 << 62)


def update(catalog: Catalog, memories: Memories) -> bool:
    """Bring the partitions up to date with memory.db. Return whether they were behind."""
    revision, indexed = memories.revision(), catalog.cursor(MEMORY_CURSOR)
    if revision == indexed:
        return False
    if revision > indexed:
        ids = memories.changed_since(indexed)
    else:  # memory.db has been replaced by an older one.
        ids = memories.changed_since(0) | set(catalog.column("SELECT id FROM passages WHERE id GLOB 'm*'"))
    old = catalog.with_vectors(row.key for row in catalog.by_ids(ids))
    with catalog.transaction():
        catalog.remove([row for row, _ in old])
        catalog.add([as_row(memory) for memory in memories.get(ids).values()])
        catalog.reuse_vectors(old, catalog.by_ids(ids))
        catalog.set_cursor(MEMORY_CURSOR, revision)
    return True
