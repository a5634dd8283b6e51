"""Add, change, retire and restore a memory from the viewer.

A page may have been open for long. So each operation is told what the user was looking at, and does nothing if it would
overwrite or retire anything else.
"""

import time
import uuid
from collections.abc import Sequence
from typing import Any, Literal, TypedDict

from memshare.client import operation
from memshare.dream.snapshot import KEPT
from memshare.errors import MemshareError
from memshare.memories import judge
from memshare.memories.reconcile import joined_triggers
from memshare.privacy.clean import with_lines
from memshare.server.api import remembering, views
from memshare.server.api.context import Context
from memshare.store import memories
from memshare.store.ids import make_id
from memshare.store.kinds import SCOPES, TYPES
from memshare.store.memories import ACTIVE, ARCHIVED, BY_USER, SUPERSEDED, TRIGGERS, Memories, Memory

Action = Literal["save", "supersede", "retire"]
_IDENTITY = ("text", "scope", "project", "pinned")  # The user must have seen these as they are, to retire a memory.


class Changes(TypedDict, total=False):
    """The fields that the user has set. The scope and the project come together."""

    text: str
    scope: str
    project: str
    type: str
    pinned: bool
    anchors: str
    situations: str
    precedes: str


class Edited(TypedDict):
    id: str  # The successor's, if there is one.
    changed: list[str]  # The fields that are different now.
    overtaken: list[str]  # Those that were changed elsewhere after the user last saw them. If any, nothing is done.
    was_cleaned: bool  # Something private or secret was taken out.


class Added(TypedDict):
    id: str | None  # None if nothing was stored, since the user has yet to decide about the rivals.
    is_new: bool
    rivals: list[views.Item]
    was_cleaned: bool


class Decision(TypedDict):
    """What is to become of a memory's rivals."""

    shown: list[str]  # Those that were listed, by their `rival_key`.
    keep_them: bool


@operation
def add_memory(context: Context, changes: Changes, decision: Decision) -> Added:
    """Add a memory. If one with that wording holds there already, it gets the type, the pin and the triggers."""
    store, fields = context.state.memories, _checked(changes)
    _require_on(context, fields["project"])
    values = {"type": memories.default_type(fields["scope"]), "importance": memories.EXPLICIT_IMPORTANCE, **fields}
    new = Memory(_new_id(), time=time.time(), origin=BY_USER, **values)

    def write() -> tuple[Memory | None, list[Memory]]:
        alike = _alike(context, new)
        for known in (each for each in alike if each.status == ACTIVE and _covers(each, new)):
            chosen = {name: fields[name] for name in ("type", "pinned") if name in fields}
            _apply(store, known, chosen | joined_triggers(known, new))
            return known, []
        if not _is_decided(others := rivals(context, new), decision):
            return None, others
        habits = (each.id for each in alike if each.status == ACTIVE and each.scope == "user" and new.project)
        with store.database.transaction():
            _settle(store, store.add(new._replace(overrides=next(habits, "")), BY_USER), others, decision["keep_them"])
        return new, others

    memory, others = context.writer.write(write)
    return {
        "id": memory and context.state.catalog.short_id(memory.id),
        "is_new": memory == new,
        "rivals": described_rivals(context, others),
        "was_cleaned": _was_cleaned(changes, fields),
    }


@operation
def edit(context: Context, id: str, changes: Changes, seen: int | None = None, action: Action = "save") -> Edited:
    """Make all the changes or none. `seen` is the number of the memory's last event that the user has seen.

    To supersede, the changes go to a copy, which replaces the memory. With the same wording, that is only a save.
    """
    store, fields = context.state.memories, _checked(changes)

    def write() -> tuple[str, list[str], list[str]]:
        memory = remembering.editable(store, id)
        if memory.status != ACTIVE:
            raise MemshareError("Nothing was saved, because this memory is no longer current.")
        _require_on(context, fields.get("project", memory.project) if fields else "")
        if overtaken := _overtaken(store, memory, fields, seen, () if action == "save" else _IDENTITY):
            return memory.id, [], overtaken
        changed = {name: value for name, value in fields.items() if getattr(memory, name) != value}
        with store.database.transaction():
            if action == "supersede" and "text" in changed:
                return _supersede(store, memory, changed).id, list(changed), []
            memory = _apply(store, memory, changed)
            if action == "retire":
                store.change(memory, "retired", BY_USER, status=ARCHIVED, until=time.time())
        return memory.id, list(changed), []

    current, changed, overtaken = context.writer.write(write)
    current = context.state.catalog.short_id(current)
    return {"id": current, "changed": changed, "overtaken": overtaken, "was_cleaned": _was_cleaned(changes, fields)}


@operation
def restore(context: Context, id: str, decision: Decision) -> list[views.Item]:
    """Make a memory current again, and return its rivals."""
    store = context.state.memories

    def write() -> list[Memory]:
        memory = remembering.editable(store, id)
        _require_on(context, memory.project)
        if memory.status == ACTIVE:
            raise MemshareError("This memory is current already, so nothing was changed.")
        if not _is_decided(others := rivals(context, memory), decision):
            raise MemshareError("Nothing was changed, because what is current in its place has changed. Look again.")
        with store.database.transaction():
            # It counts as said now, or the next dream would prefer what was said since. Dreams spare what was "moved".
            memory = store.change(memory, "moved", BY_USER, status=ACTIVE, until=0, superseded_by="", time=time.time())
            _settle(store, memory, others, decision["keep_them"])
        return others

    return described_rivals(context, context.writer.write(write))


def rivals(context: Context, memory: Memory) -> list[Memory]:
    """Return the current memories that this one would replace: its other versions, and those with another value.

    A project's memory is an exception to one that holds everywhere, and no rival of it.
    """
    store = context.state.memories
    alike = [each for each in _alike(context, memory) if bool(each.project) == bool(memory.project)]
    same = [each.id for each in alike if judge.wording(each.text) == judge.wording(memory.text)]
    found = {each.id: each for each in alike} | store.get(store.versions([memory.id, *same]))
    return [each for each in found.values() if each.status == ACTIVE and not each.is_mirror and each.id != memory.id]


def described_rivals(context: Context, others: Sequence[Memory]) -> list[Any]:
    return [{**views.of_memory(context.state, each), "rival_key": _rival_key(each)} for each in others]


def _alike(context: Context, memory: Memory) -> list[Memory]:
    """Return the memories in its view, in any status, that have the same wording or differ in one value."""
    wording, in_view = judge.wording(memory.text), context.state.memories.in_view(context.ids_of(memory.project))
    return [
        each
        for each in in_view
        if not each.is_mirror
        and (judge.wording(each.text) == wording or judge.changes_one_value(memory.text, each.text))
    ]


def _covers(known: Memory, new: Memory) -> bool:
    is_as_wide = SCOPES.index(known.scope) <= SCOPES.index(new.scope)
    return is_as_wide and judge.wording(known.text) == judge.wording(new.text)


def _rival_key(memory: Memory) -> str:
    """Return a name for the memory as it reads now."""
    return make_id("", memory.id, memory.text, memory.scope, memory.project, str(bool(memory.pinned)))


def _is_decided(others: Sequence[Memory], decision: Decision) -> bool:
    return set(map(_rival_key, others)).issubset(decision["shown"])


def _settle(store: Memories, memory: Memory, others: Sequence[Memory], keep_them: bool) -> None:
    """Let a memory supersede its rivals, or else mark them as kept, so that no dream does."""
    for other in others:
        if keep_them:
            store.log_action(other, KEPT, BY_USER)
        else:
            store.change(other, "superseded", BY_USER, status=SUPERSEDED, superseded_by=memory.id, until=memory.time)
            memory = remembering.set_pin(store, memory, bool(memory.pinned or other.pinned))


def _supersede(store: Memories, old: Memory, changed: dict[str, Any]) -> Memory:
    new = old._replace(id=_new_id(), time=time.time(), origin=BY_USER, promoted=0, stale=0, **changed)
    importance = max(old.importance, memories.EXPLICIT_IMPORTANCE)
    new = store.add(new._replace(importance=importance, overrides=old.overrides if new.project else ""), BY_USER)
    _settle(store, new, [old], keep_them=False)
    return new


def _apply(store: Memories, memory: Memory, fields: dict[str, Any]) -> Memory:
    """Log each kind of change as an event of its own, since recall, dreams and forgets go by the events' actions."""
    with store.database.transaction():
        if "text" in fields:
            reworded = {"text": fields["text"], "time": time.time(), "origin": BY_USER}
            memory = store.change(memory, memories.EDITED, BY_USER, **reworded)
        for action, names in (("triggers edited", TRIGGERS), ("moved", ("scope", "project", "type"))):
            memory = store.change(memory, action, BY_USER, **{name: fields[name] for name in names if name in fields})
        return remembering.set_pin(store, memory, fields.get("pinned", memory.pinned))


def _overtaken(
    store: Memories, memory: Memory, fields: dict[str, Any], seen: int | None, also: Sequence[str]
) -> list[str]:
    """Return which of the fields to be set, and of `also`, have changed unseen to something that was not asked for."""
    if seen is None:
        return []
    then = memories.replay(event for event in store.history([memory.id]) if event.number <= seen).get(memory.id, memory)
    wanted = {name: getattr(then, name) for name in also} | fields
    return [name for name, value in wanted.items() if getattr(memory, name) not in (value, getattr(then, name))]


def _require_on(context: Context, project: str) -> None:
    context.require_on(context.project_named(project) if project else None)


def _checked(changes: Changes) -> dict[str, Any]:
    """Return the fields as they are to be stored, or raise if one cannot be."""
    fields: dict[str, Any] = dict(changes)
    if "text" in fields:
        fields["text"] = remembering.statement(fields["text"])
    if "scope" in fields and (
        fields["scope"] not in SCOPES or (fields["scope"] == "project") != bool(fields["project"])
    ):
        raise MemshareError("Choose the core scope, the user scope or a project.")
    if "type" in fields and fields["type"] not in TYPES:
        raise MemshareError(f"{fields['type']!r} is not a type. Choose one of {', '.join(TYPES)}.")
    for name in fields.keys() & TRIGGERS:
        # Cleaned as a whole, since a private part may span lines.
        fields[name] = "\n".join(filter(None, map(str.strip, with_lines(fields[name]).splitlines())))
        if len(fields[name]) > (most := memories.LONGEST_TRIGGERS):
            raise MemshareError(f"The {name} have over {most:,} characters. Keep the few that matter.")
    return fields


def _was_cleaned(changes: Changes, fields: dict[str, Any]) -> bool:
    """Tell whether a text lost more than spacing on its way to the store."""
    return any(isinstance(typed, str) and typed.split() != fields[name].split() for name, typed in changes.items())


def _new_id() -> str:
    return make_id("m", str(uuid.uuid4()))
