"""Passages and memories as JSON. The keys are part of the public surface."""

from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict, cast

from memshare.capture import authors
from memshare.capture.archive import Archive
from memshare.capture.entry import SPOKEN, Entry
from memshare.capture.session_files import iso_time
from memshare.index.catalog import Passage
from memshare.storage import Storage
from memshare.store import sessions
from memshare.store.memories import ACTIVE, Event, Memory

_NEIGHBOURS = 2
_TURNS_BEFORE, _TURNS_AFTER = 1, 5
_TIMES, _IDS = ("time", "until"), ("superseded_by", "overrides")
_LISTS = ("anchors", "situations")
_FLAGS = ("pinned", "promoted", "stale")

Json = dict[str, Any]  # For what only the viewer's templates read.


class Item(TypedDict):
    """A passage or a memory. docs/reference.md says which has which keys."""

    id: str
    kind: str
    text: str
    time: str
    project: str | None
    speaker: NotRequired[str]
    via: NotRequired[str | None]
    session: NotRequired[str]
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


class Surroundings(TypedDict):
    agent: str | None
    branch: str
    files: list[str]
    conversation: list[dict[str, str]]
    discussion: list[dict[str, str]]
    continues_at: str | None  # The id of a passage that opens the next turn.


def of_passage(state: Storage, passage: Passage) -> Item:
    return {
        "id": state.catalog.short_id(passage.id),
        "kind": "passage",
        "text": passage.text,
        "speaker": passage.kind,
        "via": authors.judged(state.catalog, passage).via or None,
        "time": iso_time(passage.time),
        "project": passage.project,
        "session": passage.session,
    }


def of_memory(state: Storage, memory: Memory) -> Item:
    fields = _fields(state, memory._asdict())
    if fields.pop("stale") and memory.status == ACTIVE:
        fields["status"] = "stale"
    return cast(Item, {"id": state.catalog.short_id(memory.id), "kind": "memory", **fields})


def of_ids(state: Storage, ids: Sequence[str]) -> dict[str, Item]:
    """Describe the memories and passages with these ids, in that order, leaving out those that are gone."""
    rows = state.catalog.by_ids(ids)
    items = {row.id: of_passage(state, row) for row in rows if not row.is_memory}
    items |= {id: of_memory(state, memory) for id, memory in state.memories.get(ids).items()}
    return {id: items[id] for id in ids if id in items}


def of_entry(entry: Entry) -> dict[str, str]:
    return {"speaker": entry.kind, "time": iso_time(entry.time), "text": entry.text}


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


def surroundings(state: Storage, session: str, message: str) -> Surroundings:
    """Return the messages around one message, the discussion that it is in, and its turn's branch and edited files."""
    agent = sessions.agent_of(state.database, session) or None
    turns: list[list[Entry]] = [[]]
    for entry in messages_of(state, session):
        if entry.kind == "user" and turns[-1]:
            turns.append([])
        turns[-1].append(entry)
    said = [entry for turn in turns for entry in turn if entry.kind != "edit"]
    place = next((number for number, entry in enumerate(said) if entry.id == message), None)
    if place is None:
        return {"agent": agent, "branch": "", "files": [], "conversation": [], "discussion": [], "continues_at": None}
    at = next(number for number, turn in enumerate(turns) if said[place] in turn)
    discussion, end = [], at + 1 + _TURNS_AFTER
    for turn in turns[max(0, at - _TURNS_BEFORE) : end]:
        # A turn's other replies only lead up to its last.
        last = next((entry for entry in reversed(turn) if entry.kind == "assistant"), None)
        discussion += [entry for entry in turn if entry.kind in ("user", "plan") or entry in (last, said[place])]
    later = state.catalog.of_messages(turn[0].id for turn in turns[end : end + 1])
    return {
        "agent": agent,
        "branch": said[place].branch,
        "files": list(dict.fromkeys(entry.text for entry in turns[at] if entry.kind == "edit")),
        "conversation": list(map(of_entry, said[max(0, place - _NEIGHBOURS) : place + _NEIGHBOURS + 1])),
        "discussion": list(map(of_entry, discussion)),
        "continues_at": state.catalog.short_id(later[0].id) if later else None,
    }


def _fields(state: Storage, values: Json) -> Json:
    """Convert a memory's fields to JSON values. Unset ones become null."""
    convert = dict.fromkeys(_TIMES, iso_time) | dict.fromkeys(_IDS, state.catalog.short_id)
    shown = {name: convert[name](value) if value and name in convert else value for name, value in values.items()}
    fields = {name: bool(value) if name in _FLAGS else value or None for name, value in shown.items() if name != "id"}
    return fields | {name: values[name].splitlines() for name in _LISTS if name in values}
