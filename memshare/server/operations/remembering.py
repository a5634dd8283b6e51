"""Add memories, and change them."""

import time
from collections.abc import Sequence
from typing import Any

from memshare.capture.clean import one_line
from memshare.distill.findings import Finding
from memshare.distill.reconcile import Outcome, Reconciler
from memshare.errors import MemshareError
from memshare.server.operations import views
from memshare.server.request import Json, Request
from memshare.store.memories import (
    ACTIVE,
    BY_AUTO_MEMORY,
    BY_TEAM,
    BY_USER,
    EDITED,
    LONGEST_TEXT,
    OPENCLAW,
    SCOPES,
    TYPES,
    USERS_IMPORTANCE,
    Memories,
    Memory,
    default_type,
)


def remember(
    request: Request,
    text: str,
    folder: str,
    scope: str | None = None,
    type: str | None = None,
    replaces: str | None = None,
    overrides: str | None = None,
    pin: bool = False,
) -> Json:
    state, memories, text = request.state, request.state.memories, _statement(text)
    is_openclaws = replaces and memories.find(replaces).project == OPENCLAW
    project = request.project(OPENCLAW if is_openclaws else folder)

    def write() -> Outcome:
        old, habit = (current(memories, id, project.ids) if id else None for id in (replaces, overrides))
        chosen_scope = scope or (old.scope if old else "project")
        if habit and (chosen_scope, habit.scope) != ("project", "user"):
            raise MemshareError("Only a project memory can override, and only a user memory. Try --replaces.")
        request.require_on(project if chosen_scope == "project" else None)
        finding = Finding(
            text=text,
            type=type or (old.type if old else default_type(chosen_scope)),
            scope=chosen_scope,
            importance=USERS_IMPORTANCE,
            time=time.time(),
            is_from_user=True,
            conflicts=(old.id,) if old else (),
            overrides=habit.id if habit else "",
        )
        with state.database.transaction():
            outcome = Reconciler(memories, project.ids, BY_USER).take(finding)
            if pin:
                outcome = outcome._replace(memory=memories.change(outcome.memory, "pinned", BY_USER, pinned=True))
        request.worker.sync_memories()
        return outcome

    action, memory, superseded = request.worker.run(write)
    replaced = [views.of_memory(state, old) for old in superseded]
    return {**views.of_memory(state, memory), "action": action, "supersedes": replaced}


def pin(request: Request, id: str, pinned: bool) -> Json:
    return _change(request, id, "pinned" if pinned else "unpinned", is_current=pinned, pinned=pinned)


def edit(request: Request, id: str, text: str) -> Json:
    """The same as new wording in the Markdown file."""
    memory, text = request.state.memories.find(id), _statement(text)
    changes = {"text": text, "time": time.time(), "origin": BY_USER} if text != memory.text else {}
    return _change(request, id, EDITED, is_current=True, **changes)


def move(request: Request, id: str, scope: str, project: str, type: str) -> Json:
    if scope not in SCOPES or type not in TYPES or (scope == "project" and not project):
        raise MemshareError("Choose a type, and a scope or a project.")
    place = {"scope": scope, "project": project if scope == "project" else ""}
    return _change(request, id, "moved", is_current=True, **place, type=type)


def restore(request: Request, id: str) -> Json:
    return _change(request, id, "moved", is_current=False, status=ACTIVE, until=0, superseded_by="")


def _change(request: Request, id: str, action: str, is_current: bool, **changes: Any) -> Json:
    memories = request.state.memories

    def write() -> Memory:
        memory = current(memories, id, None) if is_current else _own(memories, id)
        memory = memories.change(memory, action, BY_USER, None, **changes)
        request.worker.sync_memories()
        return memory

    return views.of_memory(request.state, request.worker.run(write))


def _statement(text: str) -> str:
    if len(text) > LONGEST_TEXT:
        raise MemshareError(f"The text has {len(text):,} characters, and a memory at most {LONGEST_TEXT:,}. Split it.")
    if not (text := one_line(text)):
        raise MemshareError("There is nothing to remember: the text is empty, or all of it is private.")
    return text


def _own(memories: Memories, id: str) -> Memory:
    memory = memories.find(id)
    if memory.origin == BY_AUTO_MEMORY:
        raise MemshareError(f"{id} mirrors a note of Claude Code's own. Change that with /memory.")
    if memory.origin == BY_TEAM:
        raise MemshareError(f"{id} is the team's. Change it in TEAM_MEMORY.md.")
    if memory.is_mirror:
        raise MemshareError(f"{id} mirrors a note of OpenClaw's own. Change it there.")
    return memory


def current(memories: Memories, id: str, projects: Sequence[str] | None) -> Memory:
    memory = _own(memories, id)
    if memory.status != ACTIVE:
        raise MemshareError(f"{id} is {memory.status}. `memshare list` shows the current memories.")
    if projects is not None and memory.project not in ("", *projects):
        raise MemshareError(f"{id} belongs to {memory.project}. Run this in that project.")
    return memory
