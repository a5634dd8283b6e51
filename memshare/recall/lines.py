"""Turn a memory, a passage or a commit into a line."""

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

LONGEST_LINE = 1000  # Only a memory can be longer. `show` has the rest.
_LONGEST_COMMIT = 600
_LONGEST_NAME = 40
_MOST_FILES = 3


def of_row(situation: Situation, row: Passage) -> Line:
    if row.is_memory:
        return of_memory(situation, situation.storage.memories.find(row.id))
    return of_commit(situation, row) if row.kind == COMMIT else of_passage(situation, row)


def of_memory(situation: Situation, memory: Memory) -> Line:
    row, database = memory_rows.as_row(memory), situation.storage.database
    agent = memory.origin if memory.is_mirror else sessions.agent_of_memory(database, memory.id)
    text = shortened(memory.text, LONGEST_LINE)
    text += f" ({caution})" if (caution := cautions.of_memory(situation, memory)) else ""
    line = labelled(situation, row, row.speaker, situation.listener.titles.get(agent, ""), text)
    return Line(memory.id, line, order=order_of(row), words=memory.text)


def of_passage(situation: Situation, row: Passage) -> Line:
    """Quote a passage. The requests in a prompt are left out, or they would read as something to do now."""
    text = row.text
    if row.speaker == "user" and not row.role:
        kept = [each if roles.is_statement(each, "user") else "…" for each in sentences.split(text)]
        text = " ".join(kept).strip("… ") if "…" in kept else text
    line = labelled(situation, row, render.speaker(row.speaker, row.via), situation.agent_of(row.session), text)
    return Line(row.id, line, order=order_of(row), words=text, sources=(row.session,))


def of_commit(situation: Situation, row: Passage) -> Line:
    hash = hash_of(row.message)
    files = situation.catalog.commits.files(row.project, hash)
    named = ", ".join([*files[:_MOST_FILES], *["…"] * (len(files) > _MOST_FILES)])
    message = "\n".join(" ".join(paragraph.split()) for paragraph in row.text.split("\n\n"))
    text = shortened(message, _LONGEST_COMMIT) + (f" (It changed {named}.)" if files else "")
    label = f"commit {hash[:8]} by {shortened(row.speaker, _LONGEST_NAME)}"
    return Line(row.id, labelled(situation, row, label, "", text), order=order_of(row), words=row.text)


def order_of(row: Passage) -> tuple[float, ...]:
    """Memories come first, then commits, then conversations. Each are by time, so an amendment follows its original."""
    return 0 if row.is_memory else 1 if row.kind == COMMIT else 2, row.time, row.position


def labelled(situation: Situation, row: Passage, kind: str, agent: str, text: str) -> str:
    project = render.project_name(row.project) if row.project not in ("", *situation.project.ids) else ""
    parts = [kind, project, f"from {agent}" if agent and agent != project else ""]
    label = escape(" · ".join(filter(None, parts))).replace("]", ")")
    return f"- [{situation.catalog.short_id(row.id)} · {date.fromtimestamp(row.time)} · {label}] {escape(text)}"
