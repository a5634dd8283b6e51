"""Keep a row in the catalog for each memory.

Retired memories stay in the index: a prompt that matches an old statement should be given the one that replaced it.
"""

from memshare.index.catalog import MEMORY, MEMORY_CURSOR, Catalog, Passage
from memshare.store.memories import BY_TEAM, Memories, Memory
from memshare.text.terms import terms


def as_row(memory: Memory) -> Passage:
    is_from_team = memory.origin == BY_TEAM  # No agent loads these itself.
    kind = memory.origin if memory.is_mirror and not is_from_team else MEMORY
    label = f"team {memory.type}" if is_from_team else memory.type
    own = terms(memory.text)
    keywords = " ".join([*own, *(term for term in dict.fromkeys(terms(memory.triggers)) if term not in own)])
    return Passage(0, memory.id, kind, memory.project, memory.id, memory.id, label, memory.time, memory.text, keywords)


def invalidate(catalog: Catalog) -> None:
    """Make the next update compare every memory."""
    catalog.set_cursor(MEMORY_CURSOR, 1 << 62)


def update(catalog: Catalog, memories: Memories) -> bool:
    """Bring the rows up to date with memory.db. Return whether any changed."""
    revision, indexed = memories.revision(), catalog.cursor(MEMORY_CURSOR)
    if revision == indexed:
        return False
    if revision > indexed:
        ids = memories.changed_since(indexed)
    else:  # memory.db has been replaced by an older one.
        ids = memories.changed_since(0) | set(catalog.column("SELECT id FROM passages WHERE id GLOB 'm*'"))

    old = {row.id: row for row in catalog.by_ids(ids)}
    new = {id: as_row(memory) for id, memory in memories.get(ids).items()}
    changed = [id for id in ids if id not in old or old[id]._replace(key=0) != new.get(id)]
    outdated = catalog.with_vectors(old[id].key for id in changed if id in old)
    with catalog.transaction():
        catalog.remove([row for row, _ in outdated])
        catalog.add(new[id] for id in changed if id in new)
        catalog.reuse_vectors(outdated, catalog.by_ids(changed))
        catalog.set_cursor(MEMORY_CURSOR, revision)
        if old.keys() - new.keys():  # An erased memory's terms must leave the search tables' files too.
            catalog.start_generation()
    return bool(changed)
