"""One run of distillation. A language model reads what it may, branch by branch, and the rules read the rest."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from memshare.distill import batches, queue, rules
from memshare.distill.answer import Answer
from memshare.distill.queue import LLM, RECENT_DAYS, RULES, Line
from memshare.distill.request import INSTRUCTIONS, Composer
from memshare.distill.results import Report, Results
from memshare.errors import Cancelled
from memshare.llm import spend
from memshare.llm.ask import Asker, CapReached
from memshare.llm.backend import Failure, TooLong
from memshare.memories.findings import Dropped, Finding
from memshare.privacy.policy import Destination, Policy, Withheld
from memshare.recall.model import Model
from memshare.storage import Storage
from memshare.store import distill_queue
from memshare.store.distill_queue import Work

# A message is given up after this many failures: few if the model answers other text, and else many.
_FEW_FAILURES, _MANY_FAILURES = 2, 8


class _Branch(NamedTuple):
    """The work that one model reads in order, so that each request starts from the state that the last one left."""

    project: str
    name: str
    asker: Asker
    failures: int  # Sessions that have made calls fail are kept apart, or they would hold up the later ones.


@dataclass
class Job:
    storage: Storage
    model: Model | None
    policy: Policy
    commit: Callable[[Callable[[], Any]], Any]  # Runs a write where no forget can run at the same time.
    includes_history: bool = False
    is_dry_run: bool = False
    on_progress: Callable[[int], None] = lambda _sessions_left: None
    report: Report = field(default_factory=Report)

    def __post_init__(self) -> None:
        self._database = self.storage.database
        self._results = Results(self.storage, self.report, self.is_dry_run)
        self._since = -math.inf if self.includes_history else time.time() - RECENT_DAYS * 86400
        self._askers: dict[object, Asker] = {}
        self._stopped: set[Asker] = set()  # Those that have failed, or reached their cap.

    def run(self) -> Report:
        queue.fill(self.storage.home, self._database)
        while True:
            with suppress(Cancelled):  # After a forget, a rewind or a change of policy, what is left is read afresh.
                self._read_all()
                break
        if not self.is_dry_run and not self.policy.is_paused:
            spend.keep_back_offs(self._database, [each.destination for each in self._stopped], self.policy.is_asked_for)
            spend.record_withheld(self._database, self.report.withheld)
        return self.report

    def _read_all(self) -> None:
        self._has_policy_changed = self.commit(self.policy.watch)  # On the writer, so that no forget is half done.
        branches = self._line_up()
        sessions_left = sum(map(len, branches.values()))
        for branch, works in branches.items():
            self.on_progress(sessions_left)
            self._read_by_llm(branch.asker, works)
            sessions_left -= len(works)
        planned = set(self.report.sessions) if self.is_dry_run else ()
        for waiting in distill_queue.waiting(self._database, RULES, -math.inf):
            if waiting.session not in planned:
                self._read_by_rules(waiting.work)

    def _line_up(self) -> dict[_Branch, list[Work]]:
        """Group what waits for a model by branch. The latest branch comes first, and in each the oldest session."""
        branches: dict[_Branch, list[Work]] = defaultdict(list)
        for waiting in distill_queue.waiting(self._database, LLM, self._since):
            visits = self.storage.catalog.turns.visits_of_session(waiting.session)
            name = next((visit.branch for visit in reversed(visits) if visit.project == waiting.project), "")
            if isinstance(destination := self._destination(waiting.work), Withheld):
                self.report.withheld[waiting.session] = destination.reason
            else:
                branches[_Branch(waiting.project, name, self._asker(destination), waiting.failures)].append(
                    waiting.work
                )
        return {branch: works[::-1] for branch, works in branches.items()}

    def _destination(self, work: Work) -> Destination | Withheld:
        is_excluded = self.policy.for_session(work.session).excludes(work.project)
        return Withheld() if is_excluded else self.policy.destination(work.session)

    def _asker(self, destination: Destination) -> Asker:
        """Return a destination's asker. Sessions share one only if their settings and their proxy are the same."""
        key = destination, destination.settings, frozenset(destination.variables.items())
        if key not in self._askers:
            self._askers[key] = Asker(self._database, destination, spend.DISTILLING, self.report.calls, self.is_dry_run)
        return self._askers[key]

    def _read_by_rules(self, work: Work) -> None:
        if self.policy.for_session(work.session).may_send(work.project):
            for lines in queue.waiting(self.storage, work, RULES, -math.inf):
                self._store(lines, RULES, list(rules.extract(work.session, queue.entries(lines))))

    def _read_by_llm(self, asker: Asker, works: Sequence[Work]) -> None:
        if asker in self._stopped or (asker.back_off and not self.policy.is_asked_for):
            self._stopped.add(asker)
            return
        try:
            if not asker.is_usable():
                folder = asker.destination.config_folder or "the default config folder"
                self.report.withheld |= {
                    work.session: f"held with {folder}, where no login was found" for work in works
                }
                return
            self.report.backend = asker.backend_name
            chunks = (chunk for work in works for chunk in queue.waiting(self.storage, work, LLM, self._since))
            lines = (line for chunk in chunks for line in chunk)
            for batch in batches.of(lines, lambda: asker.room_for_text(INSTRUCTIONS)):
                self._read_batch(asker, batch)
        except CapReached:
            self.report.is_capped = True
            self._stopped.add(asker)
        except Failure as failure:
            self.report.failure = failure.in_full()
            self._stopped.add(asker)

    def _read_batch(self, asker: Asker, batch: list[Line]) -> None:
        """Have a batch read. If its text makes the call fail, go on with halves, and in the end give up one message."""
        room = asker.room_for_text(INSTRUCTIONS)
        try:
            self._call(asker, batch, room)
        except Failure as failure:
            if not failure.blames_text:
                raise
            messages = len(queue.entries(batch))
            if messages > 1 and (isinstance(failure, TooLong) or asker.has_answered):
                for half in batches.split(batch, messages // 2):
                    self._read_batch(asker, half)
            elif asker.room_for_text(INSTRUCTIONS) < room:  # One message was too long, and now loses its middle.
                self._read_batch(asker, batch)
            elif messages == 1 and batch[0].failures >= (_FEW_FAILURES if asker.has_answered else _MANY_FAILURES):
                self._give_up(batch)
                asker.has_answered = False  # If the model has broken down, no other message must go the same way.
            elif asker.has_answered:
                self._read_batch(asker, [batch[0]._replace(failures=batch[0].failures + 1), *batch[1:]])
            else:
                queue.mark_failed(self._database, batch)
                asker.stop_for_text(failure)
                raise

    def _give_up(self, batch: list[Line]) -> None:
        queue.mark_failed(self._database, [line for line in batch if line.entry])  # This keeps it out of any context.
        queue.mark_read(self._database, batch, LLM)
        self.report.dropped.append(Dropped("", "the language model kept failing on one message, which was skipped"))

    def _call(self, asker: Asker, batch: list[Line], room: int) -> None:
        if not batches.is_worth_a_call(batch):
            if not self.is_dry_run:
                queue.mark_read(self._database, batch, LLM)
            return
        # A session can be switched off, or turn out to have had another account, while the run goes on.
        if any(self._destination(work) != asker.destination for work in queue.by_work(batch)):
            raise Cancelled
        composer = Composer(self.storage, self.model, self.policy, asker.destination, batch)
        text, labels = composer.compose(room)
        if answer := asker.ask(INSTRUCTIONS, text, Answer, self._has_policy_changed):
            self._store(batch, LLM, list(answer.findings(batch, labels)), answer.summary.parts)
        else:
            self._store(batch, LLM, [])

    def _store(
        self, lines: list[Line], reader: int, found: Iterable[Finding | Dropped], state: Mapping[str, str] | None = None
    ) -> None:
        def write() -> None:
            if self._has_policy_changed() or not queue.is_current(self.storage, lines):
                raise Cancelled
            self._results.store(lines, reader, found, state)

        self.commit(write)
