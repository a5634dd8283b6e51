"""Forget by id, text, session or project, with a preview of what would be erased."""

import hashlib
import time
from collections.abc import Iterator
from functools import partial
from typing import Literal, TypedDict

from memshare.client import operation
from memshare.display import count
from memshare.forget import erasure
from memshare.forget import plan as plans
from memshare.forget.plan import Plan
from memshare.forget.selection import Selection
from memshare.memories import markdown, unread
from memshare.privacy import fingerprints
from memshare.projects.projects import Project
from memshare.server.api.context import Context
from memshare.server.api.ingesting import rescan
from memshare.store import aliases, folders, given, recovery, sessions
from memshare.store.database import FAILURE
from memshare.store.ids import is_memory_id
from memshare.sync import team

# In this order, the `values` of a forget are: ids; a folder and a text; a session; a folder; a project's id.
How = Literal["ids", "matching", "session", "project", "project_id"]
ONLY_IDS = "ids"  # In place of a list's id: the user has seen the items that they name, and no other memory.


class Listed(TypedDict):
    kind: str
    id: str | None
    project: str | None
    text: str


class Forgetting(TypedDict):
    count: int  # Memories, pieces of conversation and commit messages.
    memories: int
    extent: str  # Those counts in words.
    items: list[Listed]
    left: list[str]  # Where the text stays.
    id: str  # Identifies the list.
    is_done: bool
    unpublished: str | None  # Why another agent still has its copies.


@operation
def forget(context: Context, how: How, values: list[str], preview: bool, shown: str | None = None) -> Forgetting:
    """Erase items, or only list them as a preview.

    `shown` is the id of the list that the user has agreed to. If that is no longer what would go, nothing is erased,
    and the result has the new list.
    """
    state, writer = context.state, context.writer
    if preview and context.host:
        context.require_on(None)
    if how != "ids":
        _wait_for_backfill(context)

    def run() -> Forgetting:
        writer.catch_up(writer.readers.values())
        while writer.catch_up(writer.readers.values(), is_urgent=False):
            pass
        plan = _plan(context, how, values)
        found, left = plan.found, list(_out_of_reach(context, plan, how, values))
        items, id = listed(context, found)
        is_named = shown == ONLY_IDS and len(found.memories) <= sum(map(is_memory_id, values))
        is_done = not preview and (shown in (None, id) or is_named)
        if is_done and (how != "matching" or not found.is_empty):  # A project's unread history is forgotten too.
            erasure.carry_out(state, plan)
        counts = len(found.memories), sum(len(cut.spans) for cut in found.cuts), len(found.commits)
        return Forgetting(
            count=sum(counts),
            memories=len(found.memories),
            extent=_in_words(*counts) or count(len(items), "item"),
            items=items,
            left=left,
            id=id,
            is_done=is_done,
            unpublished=None,
        )

    result = writer.write(run)
    if result["is_done"]:
        result["unpublished"] = context.publish_changes()
    # An agent gets no text that a search would not give it.
    for item in result["items"] if context.host else ():
        if context.policy.refusal() or context.policy.excludes(item["project"] or ""):
            item.update({"project": None, "text": "(not shown, since memshare is off there)"})
    return result


def listed(context: Context, found: Selection) -> tuple[list[Listed], str]:
    """List all that would be erased. Return that with an id, which is the same for as long as the list is."""
    short_id, project_of = context.state.catalog.short_id, partial(sessions.project_of, context.state.database)
    quotes = [(event.memory, event.source) for event in found.quotes if event.source]
    branches = sorted({(cut.after.project, cut.lost_branch) for cut in found.cuts if cut.lost_branch})
    rows = [
        *(("memory", short_id(memory.id), memory.project, memory.text) for memory in found.memories.values()),
        *(("conversation", None, cut.after.project, text) for cut in found.cuts for text in cut.texts),
        *(("commit message", short_id(row.id), row.project, row.text) for row in found.commits),
        *(("branch name", None, project, name) for project, name in branches),
        *(("quote", short_id(id), project_of(*source[:2]), source.quote) for id, source in quotes),
        *(("summary", None, summary.project, " ".join(summary.parts.values())) for summary in found.summaries),
        *(("logged prompt", None, logged.project, logged.prompt) for logged in found.prompts),
        *(("diary note", None, "", text) for text in found.diary_notes.values()),
    ]
    items = [Listed(kind=kind, id=id, project=place or None, text=text) for kind, id, place, text in rows]
    marks = {(memory.id, memory.status, bool(memory.pinned)) for memory in found.memories.values()}
    return items, hashlib.sha256(repr([sorted(map(repr, rows)), sorted(marks)]).encode()).hexdigest()[:16]


def _in_words(memories: int, pieces: int, commits: int) -> str:
    counts = {
        count(memories, "memory", "memories"): memories,
        f"{count(pieces, 'piece')} of conversation": pieces,
        count(commits, "commit message"): commits,
    }
    return " and ".join(filter(counts.get, counts))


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
        return plans.of_matches(state, values[1], context.project(values[0]))
    if project := _project(context, how, values):
        return plans.of_project(state, project)
    passages = [state.catalog.find(id) for id in values if not is_memory_id(id)]
    return plans.of_items(state, passages, [state.memories.find(id) for id in values if is_memory_id(id)])


def _project(context: Context, how: How, values: list[str]) -> Project | None:
    if how == "project_id":
        return context.project_named(values[0])
    return context.project(values[0]) if how == "project" else None


def _out_of_reach(context: Context, plan: Plan, how: How, values: list[str]) -> Iterator[str]:
    """Yield a warning for each place where the text stays, or may stay."""
    state, found = context.state, plan.found
    home, database = state.home, state.database
    erased = {
        *found.memories,
        *(row.message for row in found.commits),
        *(cut.line.entry.id for cut in found.cuts if cut.spans),
    }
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
    for path in markdown.with_own_text(home, plan.texts):
        yield f"A heading or comment of your own in {path} has the words, and stays. Edit it there."
    paths = [folder.path for folder in folders.select(database)] if how == "matching" else []
    for folder in (path for path in paths if fingerprints.spans_of(values[1], path)):
        yield f"The path {folder} stays, since memshare finds that folder's sessions by it."
    if found.is_empty:
        return
    if found.commits:
        yield "Git keeps the commits' messages. memshare will not read them again."
    if any(memory.is_mirror for memory in found.memories.values()):
        yield "Some of it mirrors an agent's own notes or the team's file. Those are not memshare's to change."
    for path in team.files_sharing(database, found.memories):
        yield f"{path} has a copy. Delete its line there, and remember that git keeps history."
    if given.published(database).keys() & found.memories.keys():
        yield "Its published rows are deleted, but stay in that table's old versions until their owner compacts it."
    if home.hub.exists():
        yield "The hub and your other machines keep their copies until each machine has synced."
    if how == "matching" and home.hub.exists():
        yield "Conversation that only another machine has is not searched. Look for the words there."
    elif how == "ids" and any(event.source for event in state.memories.history(found.memories)):
        yield "Its conversation may also say it in other words. `memshare forget --matching WORD` finds those."
    for path in recovery.set_aside(home):
        yield f"{path} cannot be changed, and may still hold the text. Delete it once you no longer need it."
    if unread.problems(home, database):
        yield "A Markdown file that cannot be read is not rewritten, and may still hold the text."
