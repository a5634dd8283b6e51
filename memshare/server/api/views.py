"""Passages and memories as JSON. The keys are part of the public surface."""

from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict, cast

from memshare.capture.archive import Archive
from memshare.capture.entry import SPOKEN, Entry
from memshare.capture.session_files import iso_time
from memshare.index.catalog import COMMIT, Passage
from memshare.index.commits import hash_of
from memshare.projects import projects
from memshare.recall import discussion
from memshare.storage import Storage
from memshare.store import sessions
from memshare.store.memories import ACTIVE, Event, Memory

_NEIGHBOURS = 2
_TIMES, _IDS = ("time", "until"), ("superseded_by", "overrides")
_LISTS = ("anchors", "situations")
_FLAGS = ("pinned", "promoted", "stale")

Json = dict[str, Any]  # For what only the viewer's templates read.


class Item(TypedDict):
    """A passage, a memory or a commit. docs/reference.md says which has which keys."""

    id: str
    kind: str
    text: str
    time: str
    project: str | None
    speaker: NotRequired[str]
    via: NotRequired[str | None]
    session: NotRequired[str]
    hash: NotRequired[str]
    author: NotRequired[str]
    files: NotRequired[list[str]]
    caution: NotRequired[str | None]
    scope: NotRequired[str]
    type: NotRequired[str]
    origin: NotRequired[str]
    importance: NotRequired[int]
    pinned: NotRequired[bool]
    promoted: NotRequired[bool]
    status: NotRequired[str]
    superseded_by: NotRequired[str | None]
    overrides: NotRequired[str | None]
    overridden_by: NotRequired[str | None]
    anchors: NotRequired[list[str]]
    situations: NotRequired[list[str]]
    precedes: NotRequired[str | None]
    supersedes: NotRequired[list["Item"]]


class Surroundings(Item):
    agent: str | None
    branch: str
    conversation: list[Json]
    discussion: list[Json]
    commands: list[Json]
    continues_at: str | None  # The id of a passage that opens the next turn.


def of_row(state: Storage, row: Passage) -> Item:
    """Describe a passage or a commit."""
    item: Item = {
        "id": state.catalog.short_id(row.id),
        "kind": row.kind,
        "text": row.text,
        "time": iso_time(row.time),
        "project": row.project,
    }
    if row.kind == COMMIT:
        hash = hash_of(row.message)
        return item | {"hash": hash, "author": row.speaker, "files": state.catalog.commits.files(row.project, hash)}
    return item | {"speaker": row.speaker, "via": row.via or None, "session": row.session}


def of_memory(state: Storage, memory: Memory) -> Item:
    fields = _fields(state, memory._asdict())
    if fields.pop("stale") and memory.status == ACTIVE:
        fields["status"] = "stale"
    return cast(Item, {"id": state.catalog.short_id(memory.id), "kind": "memory", **fields})


def of_ids(state: Storage, ids: Sequence[str]) -> dict[str, Item]:
    """Describe the memories and passages with these ids, in that order, leaving out those that are gone."""
    rows = state.catalog.by_ids(ids)
    items = {row.id: of_row(state, row) for row in rows if not row.is_memory}
    items |= {id: of_memory(state, memory) for id, memory in state.memories.get(ids).items()}
    return {id: items[id] for id in ids if id in items}


def of_entry(entry: Entry) -> Json:
    return {"speaker": entry.kind, "via": entry.via or None, "time": iso_time(entry.time), "text": entry.text}


def of_event(state: Storage, event: Event) -> Json:
    return {
        "time": iso_time(event.time),
        "action": event.action,
        "by": event.actor,
        "machine": event.machine,
        "changes": _fields(state, event.changes),
    }


def messages_of(state: Storage, session: str) -> list[Entry]:
    """Return what was said and edited in a session, without what was forgotten."""
    entries = Archive(state.home, state.database).entries(session)
    return [entry for entry in entries if entry.text.strip() and entry.kind in (*SPOKEN, "edit")]


def surroundings(state: Storage, session: str, row: Passage | None, uses_commands: bool) -> Json:
    """Return the discussion that a passage is in or, with none, the one that opens the session."""
    first = next((turn.number for turn in state.catalog.turns.following(session, 0)), 0)
    found = discussion.around(state, session, row.turn if row else first, row.message if row else "")
    place = next((number for number, entry in enumerate(found.around) if row and entry.id == row.message), 0)
    later = state.catalog.of_messages([found.continues_at])
    project = projects.named(state.database, row.project if row else sessions.project_of(state.database, session))
    ran = [{"command": step.text, "folder": step.folder or None} for step in found.commands if uses_commands]
    return {
        "agent": sessions.agent_of(state.database, session) or None,
        "branch": row.branch if row else "",
        "files": [project.relative(path) or path for path in found.files],
        "conversation": list(map(of_entry, found.around[max(0, place - _NEIGHBOURS) : place + _NEIGHBOURS + 1])),
        "discussion": list(map(of_entry, found.messages)),
        "commands": ran,
        "continues_at": state.catalog.short_id(later[0].id) if later else None,
    }


def _fields(state: Storage, values: Json) -> Json:
    """Convert a memory's fields to JSON values. Unset ones become null."""
    convert = dict.fromkeys(_TIMES, iso_time) | dict.fromkeys(_IDS, state.catalog.short_id)
    shown = {name: convert[name](value) if value and name in convert else value for name, value in values.items()}
    fields = {name: bool(value) if name in _FLAGS else value or None for name, value in shown.items() if name != "id"}
    return fields | {name: values[name].splitlines() for name in _LISTS if name in values}
