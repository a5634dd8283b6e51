"""The page of one memory, passage or commit."""

from collections.abc import Iterator, Sequence

from memshare.capture.session_files import iso_time
from memshare.client import operation
from memshare.server.api import editing, lookup, views
from memshare.server.api.browsing import sessions
from memshare.server.api.context import Context
from memshare.server.api.views import Json
from memshare.storage import Storage
from memshare.store.memories import ACTIVE, TRIGGERS, Event, Memory, replay

_COMPARED = ("text", "type", "status", "pinned", "promoted", "importance", *TRIGGERS)


@operation
def item_page(context: Context, id: str) -> Json:
    """Return what `show` does and, for a memory, its history and the others that bear on whether it holds."""
    state, store = context.state, context.state.memories
    # Read first, so that a change during this call counts as one that the user has not seen.
    events = [event for memory in store.starting_with(id.strip("[] ").lower()) for event in store.history([memory.id])]
    shown = dict(lookup.show(context, id, is_counted=False))
    if shown["kind"] != "memory":
        return shown
    memory = store.find(id)
    overridden, sources = store.get([memory.overrides]).values(), {event.source for event in events}
    rivals = [] if memory.status == ACTIVE else editing.rivals(context, memory)
    return shown | {
        "hidden_in": described(state, [memory])[0]["hidden_in"],
        "seen": max((event.number for event in events), default=0),
        "history": list(_history(state, events)),
        "rivals": editing.described_rivals(context, rivals),
        "successors": described(state, list(store.get([memory.superseded_by]).values())),
        "hides": described(state, [each for each in overridden if _hides(memory, each)]),
        "hidden_by": described(state, [each for each in store.overriding([memory.id]) if _hides(each, memory)]),
        "sources": [
            {**source._asdict(), "time": iso_time(source.said), "opens": sessions.opens(state, source.session)}
            for source in sorted(filter(None, sources), key=lambda source: source.said)
        ],
    }


@operation
def describe_items(context: Context, ids: list[str]) -> dict[str, views.Item]:
    """Describe the memories and commits with these short ids, leaving out those that are gone."""
    state = context.state
    found = {id: state.memories.starting_with(id) or state.catalog.starting_with(id) for id in ids}
    return {id: item for id, rows in found.items() for item in views.of_ids(state, [row.id for row in rows]).values()}


def described(state: Storage, memories: Sequence[Memory]) -> list[Json]:
    """Describe memories, each with the projects in which another overrides it."""
    overriding = state.memories.overriding(memory.id for memory in memories)
    return [
        {**views.of_memory(state, memory), "hidden_in": [each.project for each in overriding if _hides(each, memory)]}
        for memory in memories
    ]


def differences(state: Storage, before: Memory, after: Memory) -> dict[str, tuple[object, object]]:
    """Return each field that differs, with both values. A field that names another memory has that one's item."""

    def values(memory: Memory) -> Json:
        shown = {**views.of_memory(state, memory), "promoted": bool(memory.promoted)}
        return {name: shown[name] for name in _COMPARED} | {"scope": memory.project or memory.scope}

    old, new = values(before), values(after)
    found = {name: (old[name], new[name]) for name in old if old[name] != new[name]}
    for name in ("superseded_by", "overrides"):
        if (id := getattr(after, name)) not in ("", getattr(before, name)):
            found[name] = None, views.of_ids(state, [id]).get(id)
    return found


def _hides(exception: Memory, habit: Memory) -> bool:
    is_current = exception.status == habit.status == ACTIVE
    return is_current and exception.overrides == habit.id and (exception.scope, habit.scope) == ("project", "user")


def _history(state: Storage, events: Sequence[Event]) -> Iterator[Json]:
    memory, machine = None, state.memories.machine()
    for event in sorted(events, key=lambda event: event.order):
        if not memory:
            [memory] = replay([event]).values()
            details = {"added": views.of_memory(state, memory), "differences": {}}
        elif event.action == "added":  # Another machine has distilled the same message.
            continue
        else:
            before, memory = memory, memory._replace(**event.changes)
            details = {"differences": differences(state, before, memory)}
        when = {"time": iso_time(event.time), "is_from_elsewhere": event.machine != machine}
        yield {"action": event.action, "by": event.actor, **when, **details}
