"""One run of distillation: a model reads what it may, newest session first, and the rules read the rest."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any

from memshare.capture import ledger
from memshare.capture.entry import Entry
from memshare.distill import answer, backends, prompt, rules, spend
from memshare.distill.backend import Backend, Failure
from memshare.distill.findings import Finding
from memshare.distill.prompt import Prompt
from memshare.distill.queue import MODEL, RECENT_DAYS, RULES, Batch, Queue
from memshare.distill.reconcile import Reconciler
from memshare.home import Home
from memshare.recall import loans
from memshare.settings import Settings
from memshare.store import statements, summaries
from memshare.store.memories import BY_MODEL, BY_RULES, Memories, Memory
from memshare.store.summaries import Summary

_LINES_AT_ONCE = 1000
_SMALLEST_BATCH = 500
_SHORTEST_WORTH_A_CALL = 16  # Bytes: "ok", "thanks", "Done."
_NEIGHBOUR_SEARCHES = 12


@dataclass
class Report:
    backend: str = BY_RULES
    sessions: set[str] = field(default_factory=set)
    calls: int = 0
    characters: int = 0
    outcomes: Counter[str] = field(default_factory=Counter)
    added: list[str] = field(default_factory=list)
    is_capped: bool = False
    failure: str | None = None


@dataclass
class Job:
    home: Home
    memories: Memories
    settings: Settings
    nearest: Callable[[Sequence[str], str], list[str]]  # (projects, text) to the ids of the nearest memories.
    borrowed: Callable[[str], list[str]]  # A session to the texts from OpenClaw that it was given.
    commit: Callable[[Callable[[], None]], Any]  # Runs a write where no forget can run at the same time.
    is_asked_for: bool = False  # By the user, who need not wait out a back-off.
    takes_history: bool = False
    is_dry: bool = False
    on_progress: Callable[[int], None] = lambda _sessions_left: None
    report: Report = field(default_factory=Report)

    def __post_init__(self) -> None:
        self._database = self.memories.database
        self._queue = Queue(self.home, self._database)

    def run(self) -> Report:
        self._queue.fill()
        since = -math.inf if self.takes_history else time.time() - RECENT_DAYS * 86400
        backend = None
        try:
            if self.settings.llm != "none" and any(self._waiting(MODEL, since, math.inf)):
                if backend := backends.choose(self._database, self.settings):
                    self._read_by_model(backend, since)
            elif not self.is_dry:
                spend.clear_back_off(self._database)
        except Failure as failure:
            self.report.failure = str(failure)
            if not self.is_dry:
                spend.note_failure(self._database, str(failure))
        self._read_by_rules(since if backend else math.inf)
        return self.report

    def _waiting(self, reader: int, since: float, until: float) -> Iterator[Batch]:
        sessions = self._queue.waiting(reader, since, until)
        for number, session in enumerate(sessions):
            self.on_progress(len(sessions) - number)
            batch = self._queue.batch(session, reader, since, until)
            if batch.starts and not batch.project.is_excluded(self.settings.exclude):
                yield batch

    def _read_by_rules(self, until: float) -> None:
        for whole in self._waiting(RULES, -math.inf, until):
            for at in range(0, len(whole.starts), _LINES_AT_ONCE):
                self._commit_rules(replace(whole, starts=whole.starts[at : at + _LINES_AT_ONCE]))

    def _commit_rules(self, batch: Batch) -> None:
        def write() -> None:
            entries = list(batch.read().values())
            self._store(batch, RULES, entries, rules.extract(batch.session, entries), rules.summarise(entries))

        self.commit(write)

    def _read_by_model(self, backend: Backend, since: float) -> None:
        self.report.backend = backend.name
        if not self.is_asked_for and (last := spend.back_off(self._database)) and last.until > time.time():
            return
        spent_before = spend.today(self._database)
        for rest in self._waiting(MODEL, since, math.inf):
            while rest.starts:
                calls_left = self.settings.daily_calls - spent_before.calls - self.report.calls
                characters_left = self.settings.daily_chars - spent_before.characters - self.report.characters
                # With known memories and context, a call is at most half as long again as its messages.
                room = min(backend.batch_characters >> rest.failures, (characters_left - len(prompt.INSTRUCTIONS)) // 2)
                batch, request = self._cut(rest, max(room, _SMALLEST_BATCH))
                if request and (calls_left <= 0 or request.size > characters_left):
                    self.report.is_capped = True
                    return
                self._call(backend, batch, request)
                rest = replace(rest, starts=rest.starts[len(batch.starts) :])

    def _cut(self, rest: Batch, room: int) -> tuple[Batch, Prompt | None]:
        """The first lines that fit in the room, and their prompt if they are worth a call."""
        batch = replace(rest, starts=rest.starts[:_LINES_AT_ONCE])
        read = batch.read()
        entries: list[Entry] = []
        lines: list[str] = []
        for (start, entry), following in zip_longest(read.items(), list(read.values())[1:]):
            if not prompt.is_narration(entry, following):
                line = prompt.message(entry, room)
                if lines and sum(map(len, lines)) + len(line) > room:
                    batch = replace(batch, starts=batch.starts[: batch.starts.index(start)])
                    break
                entries.append(entry)
                lines.append(line)
        if all(len(entry.text.strip().encode()) < _SHORTEST_WORTH_A_CALL for entry in entries):
            return batch, None
        summary = summaries.of_session(self._database, batch.session)
        if summary and (summary.origin != BY_MODEL or summary.time > entries[0].time):
            summary = None
        known = self._neighbours(batch, entries, room // 3)
        return batch, prompt.compose(batch.project.root.name, known, summary, self._queue.before(batch), lines)

    def _neighbours(self, batch: Batch, entries: Sequence[Entry], room: int) -> list[Memory]:
        """All known memories if they fit, else those nearest to the longest of what each side said."""
        known = {m.id: m for m in self.memories.in_view(batch.project.ids) if not m.is_mirror}
        order = list(known)
        if sum(map(prompt.size_of_known, known.values())) > room:
            chosen = sorted(entries, key=lambda entry: len(entry.text) * (4 if entry.kind == "user" else 1))
            found = [self.nearest(batch.project.ids, entry.text) for entry in chosen[-_NEIGHBOUR_SEARCHES:]]
            # What this session yielded a moment ago is not in the index yet, and is the likeliest to be revised.
            own = [event.memory for event in self.memories.events("session = ?", batch.session)][::-1]
            order = [id for rank in zip_longest(own, *found) for id in rank if id in known]
        neighbours = []
        for id in dict.fromkeys(order):
            if (room := room - prompt.size_of_known(known[id])) >= 0:
                neighbours.append(known[id])
        return neighbours

    def _call(self, backend: Backend, batch: Batch, request: Prompt | None) -> None:
        if request is None:
            if not self.is_dry:
                self._queue.mark_read(batch, MODEL)
            return
        self.report.calls += 1
        self.report.characters += request.size
        if self.is_dry:
            self.report.sessions.add(batch.session)
            return
        revision = ledger.revision(self.home.forgotten)
        call = spend.note_call(self._database, backend.name, request.size)
        try:
            reply = answer.Answer.parse(backend.ask(prompt.INSTRUCTIONS, request.text, answer.SCHEMA))
        except Failure as failure:
            if failure.blames_text:
                self._queue.mark_failed(batch)
            raise
        spend.note_answer(self._database, call)

        def write() -> None:
            # If something was forgotten meanwhile, the answer may hold it. The text stays queued.
            if ledger.revision(self.home.forgotten) == revision:
                entries = list(batch.read().values())
                found = reply.findings(batch.session, entries, request.labels)
                self._store(batch, MODEL, entries, found, reply.summary_parts())

        self.commit(write)

    def _store(
        self, batch: Batch, reader: int, entries: Sequence[Entry], found: Iterable[Finding], parts: tuple[str, str, str]
    ) -> None:
        """The results and the queue's marks are one transaction, so a crash neither loses nor doubles anything."""
        record, actor = ledger.read(self.home.forgotten), BY_MODEL if reader == MODEL else BY_RULES
        wanted = [each for each in found if not record.has_forgotten(statements.key(each.text), each.time)]
        if any(not finding.is_from_user for finding in wanted):
            borrowed = self.borrowed(batch.session)
            wanted = [each for each in wanted if each.is_from_user or not loans.repeats_any(each.text, borrowed)]
        self.report.sessions.add(batch.session)
        if self.is_dry:
            self.report.added += [finding.text for finding in wanted]
            return
        with self._database.transaction():
            reconciler = Reconciler(self.memories, batch.project.ids, actor) if wanted else None
            outcomes = [reconciler.take(finding) for finding in sorted(wanted, key=lambda f: f.time) if reconciler]
            if entries:
                summary = Summary(batch.session, batch.project.id, entries[-1].time, actor, *parts)
                summaries.save(self._database, summary)
            self._queue.mark_read(batch, reader)
        for outcome in outcomes:
            self.report.outcomes.update({outcome.action: 1, "superseded": len(outcome.superseded)})
            self.report.added += [outcome.memory.text] * (outcome.action == "added")
