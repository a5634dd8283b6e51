"""Add memories, and change them."""

import time
from collections.abc import Sequence

from memshare.client import operation
from memshare.errors import MemshareError
from memshare.hosts.registry import HOSTS, OWN_PROJECTS
from memshare.memories import outline
from memshare.memories.findings import Finding
from memshare.memories.reconcile import Outcome, Reconciler
from memshare.privacy.clean import one_line, with_lines
from memshare.privacy.private_words import PrivateWords
from memshare.projects import projects
from memshare.projects.projects import Project
from memshare.server.api import views
from memshare.server.api.context import Context
from memshare.server.api.views import Item
from memshare.store import memories
from memshare.store.memories import ACTIVE, BY_TEAM, BY_USER, LONGEST_TEXT, Memories, Memory
from memshare.text import similarity

_MOST_SIMILAR = 3


class Remembered(Item):
    action: str
    similar: list[Item]  # Current memories on the same subject, which the rules did not find to conflict.


@operation
def remember(
    context: Context,
    text: str,
    folder: str | None,
    scope: str | None = None,
    type: str | None = None,
    replaces: str | None = None,
    overrides: str | None = None,
    pin: bool = False,
    project_id: str = "",
) -> Remembered:
    """Save a memory. With no folder, it goes into the project of the one that it replaces, or `project_id`."""
    state, store, text = context.state, context.state.memories, statement(text)
    text = PrivateWords(state.database, context.policy.session).hide(text)
    named = store.find(replaces).project if replaces else project_id
    # The memories of a host's own project are in view in every project, so they can be replaced from any.
    project = context.project_named(named) if folder is None or named in OWN_PROJECTS else context.project(folder)
    is_at_home = projects.is_home(project.folder)

    def write() -> Outcome:
        old, overridden = (current(store, id, project.ids) if id else None for id in (replaces, overrides))
        chosen_scope = scope or (old.scope if old else "user" if is_at_home and not overridden else "project")
        if overridden and (chosen_scope, overridden.scope) != ("project", "user"):
            raise MemshareError("Only a project memory can override, and only a user memory. Try --replaces.")
        context.require_on(project if chosen_scope == "project" or not (scope or old) else None)
        finding = Finding(
            text=text,
            type=type or (old.type if old else memories.default_type(chosen_scope)),
            scope=chosen_scope,
            importance=memories.EXPLICIT_IMPORTANCE,
            time=time.time(),
            is_from_user=True,
            conflicts=(old.id,) if old else (),
            overrides=overridden.id if overridden else "",
        )
        with state.database.transaction():
            outcome = Reconciler(store, project.ids, BY_USER).take(finding)
            if context.policy.session and outcome.action == "added":
                context.policy.restrict_like_session(outcome.memory.id)
            if pin:
                outcome = outcome._replace(memory=store.change(outcome.memory, "pinned", BY_USER, pinned=True))
        return outcome

    action, memory, superseded = context.writer.write(write)
    replaced = [views.of_memory(state, old) for old in superseded]
    similar = (
        [] if replaced or overrides else [views.of_memory(state, each) for each in _similar(store, memory, project)]
    )
    return {**views.of_memory(state, memory), "action": action, "supersedes": replaced, "similar": similar}


@operation
def pin(context: Context, id: str, pinned: bool) -> Item:
    store = context.state.memories

    def write() -> Memory:
        return set_pin(store, current(store, id, None) if pinned else editable(store, id), pinned)

    return views.of_memory(context.state, context.writer.write(write))


def set_pin(store: Memories, memory: Memory, pinned: bool) -> Memory:
    return store.change(memory, "pinned" if pinned else "unpinned", BY_USER, pinned=pinned)


def _similar(store: Memories, memory: Memory, project: Project) -> list[Memory]:
    others = [each for each in store.in_view(project.ids) if each.status == ACTIVE and not each.is_mirror]
    shared = {each: similarity.coverage(each.text, memory.text) for each in others if each.id != memory.id}
    return sorted((each for each in shared if shared[each] >= 0.5), key=lambda each: -shared[each])[:_MOST_SIMILAR]


def statement(text: str) -> str:
    if len(text) > LONGEST_TEXT:
        raise MemshareError(f"The text has {len(text):,} characters, and a memory at most {LONGEST_TEXT:,}. Split it.")
    if not (text := with_lines(text) if outline.has_layout(text) else one_line(text)):
        raise MemshareError("There is nothing to remember: the text is empty, or all of it is private.")
    return text


def editable(store: Memories, id: str) -> Memory:
    memory = store.find(id)
    if memory.origin == BY_TEAM:
        raise MemshareError(f"{id} is the team's. Change it in TEAM_MEMORY.md.")
    for host in HOSTS.values():
        if memory.origin in host.mirrors:
            raise MemshareError(f"{id} mirrors a note of {host.title}'s own. {host.mirrors[memory.origin]}")
    return memory


def current(store: Memories, id: str, ids: Sequence[str] | None) -> Memory:
    memory = editable(store, id)
    if memory.status != ACTIVE:
        raise MemshareError(f"{id} is {memory.status}. `memshare list` shows the current memories.")
    if ids is not None and memory.project not in ("", *ids):
        raise MemshareError(f"{id} belongs to {memory.project}. Run this in that project.")
    return memory
