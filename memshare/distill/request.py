"""Compose one request to a language model: a branch's last state, its next messages, and the memories near them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from importlib import resources
from itertools import zip_longest
from typing import NamedTuple

import orjson

from memshare.capture.entry import Entry
from memshare.display import shortened, two_ends
from memshare.distill import queue
from memshare.distill.answer import LONGEST_TEXT
from memshare.distill.batches import LONGEST_MESSAGE
from memshare.distill.queue import Line
from memshare.index.turns import Step
from memshare.privacy.policy import Destination, Policy
from memshare.projects import projects
from memshare.recall import search
from memshare.recall.model import Model
from memshare.recall.render import as_json
from memshare.storage import Storage
from memshare.store import distill_queue, summaries
from memshare.store.memories import ACTIVE, BY_LLM, Memory
from memshare.work import commands, fixes

INSTRUCTIONS = resources.files("memshare.distill").joinpath("instructions.md").read_text("utf-8")

_CONTEXT_LINES, _CONTEXT_MESSAGES = 50, 2
_NEIGHBOUR_SEARCHES = 12
_MOST_FILES, _MOST_FAILURES, _LONGEST_COMMAND = 12, 5, 240
_SPEAKERS = {"user": "user", "assistant": "agent", "plan": "plan that the user approved"}


class Request(NamedTuple):
    text: str
    labels: dict[str, str]  # The id of each known memory, by the short label that the model sees.


@dataclass
class Composer:
    storage: Storage
    model: Model | None
    policy: Policy
    destination: Destination
    batch: Sequence[Line]  # Of one project, with at least one message.

    def __post_init__(self) -> None:
        self._project = projects.named(self.storage.database, self.batch[0].work.project)
        self._sessions = [own for own in queue.by_work(self.batch).values() if queue.entries(own)]

    def compose(self, room: int) -> Request:
        """Return the request. The known memories take a third as much `room` as the batch may, and context a sixth."""
        last = self._sessions[-1][-1]
        turn = self.storage.catalog.turns.at_offset(last.work.session, last.start)
        branch = turn.branch if turn else ""
        known = {f"k{number}": memory for number, memory in enumerate(self._known(room // 3), start=1)}
        labelled = [({"session": f"s{number}"}, own) for number, own in enumerate(self._sessions, start=1)]
        sections: dict[str, Sequence[Mapping[str, object]]] = {
            # A heading comes first, since a host's command line would take input that starts with "/" for a command.
            "PROJECT": [{"name": self._project.root.name, "branch": branch}],
            "KNOWN MEMORIES": [_known_fields(*pair) for pair in known.items()],
            "LAST STATE": self._last_state(branch),
            "WORK": [label | facts for label, own in labelled if (facts := self._facts(own))],
            "MESSAGES JUST BEFORE": [labelled[0][0] | _message(entry, room // 12) for entry in self._before()],
            "NEW MESSAGES": [label | _message(entry, room) for label, own in labelled for entry in queue.entries(own)],
        }
        text = "\n\n".join("\n".join([heading, *map(as_json, rows)]) for heading, rows in sections.items() if rows)
        return Request(text, {label: memory.id for label, memory in known.items()})

    def _last_state(self, branch: str) -> list[dict[str, str]]:
        """Return the branch's last state or, on a new branch, that which the session had on its last one."""
        database, end = self.storage.database, max(entry.time for entry in queue.entries(self.batch))
        own = summaries.get(database, *self._sessions[0][0].work)
        state = summaries.last_judged(database, self._project.ids, branch, end) or own
        if not state or state.origin != BY_LLM or state.time > end:
            return []
        may_show = self.policy.may_show(self.destination, session=state.session)
        return [{"on": _day(state.time), **state.parts}] if may_show else []

    def _before(self) -> list[Entry]:
        """Return the messages that the first one answers. An approval means nothing without its proposal."""
        first = self._sessions[0][0]
        starts = distill_queue.starts_before(self.storage.database, first.work, first.start, _CONTEXT_LINES)
        return list(queue.read(self.storage, first.work.session, starts).values())[-_CONTEXT_MESSAGES:]

    def _facts(self, lines: Sequence[Line]) -> dict[str, object]:
        """Describe what a session did. Each command is as it ran. No output is known, so none is sent."""
        turns, (session, project) = self.storage.catalog.turns, lines[0].work
        ends = (turns.at_offset(session, line.start) for line in (lines[0], lines[-1]))
        first, last = (turn.number if turn else 0 for turn in ends)
        edits, ran = (
            [step for step in turns.steps(session, kind, first, last) if step.project == project]
            for kind in ("edit", "command")
        )
        failures = {}
        for step in ran if self.policy.for_session(session).may_keep_commands() else ():
            if step.outcome in ("failed", "red") and (failed := self._as_it_ran(step)):
                worked = list(map(self._as_it_ran, fix.worked)) if (fix := fixes.after(turns, step)) else []
                if worked and all(worked):
                    failures[step.text] = failed | {"then_worked": worked}
                elif step.outcome == "failed":  # Tests are red in the middle of most work.
                    failures[step.text] = failed
        files = filter(None, dict.fromkeys(self._project.relative(step.text) for step in edits))
        facts = {
            "edited": list(files)[:_MOST_FILES],
            "failed": sorted(failures.values(), key=len, reverse=True)[:_MOST_FAILURES],
        }
        return {name: values for name, values in facts.items() if values}

    def _as_it_ran(self, step: Step) -> dict[str, object]:
        """Return a command with the folder that it started in, or nothing if it cannot be sent unchanged."""
        is_exact = commands.is_whole(step) and orjson.loads(as_json(step.text)) == step.text
        fits = is_exact and len(step.text) <= _LONGEST_COMMAND
        return {"command": step.text, "in": commands.folder(self._project, step)} if fits else {}

    def _known(self, room: int) -> list[Memory]:
        """Return the known memories for the request: all if they fit, or else those nearest to the longest messages."""
        memories, ids = self.storage.memories, self._project.ids
        known = {memory.id: memory for memory in memories.in_view(ids) if not memory.is_mirror}
        order = list(known)
        if sum(map(_size, known.values())) > room:
            said = sorted(
                queue.entries(self.batch), key=lambda each: len(each.text) * (4 if each.kind == "user" else 1)
            )
            nearest = [
                search.nearest_memories(self.storage, self.model, ids, entry.text)
                for entry in reversed(said[-_NEIGHBOUR_SEARCHES:])
            ]
            # What the session yielded just now is the likeliest to be revised.
            from_session = [event.memory for event in memories.heard_in(self._sessions[0][0].work.session)][::-1]
            order = [id for rank in zip_longest(from_session, *nearest) for id in rank if id in known]
        chosen = []
        for memory in (known[id] for id in dict.fromkeys(order)):
            if _size(memory) <= room and self.policy.may_show(self.destination, memory=memory):
                room -= _size(memory)
                chosen.append(memory)
        return sorted(chosen, key=lambda memory: memory.time)


def _message(entry: Entry, limit: int) -> dict[str, str]:
    """Return a message's fields. It is sent as a line of JSON, so that no text can pose as a speaker or a section."""
    text = two_ends(entry.text.strip(), min(limit, LONGEST_MESSAGE) // 2, " […] ")
    return {"from": entry.via or _SPEAKERS[entry.kind], "on": _day(entry.time), "text": text}


def _known_fields(label: str, memory: Memory) -> dict[str, str]:
    status = {} if memory.status == ACTIVE else {"status": "no longer true"}
    day = f"{datetime.fromtimestamp(memory.time):%F}"
    return {"label": label, "scope": memory.scope, "on": day, **status, "text": shortened(memory.text, LONGEST_TEXT)}


def _size(memory: Memory) -> int:
    return min(len(memory.text), LONGEST_TEXT) + 70


def _day(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment):%a %F}"
