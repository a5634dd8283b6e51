"""Turn a memory, a passage or a commit into a line, or point to the discussion that a passage is from."""

from datetime import date

from memshare.capture import roles
from memshare.display import shortened
from memshare.index import memory_rows
from memshare.index.catalog import COMMIT, Passage
from memshare.index.commits import hash_of
from memshare.recall import cautions, render
from memshare.recall.pack import Line
from memshare.recall.render import escape
from memshare.recall.situation import Situation
from memshare.store import sessions
from memshare.store.memories import Memory
from memshare.text import sentences
from memshare.work import excerpts

LONGEST_LINE = 1000  # Only a memory can be longer. `show` has the rest.
_LONGEST_COMMIT = 600
_LONGEST_OPENING = 110
_LONGEST_NAME = 40
_MOST_FILES = 3
_TURNS_SEARCHED = 8
_POINTERS = "Earlier discussions that may have settled this. Read them with `show` before you decide:"
# In a block, memories come first, then commits, then conversations. Each are in the order of time, so that an
# amendment follows its original.
_MEMORIES, _COMMITS, _CONVERSATIONS = 1, 2, 3


def of_row(situation: Situation, row: Passage) -> Line:
    if row.is_memory:
        return of_memory(situation, situation.storage.memories.find(row.id))
    return of_commit(situation, row) if row.kind == COMMIT else of_passage(situation, row)


def of_memory(situation: Situation, memory: Memory) -> Line:
    row, database = memory_rows.as_row(memory), situation.storage.database
    agent = memory.origin if memory.is_mirror else sessions.agent_of_memory(database, memory.id)
    text = shortened(memory.text, LONGEST_LINE)
    text += f" ({caution})" if (caution := cautions.of_memory(situation, memory)) else ""
    labelled = _labelled(situation, row, row.speaker, situation.listener.titles.get(agent, ""), text)
    return Line(memory.id, labelled, order=(_MEMORIES, memory.time), words=memory.text)


def of_passage(situation: Situation, row: Passage) -> Line:
    """Quote a passage. The requests in a prompt are left out, or they would read as something to do now."""
    text = row.text
    if row.speaker == "user" and not row.role:
        kept = [each if roles.is_statement(each, "user") else "…" for each in sentences.split(text)]
        text = " ".join(kept).strip("… ") if "…" in kept else text
    labelled = _labelled(situation, row, render.speaker(row.speaker, row.via), situation.agent_of(row.session), text)
    return Line(row.id, labelled, order=(_CONVERSATIONS, row.time, row.position), words=text, sources=(row.session,))


def of_commit(situation: Situation, row: Passage) -> Line:
    hash = hash_of(row.message)
    files = situation.catalog.commits.files(row.project, hash)
    named = ", ".join([*files[:_MOST_FILES], *["…"] * (len(files) > _MOST_FILES)])
    text = shortened(" ".join(row.text.split()), _LONGEST_COMMIT) + (f" (It changed {named}.)" if files else "")
    label = f"commit {hash[:8]} by {shortened(row.speaker, _LONGEST_NAME)}"
    return Line(row.id, _labelled(situation, row, label, "", text), order=(_COMMITS, row.time), words=row.text)


def pointer(situation: Situation, row: Passage) -> Line:
    """Say when and on which branch a passage was discussed, and how that began."""
    label = f"discussion on {shortened(row.branch, _LONGEST_NAME)}" if row.branch not in ("", "HEAD") else "discussion"
    text = f"It began: “{opening}”" if (opening := opening_of(situation, row)) else ""
    labelled = _labelled(situation, row, label, situation.agent_of(row.session), text).rstrip()
    return Line(row.id, labelled, _POINTERS, (_CONVERSATIONS, row.time), sources=(row.session,))


def opening_of(situation: Situation, row: Passage) -> str:
    """Return the request that the discussion around a passage goes back to: the earliest that is near and on topic."""
    turns = situation.catalog.turns.up_to(row.session, row.turn, _TURNS_SEARCHED)
    goals = [goal for turn in turns if turn.project == row.project and (goal := excerpts.goal(turn))]
    is_short_session = bool(turns) and turns[-1].number == 1
    return shortened(goals[-1 if is_short_session else 0], _LONGEST_OPENING) if goals else ""


def _labelled(situation: Situation, row: Passage, kind: str, agent: str, text: str) -> str:
    project = render.project_name(row.project) if row.project not in ("", *situation.project.ids) else ""
    parts = [kind, project, f"from {agent}" if agent and agent != project else ""]
    label = escape(" · ".join(filter(None, parts))).replace("]", ")")
    return f"- [{situation.catalog.short_id(row.id)} · {date.fromtimestamp(row.time)} · {label}] {escape(text)}"
