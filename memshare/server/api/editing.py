"""Change a memory from its page in the viewer: edit, supersede, retire or restore it."""

import time
from typing import Any, TypedDict, cast

from memshare.client import operation
from memshare.errors import MemshareError
from memshare.privacy.clean import with_lines
from memshare.server.api import remembering, views
from memshare.server.api.context import Context
from memshare.store import memories
from memshare.store.memories import ACTIVE, ARCHIVED, BY_USER, LONGEST_TRIGGERS, SUPERSEDED, TRIGGERS, Memories, Memory


class Changes(TypedDict, total=False):
    """The fields that the user has changed. The scope and the project come together."""

    text: str
    scope: str
    project: str
    type: str
    pinned: bool
    anchors: str
    situations: str
    precedes: str


class Edited(TypedDict):
    id: str
    changed: list[str]  # The fields that are different now.
    cleaned: list[str]  # Those from which something private or secret was taken.
    overtaken: list[str]  # Those that were changed elsewhere after the user last saw them. If any, nothing is saved.


class Standing(TypedDict):
    revision: int  # To pass back as `seen`.
    successor: views.Item | None  # The user's current memory that has taken its place.


@operation
def standing(context: Context, id: str) -> Standing:
    store = context.state.memories
    revision, successor = store.revision(), _successor(store, store.find(id))
    return {"revision": revision, "successor": views.of_memory(context.state, successor) if successor else None}


@operation
def edit(context: Context, id: str, changes: Changes, seen: int | None = None) -> Edited:
    """Make all the changes or none. `seen` is the revision of the memories that the user was looking at."""
    store, fields = context.state.memories, _checked(changes)

    def write() -> Edited:
        memory = remembering.current(store, id, None)
        overtaken = _overtaken(store, memory, fields, seen)
        changed = [] if overtaken else _apply(store, memory, fields)
        return {"id": id, "changed": changed, "cleaned": _cleaned(changes, fields), "overtaken": overtaken}

    return context.writer.write(write)


@operation
def supersede(context: Context, id: str, changes: Changes, seen: int | None = None) -> Edited:
    """Replace a memory by one that is like it but for the changes. With the same wording, this only edits it."""
    store, fields = context.state.memories, _checked(changes)
    old = remembering.current(store, id, None)
    if fields.get("text", old.text) == old.text or _overtaken(store, old, fields, seen):
        return edit(context, id, changes, seen)
    new = remembering.remember(context, fields["text"], None, replaces=id)
    triggers = {name: getattr(old, name) for name in TRIGGERS if new["action"] == "added"}
    edited = edit(context, new["id"], cast(Changes, triggers | fields))
    changed = ["text", *(name for name in edited["changed"] if name in fields)]
    return {**edited, "changed": changed, "cleaned": _cleaned(changes, fields)}


@operation
def retire(context: Context, id: str) -> None:
    """Archive a memory, as deleting its line in the Markdown file does."""
    store = context.state.memories

    def write() -> None:
        store.change(remembering.current(store, id, None), "retired", BY_USER, status=ARCHIVED, until=time.time())

    context.writer.write(write)


@operation
def restore(context: Context, id: str, keep_successor: bool) -> views.Item | None:
    """Make a memory current again. Return the one that it supersedes in turn, if any."""
    store = context.state.memories

    def write() -> Memory | None:
        memory, now = remembering.editable(store, id), time.time()
        if memory.status == ACTIVE:
            raise MemshareError(f"{id} is current already, so nothing was changed.")
        successor = None if keep_successor else _successor(store, memory)
        with store.database.transaction():
            if successor:
                store.change(successor, "superseded", BY_USER, status=SUPERSEDED, superseded_by=memory.id, until=now)
                memory = remembering.set_pin(store, memory, bool(successor.pinned))
            # It counts as said now, or the next dream would prefer what was said since. Dreams spare what was "moved".
            store.change(memory, "moved", BY_USER, status=ACTIVE, until=0, superseded_by="", time=now)
        return successor

    successor = context.writer.write(write)
    return views.of_memory(context.state, successor) if successor else None


def check_place(scope: str, project: str) -> None:
    if scope not in memories.SCOPES or (scope == "project") != bool(project):
        raise MemshareError("Choose the core scope, the user scope or a project.")


def check_type(type: str) -> None:
    if type not in memories.TYPES:
        raise MemshareError(f"{type!r} is not a type. Choose one of {', '.join(memories.TYPES)}.")


def was_cleaned(typed: str, saved: str) -> bool:
    """Tell whether a text lost more than spacing on its way to the store."""
    return typed.split() != saved.split()


def _checked(changes: Changes) -> dict[str, Any]:
    """Return the fields as they are to be stored, or raise if one cannot be."""
    fields: dict[str, Any] = dict(changes)
    if "text" in fields:
        fields["text"] = remembering.statement(fields["text"])
    if "scope" in fields:
        check_place(fields["scope"], fields["project"])
    if "type" in fields:
        check_type(fields["type"])
    for name in fields.keys() & TRIGGERS:
        # Cleaned as a whole, since a private part may span lines.
        fields[name] = "\n".join(filter(None, map(str.strip, with_lines(fields[name]).splitlines())))
        if len(fields[name]) > LONGEST_TRIGGERS:
            raise MemshareError(f"The {name} have over {LONGEST_TRIGGERS:,} characters. Keep the few that matter.")
    return fields


def _cleaned(changes: Changes, fields: dict[str, Any]) -> list[str]:
    return [name for name, typed in changes.items() if isinstance(typed, str) and was_cleaned(typed, fields[name])]


def _overtaken(store: Memories, memory: Memory, fields: dict[str, Any], seen: int | None) -> list[str]:
    if seen is None:
        return []
    then = memories.replay(event for event in store.history([memory.id]) if event.number <= seen).get(memory.id, memory)
    return [name for name, value in fields.items() if getattr(memory, name) not in (value, getattr(then, name))]


def _apply(store: Memories, memory: Memory, fields: dict[str, Any]) -> list[str]:
    """Log each kind of change as an event of its own, since recall, dreams and forgets go by the events' actions."""
    new = {name: value for name, value in fields.items() if getattr(memory, name) != value}
    with store.database.transaction():
        if "text" in new:
            memory = store.change(memory, memories.EDITED, BY_USER, text=new["text"], time=time.time(), origin=BY_USER)
        for action, names in (("triggers edited", TRIGGERS), ("moved", ("scope", "project", "type"))):
            memory = store.change(memory, action, BY_USER, **{name: new[name] for name in names if name in new})
        remembering.set_pin(store, memory, new.get("pinned", memory.pinned))
    return list(new)


def _successor(store: Memories, memory: Memory) -> Memory | None:
    latest = store.latest(memory)
    return latest if latest.id != memory.id and latest.status == ACTIVE and not latest.is_mirror else None
