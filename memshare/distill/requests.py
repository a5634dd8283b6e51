"""Choose what goes into one call to an LLM: which messages, which facts about the work, and which known memories."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import zip_longest
from typing import NamedTuple

from memshare.capture.entry import Entry
from memshare.display import shortened
from memshare.distill import phrases, prompt, rules
from memshare.distill.prompt import Excerpt, Prompt
from memshare.distill.queue import LINES_AT_ONCE, Batch, Queue
from memshare.distill.quotes import own_words
from memshare.distill.standing import Repeats
from memshare.privacy.policy import Destination, Policy
from memshare.storage import Storage
from memshare.store import summaries
from memshare.store.memories import BY_LLM, Memory
from memshare.text.terms import simplified
from memshare.work import fixes, shell
from memshare.work.turns import Turn

_SHORTEST_WORTH_A_CALL = 16  # Bytes: "ok", "thanks", "Done."
_ONE_LINE = 200
_NEIGHBOUR_SEARCHES = 12
_MOST_FILES, _MOST_COMMITS, _MOST_FAILURES = 12, 8, 5
_LONGEST_COMMAND = 120


class Part(NamedTuple):
    """The lines of one session that go into a call."""

    batch: Batch
    entries: list[Entry]  # Without those that only narrate.
    excerpt: Excerpt

    @property
    def size(self) -> int:
        return len(prompt.as_json([self.excerpt.facts, self.excerpt.messages])) + 20 * len(self.entries)

    @property
    def is_trivial(self) -> bool:
        return all(len(entry.text.strip().encode()) < _SHORTEST_WORTH_A_CALL for entry in self.entries)


def worth(session: str, entries: Sequence[Entry]) -> int:
    """Guess how much a later session could gain from these messages. A one-line question and its answer score 0."""
    said = [text for entry in entries if (text := simplified(own_words(entry)).strip()[:4000])]
    if not said and any(entry.kind == "user" for entry in entries):  # No person took part.
        return 0
    statements = [text for text in said if len(text) > _ONE_LINE or not phrases.QUESTION.search(text)]
    weighty = [text for text in statements if phrases.WEIGHTY.search(text) or phrases.CORRECTION.search(text)]
    findings = [entry for entry in entries if entry.kind == "assistant" and phrases.FINDS_A_CAUSE.search(entry.text)]
    plans = [entry for entry in entries if entry.kind == "plan"]
    stated = [*rules.extract(session, entries), *rules.accepted(session, entries)]
    return len(statements) + len(said) // 3 + 2 * (len(weighty) + len(findings) + len(plans) + len(stated))


@dataclass
class Requests:
    storage: Storage
    policy: Policy
    nearest: Callable[[Sequence[str], str], list[str]]  # (projects, text) to the ids of the nearest memories.

    def __post_init__(self) -> None:
        self._repeats = cache(lambda projects: Repeats(self.storage.catalog.steps, projects))

    def part(self, rest: Batch, room: int) -> Part:
        """Return the first lines of a batch that fit in `room`."""
        batch = replace(rest, starts=rest.starts[:LINES_AT_ONCE])
        read = batch.read()
        entries: list[Entry] = []
        messages: list[dict[str, object]] = []
        left = room
        for (start, entry), following in zip_longest(read.items(), list(read.values())[1:]):
            if prompt.is_narration(entry, following):
                continue
            fields: dict[str, object] = dict(prompt.message(entry, room))
            if counts := self._repeats(batch.project.ids).in_message(batch.session, entry):
                fields["said_in_sessions"] = max(counts.values())
            if (left := left - len(prompt.as_json(fields)) - 20) < 0 and entries:
                batch = replace(batch, starts=batch.starts[: batch.starts.index(start)])
                break
            entries.append(entry)
            messages.append(fields)
        if not entries:
            return Part(batch, [], Excerpt({}, None, [], []))
        summary = summaries.get(self.storage.database, *batch.work)
        if summary and (summary.origin != BY_LLM or summary.time > entries[0].time):
            summary = None
        before = Queue(self.storage.home, self.storage.database).before(batch)[-2:]
        facts = self._facts(batch, before[-1].time if before else 0, entries[-1].time)
        return Part(batch, entries, Excerpt(facts, summary, before, messages))

    def compose(self, parts: Sequence[Part], room: int, destination: Destination) -> Prompt:
        """Return the prompt for parts of one project, with known memories that take a third as much room."""
        known = [each for each in self._neighbours(parts, room // 3) if self.policy.may_show(destination, memory=each)]
        return prompt.compose(parts[0].batch.project.root.name, known, [part.excerpt for part in parts])

    def _facts(self, batch: Batch, start: float, end: float) -> dict[str, object]:
        """Describe what the session did in a span of time. No command's output is known, so none is sent."""
        steps = self.storage.catalog.steps
        done = [step for step in steps.of_session(batch.session, [batch.work.project]) if start <= step.time <= end]
        paths = dict.fromkeys(batch.project.relative(step.text) for step in done if step.kind == "edit")
        failures, commits = {}, []
        if self.policy.for_session(batch.session).may_keep_commands():
            commits = [shortened(subject, _LONGEST_COMMAND) for subject in Turn(done).commits]
            for step in (step for step in done if step.outcome in ("failed", "red")):
                fix = fixes.after(steps, step)
                commands = {"command": shell.essence(step.text), **({"then_worked": fix.worked} if fix else {})}
                failures[commands["command"]] = {
                    key: shortened(text, _LONGEST_COMMAND) for key, text in commands.items()
                }
        facts = {
            "branches": list(dict.fromkeys(step.branch for step in done if step.branch)),
            "edited": list(filter(None, paths))[:_MOST_FILES],
            "commits": commits[-_MOST_COMMITS:],
            "failed": sorted(failures.values(), key=len, reverse=True)[:_MOST_FAILURES],
        }
        return {name: values for name, values in facts.items() if values}

    def _neighbours(self, parts: Sequence[Part], room: int) -> list[Memory]:
        """Return the known memories for the prompt: all if they fit, or else those nearest to the longest messages."""
        memories, projects = self.storage.memories, parts[0].batch.project.ids
        known = {memory.id: memory for memory in memories.in_view(projects) if not memory.is_mirror}
        order = list(known)
        if sum(map(prompt.size_of_known, known.values())) > room:
            entries = [entry for part in parts for entry in part.entries]
            chosen = sorted(entries, key=lambda entry: len(entry.text) * (4 if entry.kind == "user" else 1))
            nearest = [self.nearest(projects, entry.text) for entry in chosen[-_NEIGHBOUR_SEARCHES:]]
            # What the session yielded just now is not in the index yet, and is the likeliest to be revised.
            from_session = [event.memory for event in memories.heard_in(parts[0].batch.session)][::-1]
            order = [id for rank in zip_longest(from_session, *nearest) for id in rank if id in known]
        neighbours = []
        for id in dict.fromkeys(order):
            if (room := room - prompt.size_of_known(known[id])) >= 0:
                neighbours.append(known[id])
        return neighbours
