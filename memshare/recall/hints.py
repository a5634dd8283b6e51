"""Short notices: a failure that was fixed before, a session on the same files, another project with a past."""

import re
from collections.abc import Collection, Iterator

from memshare.capture import commands
from memshare.recall import lines, pack, query, render, triggers, work_lines
from memshare.recall.pack import Block, Line
from memshare.recall.situation import Situation
from memshare.store import memory_queries
from memshare.text import cues
from memshare.work import fixes, questions
from memshare.work.commands import digest

_LONGEST_HINT = 2000
_LONGEST_REQUEST = 1000
_AROUND_A_NAME = 12  # Characters.


def for_failure(situation: Situation, command: str, output: str, shown: Collection[str]) -> Block:
    """Return what worked after the same failure, and a lesson that names its error. No output is repeated."""
    ids, found = situation.project.ids, list[Line]()
    signature = commands.result_of(command, output, True).signature
    if signature and (fix := fixes.for_failure(situation.catalog.turns, ids, commands.line_of(command), signature)):
        found += work_lines.of_fix(situation, fix, "in the same way")
    for id, anchors in memory_queries.lessons(situation.storage.database, ids):
        if triggers.has_anchor_in(anchors, output) and not triggers.has_anchor_in(anchors, command):
            found.append(lines.of_memory(situation, situation.storage.memories.find(id)))
            break
    return pack.pack(found, pack.RECALL, _LONGEST_HINT, situation.listener.most_bytes, shown)


def parallel_work(situation: Situation) -> Iterator[Line]:
    """Mention a session that edits the same files."""
    for other in situation.record.on_same_files(situation.session, situation.ended_sessions)[:1]:
        yield work_lines.of_parallel(situation, other)


def other_project(situation: Situation, prompt: str) -> Line | None:
    """Point to another project that the prompt names. A name alone is often an everyday word."""
    prompt, own = prompt[:_LONGEST_REQUEST].casefold(), {_name(id) for id in situation.view}
    for project in sorted(situation.catalog.all_projects()):
        name = _name(project)
        if not name or name in own or name not in prompt:
            continue
        if found := re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", prompt, re.ASCII):
            around = prompt[max(0, found.start() - _AROUND_A_NAME) : found.end() + _AROUND_A_NAME]
            is_meant = "-" in name or cues.A_PROJECT.search(around) or query.asks_about_past(prompt)
            if (is_meant or questions.parse(prompt)) and not situation.policy.excludes(project):
                text = f"- The project {render.project_name(project)} has its own past. "
                return Line(f"project {digest(project)}", f"{text}memshare's `search_all_projects` tool finds it.")
    return None


def _name(project: str) -> str:
    return project.rpartition("/")[2].casefold()
