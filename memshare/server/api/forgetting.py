"""Forget by id, text, session or project, with a preview of what would be erased."""

import secrets
import time
from collections.abc import Iterator
from functools import partial
from typing import Literal, TypedDict

from memshare.client import operation
from memshare.display import count
from memshare.errors import MemshareError
from memshare.forget import erasure
from memshare.forget import plan as plans
from memshare.forget.plan import Plan
from memshare.memories import unread
from memshare.projects.projects import Project
from memshare.server.api.context import Context
from memshare.server.api.ingesting import rescan
from memshare.store import aliases, given, recovery, sessions
from memshare.store.database import FAILURE
from memshare.store.ids import is_memory_id
from memshare.store.memories import CHAT
from memshare.sync import team

# In this order, the `values` of a forget are: ids; a folder and a text; a session; a folder; a project's id.
How = Literal["ids", "matching", "session", "project", "project_id"]
_KEPT_PREVIEWS = 4


class Listed(TypedDict):
    kind: str
    id: str | None
    project: str | None
    text: str


class Forgetting(TypedDict):
    count: int  # Memories plus pieces of conversation.
    memories: int
    items: list[Listed]
    left: list[str]  # Where the text stays.
    id: str  # Identifies a preview.
    unpublished: str | None  # Why another agent still has its copies.


@operation
def forget(context: Context, how: How, values: list[str], preview: bool, shown: str | None = None) -> Forgetting:
    """Erase items, or only list them as a preview. Pass a preview's id as `shown` to erase exactly that list."""
    state, writer = context.state, context.writer
    if how != "ids" and not shown:
        _wait_for_backfill(context)

    def run() -> Forgetting:
        writer.catch_up(writer.readers.values())
        while writer.catch_up(writer.readers.values(), is_urgent=False):
            pass
        plan = state.previews.pop(shown, None) if shown else _plan(context, how, values)
        if plan is None:
            raise MemshareError("That list has been used or is out of date, so nothing more was forgotten. Ask again.")
        found, id = plan.found, secrets.token_hex(8)
        count = len(found.memories) + sum(len(cut.spans) for cut in found.cuts)
        items, left = _listed(context, plan), list(_out_of_reach(context, plan, how, values))
        if preview:
            state.previews = {**dict(list(state.previews.items())[-_KEPT_PREVIEWS:]), id: plan}
        elif how != "matching" or not found.is_empty:  # A project's unread history is forgotten too.
            erasure.forget(state, plan.items)
        return Forgetting(count=count, memories=len(found.memories), items=items, left=left, id=id, unpublished=None)

    result = writer.write(run)
    if not preview:
        result["unpublished"] = context.publish_changes()
    elif context.host:  # An agent gets no text that a search would not give it.
        context.require_on(None)
        result["items"] = [item for item in result["items"] if not context.policy.excludes(item["project"] or "")]
    return result


def _wait_for_backfill(context: Context) -> None:
    """Read the transcripts that are queued, so that the list shows what they say."""
    rescan(context)
    while not context.state.database.get(FAILURE) and (waiting := context.writer.pending()["transcripts"]):
        context.report({"transcripts": waiting})
        time.sleep(0.2)


def _plan(context: Context, how: How, values: list[str]) -> Plan:
    state = context.state
    if how == "session":
        return plans.of_session(state, values[0])
    if how == "matching":
        return plans.of_matches(state, values[1], [*context.project(values[0]).ids, CHAT])
    if project := _project(context, how, values):
        return plans.of_project(state, project)
    passages = [state.catalog.find(id) for id in values if not is_memory_id(id)]
    return plans.of_items(state, passages, [state.memories.find(id) for id in values if is_memory_id(id)])


def _project(context: Context, how: How, values: list[str]) -> Project | None:
    if how == "project_id":
        return context.project_named(values[0])
    return context.project(values[0]) if how == "project" else None


def _listed(context: Context, plan: Plan) -> list[Listed]:
    found, short_id = plan.found, context.state.catalog.short_id
    project_of = partial(sessions.project_of, context.state.database)
    quotes = [(event.memory, event.source) for event in found.quotes if event.source]
    listed = [
        *(("memory", short_id(memory.id), memory.project, memory.text) for memory in found.memories.values()),
        *(("conversation", None, cut.project, text) for cut in found.cuts for text in cut.texts),
        *(("quote", short_id(id), project_of(*source[:2]), source.quote) for id, source in quotes),
        *(("summary", None, summary.project, " ".join(summary.parts.values())) for summary in found.summaries),
        *(("logged prompt", None, logged.project, logged.prompt) for logged in found.prompts),
    ]
    return [Listed(kind=kind, id=id, project=place or None, text=text) for kind, id, place, text in listed]


def _out_of_reach(context: Context, plan: Plan, how: How, values: list[str]) -> Iterator[str]:
    """Yield a warning for each place where the text stays, or may stay."""
    state, found = context.state, plan.found
    home, database = state.home, state.database
    erased = {*found.memories, *(cut.line.entry.id for cut in found.cuts)}
    holding = [row for text in plan.texts for row in state.catalog.containing(text)]
    if others := {row.id for row in holding if row.message not in erased}:
        yield (
            f"The same words stay in {count(len(others), 'other place')}: in another project, or as part of something "
            "else. `memshare search --all-projects` finds them."
        )
    if project := _project(context, how, values):
        staying = {memory.project for memory in state.memories.select() if memory.id not in erased}
        staying |= {session.project for session in sessions.select(database) if session.id not in found.sessions}
        former = {*project.aliases, *aliases.of_project(database, project.id)}
        for id in sorted(staying & former):
            yield f"What other clones said under its former name {id} stays. Run `memshare forget --project` there."
    if found.is_empty:
        return
    if any(memory.is_mirror for memory in found.memories.values()):
        yield "Some of it mirrors an agent's own notes or the team's file. Those are not memshare's to change."
    for path in team.files_sharing(database, found.memories):
        yield f"{path} has a copy. Delete its line there, and remember that git keeps history."
    if given.published(database).keys() & found.memories.keys():
        yield "Its published rows are deleted, but stay in that table's old versions until their owner compacts it."
    if home.hub.exists():
        yield "The hub and your other machines keep their copies until each machine has synced."
        heard_in = {event.source.session for event in state.memories.history(found.memories) if event.source}
        if how == "matching" or (how == "ids" and not all(sessions.get(database, id) for id in heard_in)):
            yield "Conversation that only another machine has may say it in other words. Look for it there."
    for path in recovery.set_aside(home):
        yield f"{path} cannot be changed, and may still hold the text. Delete it once you no longer need it."
    if unread.problems(home, database):
        yield "A Markdown file that cannot be read is not rewritten, and may still hold the text."
