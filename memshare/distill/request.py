"""Compose one request to a language model: a branch's last state, its next messages, and the memories near them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from importlib import resources
from itertools import zip_longest
from typing import NamedTuple

from memshare.capture.entry import Entry
from memshare.display import two_ends
from memshare.distill import queue
from memshare.privacy.policy import Destination, Policy
from memshare.projects.projects import Project
from memshare.recall import search
from memshare.recall.model import Model
from memshare.recall.render import as_json
from memshare.storage import Storage
from memshare.store import distill_queue, summaries
from memshare.store.distill_queue import Work
from memshare.store.memories import ACTIVE, Memory
from memshare.text import cues
from memshare.work import commands, fixes

INSTRUCTIONS = resources.files("memshare.distill").joinpath("instructions.md").read_text("utf-8")
LINES_AT_ONCE = 1000

_LONGEST_MESSAGE = 12_000
_CONTEXT_LINES, _CONTEXT_MESSAGES, _CONTEXT_CHARACTERS = 8, 2, 400
_LONGEST_KNOWN = 600
_NARRATION_BYTES = 160
_SHORTEST_WORTH_A_CALL = 16  # Bytes: "ok", "thanks", "Done."
_NEIGHBOUR_SEARCHES = 12
_MOST_FILES, _MOST_FAILURES, _LONGEST_COMMAND = 12, 5, 240
_SPEAKERS = {"user": "user", "assistant": "agent", "plan": "plan that the user approved"}


class Part(NamedTuple):
    """The lines of one session that go into a request."""

    work: Work
    starts: list[int]
    entries: list[Entry]  # What was said in them, without narration.
    messages: list[dict[str, str]]  # The same, as it is sent.

    @property
    def size(self) -> int:
        return sum(len(as_json(message)) + 20 for message in self.messages)

    @property
    def is_trivial(self) -> bool:
        return all(len(entry.text.strip().encode()) < _SHORTEST_WORTH_A_CALL for entry in self.entries)


class Request(NamedTuple):
    text: str
    labels: dict[str, str]  # The id of each known memory, by the short label that the LLM sees.


def part(storage: Storage, work: Work, starts: Sequence[int], room: int) -> Part:
    """Return the first of these lines that fit in `room`. A message that fills it alone loses its middle."""
    said = queue.read(storage, work.session, taken := list(starts[:LINES_AT_ONCE]))
    entries, messages, left = list[Entry](), [], room
    for (start, entry), following in zip_longest(said.items(), list(said.values())[1:]):
        if not _is_narration(entry, following):
            message = _message(entry, min(room, _LONGEST_MESSAGE))
            if (left := left - len(as_json(message)) - 20) < 0 and entries:
                del taken[taken.index(start) :]
                break
            entries.append(entry)
            messages.append(message)
    return Part(work, taken, entries, messages)


@dataclass
class Composer:
    storage: Storage
    model: Model | None
    policy: Policy
    project: Project
    branch: str
    destination: Destination

    def compose(self, parts: Sequence[Part], room_for_known: int) -> Request:
        """Return the request for parts that follow each other on one branch."""
        database, first = self.storage.database, parts[0]
        known = {f"k{number}": memory for number, memory in enumerate(self._known(parts, room_for_known), start=1)}
        state = summaries.last_judged(database, self.project.ids, self.branch, first.entries[0].time)
        is_shown = state and self.policy.may_show(self.destination, session=state.session)
        earlier = distill_queue.starts_before(database, first.work, first.starts[0], _CONTEXT_LINES)
        before = list(queue.read(self.storage, first.work.session, earlier).values())[-_CONTEXT_MESSAGES:]
        labelled = [({"session": f"s{number}"}, each) for number, each in enumerate(parts, start=1)]
        sections: dict[str, Sequence[Mapping[str, object]]] = {
            # A heading comes first, since a host's command line would take input that starts with "/" for a command.
            "PROJECT": [{"name": self.project.root.name, "branch": self.branch, "today": f"{datetime.now():%a %F}"}],
            "KNOWN MEMORIES": [_known_fields(*pair) for pair in known.items()],
            "LAST STATE OF THE BRANCH": [{"on": _day(state.time), **state.parts}] if state and is_shown else [],
            "WORK": [label | facts for label, each in labelled if (facts := self._facts(each))],
            "MESSAGES JUST BEFORE, ALREADY READ": [_message(entry, _CONTEXT_CHARACTERS) for entry in before],
            "NEW MESSAGES": [label | message for label, each in labelled for message in each.messages],
        }
        text = "\n\n".join("\n".join([heading, *map(as_json, rows)]) for heading, rows in sections.items() if rows)
        return Request(text, {label: memory.id for label, memory in known.items()})

    def _facts(self, part: Part) -> dict[str, object]:
        """Describe what a session did. Each command is as it ran. No output is known, so none is sent."""
        turns, session = self.storage.catalog.turns, part.work.session
        ends = (turns.at_offset(session, start) for start in (part.starts[0], part.starts[-1]))
        first, last = (turn.number if turn else 0 for turn in ends)
        steps = [step for kind in ("edit", "command") for step in turns.steps(session, kind, first, last)]
        own = [step for step in steps if step.project == part.work.project]
        edits, ran = [step for step in own if step.kind == "edit"], [step for step in own if step.kind == "command"]
        failures = {}
        for step in ran if self.policy.for_session(session).may_keep_commands() else ():
            if step.outcome in ("failed", "red") and commands.is_whole(step) and len(step.text) <= _LONGEST_COMMAND:
                worked = [each.text for each in fix.worked] if (fix := fixes.after(turns, step)) else []
                failures[step.text] = {"command": step.text} | ({"then_worked": worked} if worked else {})
        facts = {
            "edited": list(filter(None, dict.fromkeys(self.project.relative(step.text) for step in edits)))[
                :_MOST_FILES
            ],
            "failed": sorted(failures.values(), key=len, reverse=True)[:_MOST_FAILURES],
        }
        return {name: values for name, values in facts.items() if values}

    def _known(self, parts: Sequence[Part], room: int) -> list[Memory]:
        """Return the known memories for the request: all if they fit, or else those nearest to the longest messages."""
        memories = self.storage.memories
        known = {memory.id: memory for memory in memories.in_view(self.project.ids) if not memory.is_mirror}
        order = list(known)
        if sum(len(memory.text[:_LONGEST_KNOWN]) + 70 for memory in known.values()) > room:
            entries = [entry for part in parts for entry in part.entries]
            longest = sorted(entries, key=lambda entry: len(entry.text) * (4 if entry.kind == "user" else 1))
            nearest = [
                search.nearest_memories(self.storage, self.model, self.project.ids, entry.text)
                for entry in longest[-_NEIGHBOUR_SEARCHES:]
            ]
            # What the session yielded just now is the likeliest to be revised.
            from_session = [event.memory for event in memories.heard_in(parts[0].work.session)][::-1]
            order = [id for rank in zip_longest(from_session, *nearest) for id in rank if id in known]
        chosen = []
        for memory in (known[id] for id in dict.fromkeys(order)):
            size = len(as_json(_known_fields("k00", memory)))
            if size <= room and self.policy.may_show(self.destination, memory=memory):
                room -= size
                chosen.append(memory)
        return chosen


def _message(entry: Entry, limit: int) -> dict[str, str]:
    """Return a message's fields. It is sent as a line of JSON, so that no text can pose as a speaker or a section."""
    text = two_ends(entry.text.strip(), limit // 2, " […] ")
    return {"from": entry.via or _SPEAKERS[entry.kind], "on": _day(entry.time), "text": text}


def _is_narration(entry: Entry, following: Entry | None) -> bool:
    """Return whether this is a short line that only announces the next tool call, such as "Let me run the tests:"."""
    is_mid_turn = entry.kind == "assistant" and following is not None and following.kind == "assistant"
    announces = cues.NARRATION.search(entry.text) or entry.text.rstrip().endswith((":", "："))
    return is_mid_turn and len(entry.text.encode()) < _NARRATION_BYTES and bool(announces)


def _known_fields(label: str, memory: Memory) -> dict[str, str]:
    status = {} if memory.status == ACTIVE else {"status": "no longer true"}
    day = f"{datetime.fromtimestamp(memory.time):%F}"
    return {"label": label, "scope": memory.scope, "on": day, **status, "text": memory.text[:_LONGEST_KNOWN]}


def _day(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment):%a %F}"
