"""Keep copies of the notes that an agent or a team keeps, so that they can be recalled. The originals are only read.

A copy has no history: it is erased when its original goes. A file does not say when each of its notes was written, only
that a new one was written since the last look. If anything was kept out in that time, the note is left out for good.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from memshare.memories import outline
from memshare.privacy import ledger
from memshare.privacy.forgotten import BEFORE_ANY_FORGET, Forgotten, Item, hash_of
from memshare.privacy.policy import Policy
from memshare.projects import projects
from memshare.store.ids import make_id
from memshare.store.memories import ACTIVE, LONGEST_TEXT, Memories, Memory
from memshare.text import passages
from memshare.text.similarity import key

LONGEST_WHOLE = 1000
_LAST_LOOK = "last_look:"  # In the `state` table, before a mirror's name. 0 if only an earlier release has looked.


class Note(NamedTuple):
    """A statement in someone's notes. Its texts are cleaned."""

    text: str
    context: Sequence[str] = ()  # Its headings, then its lead-in.
    parts: Sequence[str] = ()  # Its paragraphs.
    type: str = "fact"
    time: float = 0  # The date to give it.
    project: str = ""  # Empty while it is not known, and then the note is not copied.
    place: str = ""  # Tells notes with the same words apart, and never changes.
    changed: float = 0  # When its file last changed. 0 for text that no pause concerns.
    is_dated: bool = False  # It was written at that very time.
    session: str = ""  # The one that wrote it, if the file says.
    shared_id: str = ""  # The start of the id of the memory that it was written from.

    @property
    def whole(self) -> str:
        return outline.introduced(self.context, self.text)[:LONGEST_TEXT]

    @property
    def wordings(self) -> list[str]:
        """Return it whole, under ever fewer headings, and in parts. It may have been stored as any of these."""
        shorter = (outline.introduced(self.context[start:], self.text) for start in range(len(self.context) + 1))
        return list(dict.fromkeys([*shorter, *(part for part in self.parts if not part.endswith((":", "：")))]))

    def is_forgotten(self, forgotten: Forgotten, project_ids: Sequence[str]) -> bool:
        return forgotten.has_bullet(self.shared_id, self.text) or any(
            forgotten.refuses(wording, project_ids, BEFORE_ANY_FORGET) for wording in self.wordings
        )


def notes_of(item: outline.Item, headings: Sequence[str]) -> list[Note]:
    """Return the item as a note, or as several if it is a long paragraph."""
    context = tuple(filter(None, (*headings, item.lead_in)))
    if "\n" in item.text or len(item.text) <= LONGEST_WHOLE:
        return [Note(item.text, context, item.parts)]
    return [Note(passage.text, context) for passage in passages.split(item.text)]


def update(
    memories: Memories,
    policy: Policy,
    origin: str,
    notes: Iterable[Note],
    project: str = "",
    followed_since: float | None = None,
    is_kept_out: Callable[[Note, float], bool] = lambda _note, _since: False,
) -> None:
    """Make the memories of this origin, or only those in one project, match the notes.

    `followed_since` stands in for the last look until there has been one. `is_kept_out` is the host's own test of a new
    note, which also gets the earliest time at which the note can have been written.
    """
    database, record, now = memories.database, ledger.read(policy.home.forgotten), time.time()
    ids_of = cache(partial(projects.names, database))
    stored = memories.from_origin(origin, projects.named(database, project).ids if project else None)
    known = {memory.id: memory for memory in stored if memory.status == ACTIVE}
    last_look = database.get_json(name := _LAST_LOOK + origin + project, followed_since or now)
    known_words = "\n".join(key(memory.text) for memory in known.values()) if not last_look else ""

    def may_be_from_kept_out_time(note: Note) -> bool:
        if not last_look:  # An earlier release names what it forgot in other ways, so keep only what it kept.
            return bool(note.project) and not all(key(part) in known_words for part in note.parts or [note.text])
        since = note.changed if note.is_dated else min(last_look, note.changed)
        return (
            any(start <= note.changed and since <= end for start, end in record.pauses)
            or any(record.forgotten.has(each, since) for each in (note.session, *ids_of(note.project)) if each)
            or not policy.for_session(note.session).may_store(note.changed)
            or is_kept_out(note, since)
        )

    def may_be_copied(note: Note) -> bool:
        is_wanted = note.project and not policy.excludes(note.project)
        return bool(is_wanted) and not note.is_forgotten(record.forgotten, ids_of(note.project))

    current: dict[tuple[str, str], Memory] = {}
    refused = []
    for id, note in _with_ids(origin, notes):
        if id in known and known[id].text == note.whole:
            current[note.project or id, note.whole] = known[id]
        elif record.forgotten.has(id):
            pass
        elif may_be_from_kept_out_time(note):
            refused.append(Item(hash_of(id), now, is_local=True))
        elif may_be_copied(note):
            copy = Memory(id, note.whole, "project", note.project, note.type, note.time or now, origin)
            current.setdefault((note.project, note.whole), copy)
    kept = set(current.values())
    with ledger.applying(policy.home.forgotten, database, refused), database.transaction():
        memories.erase([id for id, memory in known.items() if memory not in kept])
        for memory in (memory for memory in current.values() if known.get(memory.id) != memory):
            memories.add(memory, origin)
        database.put_json(name, now)


def _with_ids(origin: str, notes: Iterable[Note]) -> Iterator[tuple[str, Note]]:
    """Give each note an id that does not depend on its headings, so that it stays forgotten when they change."""
    alike: dict[tuple[str, str], set[str]] = defaultdict(set)
    for note in notes:
        others = alike[note.place, wording := key(note.text)]
        if wording and note.whole not in others:
            yield make_id("m", origin, note.place, wording, str(len(others))), note
            others.add(note.whole)
