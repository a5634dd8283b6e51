"""Turn a saved Markdown file into changes to the memories.

The file is compared with what it held when it was written, not with the memories as they are now. So saving a copy that
has been open in an editor all day neither deletes nor reverts what was learnt meanwhile.
"""

import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from memshare.errors import MemshareError
from memshare.memories.markdown_format import ID_LENGTH, Bullet, Document, bullet_of
from memshare.privacy.clean import with_lines
from memshare.privacy.forgotten import Forgotten
from memshare.store import memories
from memshare.store.ids import make_id
from memshare.store.memories import ACTIVE, BY_MARKDOWN, BY_USER, LONGEST_TEXT, SUPERSEDED, Memories, Memory
from memshare.text import similarity


class Place(NamedTuple):
    """The scope and project whose memories one file holds."""

    scope: str
    project: str


@dataclass
class Merge:
    memories: Memories
    forgotten: Forgotten
    place: Place
    place_of: Callable[[Memory], Place | None]  # None for a memory that no file shows.

    def apply(self, document: Document, is_displaced: bool) -> None:
        """Apply the file's edits. Those in a displaced file are not in its replacement, so do not count as written."""
        self._actor = BY_USER if is_displaced else BY_MARKDOWN
        if too_long := next((b for b in document.bullets if len(b.text) > LONGEST_TEXT), None):
            raise MemshareError(f"has a bullet of {len(too_long.text):,} characters. Cut it to {LONGEST_TEXT:,}.")
        self._now = {memory.id: memory for memory in self.memories.select()}
        # A file of which we know no id was written from another memory.db, whose revisions are not ours.
        ids = {bullet.id for bullet in document.bullets if bullet.id}
        is_foreign = ids and ids.isdisjoint(id[:ID_LENGTH] for id in self._now)
        revision = None if is_foreign else document.revision
        self._base = self._as_written(revision)
        self._seen: set[str] = set()
        here = [memory for memory in self._now.values() if self.place_of(memory) == self.place]
        self._by_wording = {similarity.key(m.text): m for m in (*here, *self._base.values()) if m.status == ACTIVE}
        self._in_history = {similarity.key(m.text): m for m in here if m.status != ACTIVE} if is_foreign else {}
        as_written = {bullet_of(memory): id for id, memory in self._base.items()}
        self._seen.update(as_written[bullet] for bullet in document.bullets if bullet in as_written)
        # Those with an id go first, so that a copy without one cannot take the original's memory.
        for bullet in sorted((b for b in document.bullets if b not in as_written), key=lambda bullet: not bullet.id):
            self._take(bullet._replace(text=with_lines(bullet.text)))
        # A file with no trace of ours was written from scratch, perhaps by mistake, so it deletes nothing.
        if not is_displaced and (revision is not None or self._seen & self._base.keys()):
            for id in self._base.keys() - self._seen:
                if self.place_of(self._now[id]) == self.place:
                    until = self._now[id].until or time.time()
                    self.memories.change(self._now[id], "deleted", BY_MARKDOWN, status=memories.ARCHIVED, until=until)

    def _as_written(self, revision: int | None) -> dict[str, Memory]:
        """Return the memories as the file was written, plus later edits to it, which a second save has too."""
        changed = self.memories.changed_since(revision) if revision is not None else set()
        by_hand = BY_MARKDOWN, self.memories.machine()
        history = self.memories.history(changed)
        events = [each for each in history if each.number <= (revision or 0) or (each.actor, each.machine) == by_hand]
        then = {id: memory for id, memory in self._now.items() if id not in changed} | memories.replay(events)
        return {id: memory for id, memory in then.items() if self.place_of(memory) == self.place}

    def _take(self, bullet: Bullet) -> None:
        if not bullet.text:
            return
        wording = similarity.key(bullet.text)
        memory = next(iter(self.memories.starting_with(bullet.id)), None)
        if bullet.id and not memory and self.forgotten.has_bullet(bullet.id, bullet.text):
            return
        # A line that was copied and then reworded is a new memory with the old one's comment.
        is_elsewhere = memory and memory.id not in self._base and self.place_of(memory) not in (None, self.place)
        if memory and (memory.id in self._seen or is_elsewhere) and similarity.key(memory.text) != wording:
            memory = None
        duplicate = (self._in_history.get(wording) if bullet.is_history else None) or self._by_wording.get(wording)
        if not memory and duplicate:
            memory = self._now[duplicate.id]
            if not bullet.id:
                bullet = bullet._replace(is_pinned=bool(duplicate.pinned))
        if not memory:
            self._add(bullet)
        elif memory.id not in self._seen:
            self._seen.add(memory.id)
            self._update(memory, bullet)

    def _add(self, bullet: Bullet) -> None:
        id, type = make_id("m", str(uuid.uuid4())), bullet.type or memories.default_type(self.place.scope)
        memory = Memory(id, bullet.text, *self.place, type, time.time(), BY_USER, memories.EXPLICIT_IMPORTANCE)
        memory = memory._replace(pinned=bullet.is_pinned, **_status(bullet.is_history))
        self._now[id] = self._by_wording[similarity.key(bullet.text)] = self.memories.add(memory, self._actor)
        self._seen.add(id)

    def _update(self, memory: Memory, bullet: Bullet) -> None:
        has_arrived = memory.id not in self._base
        was = bullet_of(self._base.get(memory.id, memory))
        if bullet.text != was.text:
            edit = {"text": bullet.text, "time": time.time(), "origin": BY_USER}
            memory = self.memories.change(memory, memories.EDITED, self._actor, None, **edit)
        changes: dict[str, object] = dict(self.place._asdict()) if has_arrived else {}
        sets_status = bullet.is_history != was.is_history or (bullet.text != was.text and not bullet.is_history)
        if (has_arrived or sets_status) and memory.status != (SUPERSEDED if bullet.is_history else ACTIVE):
            changes |= _status(bullet.is_history)
        if bullet.type and bullet.type != was.type:
            changes["type"] = bullet.type
        if bullet.is_pinned != was.is_pinned:
            changes["pinned"] = bullet.is_pinned
        self._now[memory.id] = self.memories.change(memory, "moved", self._actor, None, **changes)


def _status(is_history: bool) -> dict[str, Any]:
    if is_history:
        return {"status": SUPERSEDED, "until": time.time()}
    return {"status": ACTIVE, "until": 0, "superseded_by": ""}
