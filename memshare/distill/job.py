"""One run of distillation. An LLM reads what it may, branch by branch, and the rules read the rest."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from memshare.distill import queue, request, rules
from memshare.distill.answer import Answer
from memshare.distill.queue import LLM, RECENT_DAYS, RULES
from memshare.distill.request import INSTRUCTIONS, LINES_AT_ONCE, Composer, Part
from memshare.distill.results import Report, Results
from memshare.errors import Cancelled
from memshare.llm import spend
from memshare.llm.ask import Asker, CapReached
from memshare.llm.backend import Failure, TooLong
from memshare.privacy.policy import Destination, Policy, Withheld
from memshare.projects import projects
from memshare.recall.model import Model
from memshare.storage import Storage
from memshare.store import distill_queue
from memshare.store.distill_queue import Work

_SMALLEST_ROOM = 500
_MOST_SESSIONS_IN_A_CALL = 16


class _Branch(NamedTuple):
    """The work that one LLM reads in order, so that each request starts from the state that the last one left."""

    project: str
    name: str
    destination: Destination
    route: frozenset[tuple[str, str]]  # The destination's variables. Each session is sent through its own proxy.


@dataclass
class Job:
    storage: Storage
    model: Model | None
    policy: Policy
    commit: Callable[[Callable[[], None]], Any]  # Runs a write where no forget can run at the same time.
    includes_history: bool = False
    is_dry_run: bool = False
    on_progress: Callable[[int], None] = lambda _sessions_left: None
    report: Report = field(default_factory=Report)

    def __post_init__(self) -> None:
        self._database = self.storage.database
        self._results = Results(self.storage, self.report, self.is_dry_run)
        self._since = -math.inf if self.includes_history else time.time() - RECENT_DAYS * 86400
        self._askers: dict[object, Asker | None] = {}  # By destination and route. None for one that has no login.
        self._stopped: set[Destination] = set()  # Those that have failed, or reached their cap.

    def run(self) -> Report:
        queue.fill(self.storage.home, self._database)
        branches, left_to_llm = self._line_up(), set[Work]()
        sessions_left = sum(map(len, branches.values()))
        for branch, waiting in branches.items():
            self.on_progress(sessions_left)
            left_to_llm.update(waiting if self._read_by_llm(branch, waiting) else ())
            sessions_left -= len(waiting)
        for work in distill_queue.waiting(self._database, RULES, -math.inf, math.inf):
            self._read_by_rules(work, self._since if work in left_to_llm else math.inf)
        for asker in filter(None, self._askers.values()):
            self.report.calls += asker.spent.calls
            self.report.characters += asker.spent.characters
        if not self.is_dry_run and not self.policy.is_paused:
            spend.keep_back_offs(self._database, [each.name for each in self._stopped], self.policy.is_asked_for)
            spend.record_withheld(self._database, self.report.withheld)
        return self.report

    def _line_up(self) -> dict[_Branch, list[Work]]:
        """Group what waits for an LLM by branch. The latest branch comes first, and in each the oldest session."""
        branches, turns = defaultdict(list), self.storage.catalog.turns
        for work in distill_queue.waiting(self._database, LLM, self._since, math.inf):
            visits = [visit for visit in turns.visits_of_session(work.session) if visit.project == work.project]
            if isinstance(destination := self._destination(work), Withheld):
                self.report.withheld[work.session] = destination.reason
            elif visits and turns.has_user_prompt(work.session):  # A script's run is not worth a call.
                branch = _Branch(work.project, visits[-1].branch, destination, frozenset(destination.variables.items()))
                branches[branch].append((visits[0].start, work))
        return {branch: [work for _, work in sorted(waiting)] for branch, waiting in branches.items()}

    def _destination(self, work: Work) -> Destination | Withheld:
        is_excluded = self.policy.for_session(work.session).excludes(work.project)
        return Withheld() if is_excluded else self.policy.destination(work.session)

    def _waiting(self, work: Work, reader: int, since: float, until: float) -> list[distill_queue.QueuedLine]:
        """Return the lines that wait for a reader. One that is not indexed yet waits for the next run."""
        indexed = self.storage.catalog.cursor(work.session)
        lines = distill_queue.waiting_lines(self._database, work, reader, since, until)
        return [line for line in lines if line.stop <= indexed]

    def _read_by_rules(self, work: Work, until: float) -> None:
        def store(starts: list[int]) -> None:
            entries = list(queue.read(self.storage, work.session, starts).values())
            self._results.store(project, [Part(work, starts, entries, [])], RULES, rules.extract(work.session, entries))

        starts = [line.start for line in self._waiting(work, RULES, -math.inf, until)]
        project, policy = projects.named(self._database, work.project), self.policy.for_session(work.session)
        for at in range(0, len(starts), LINES_AT_ONCE):
            if policy.may_send(project.id):
                self.commit(partial(store, starts[at : at + LINES_AT_ONCE]))

    def _read_by_llm(self, branch: _Branch, waiting: Sequence[Work]) -> bool:
        """Send a branch's sessions to their LLM. Return whether that has read them or will later."""
        destination, way = branch.destination, (branch.destination, branch.route)
        try:
            if way not in self._askers:
                self._askers[way] = None  # It stays so if the check fails.
                asker = Asker(self._database, destination, spend.DISTILLING, self.is_dry_run)
                self._askers[way] = asker if asker.is_usable() else None
            if not (usable := self._askers[way]):
                reason = (
                    f"held with {destination.config_folder or 'the default config folder'}, where no login was found"
                )
                self.report.withheld |= {work.session: reason for work in waiting if destination not in self._stopped}
                return False
            self.report.backend = usable.backend_name
            if usable.is_backing_off() and not self.policy.is_asked_for:
                self._stopped.add(destination)
            if destination not in self._stopped:
                self._send(branch, waiting, usable)
        except Cancelled:  # The text stays queued for whoever may read it now.
            return all(self._destination(work) == destination for work in waiting)
        except CapReached:
            self.report.is_capped = True
            self._stopped.add(destination)
        except Failure as failure:
            self.report.failure = failure.in_full()
            self._stopped.add(destination)
        return bool(self._askers[way])

    def _send(self, branch: _Branch, waiting: Sequence[Work], asker: Asker) -> None:
        """Send as many requests as the branch needs. One that the text made fail is sent at half the size next time."""
        project, watch = projects.named(self._database, branch.project), self.policy.watch()
        composer = Composer(self.storage, self.model, self.policy, project, branch.name, branch.destination)
        allowed = [work for work in waiting if self._destination(work) == branch.destination]
        rest = {work: self._waiting(work, LLM, self._since, math.inf) for work in allowed}
        while rest := {work: lines for work, lines in rest.items() if lines}:
            failures = next(iter(rest.values()))[0].failures
            room = max(asker.room_for_text(INSTRUCTIONS) >> failures, _SMALLEST_ROOM)
            parts = self._parts(rest, room, 1 if failures else _MOST_SESSIONS_IN_A_CALL)

            try:
                self._call(asker, composer, parts, room, watch)
            except Failure as failure:
                for part in parts if failure.blames_text else ():
                    distill_queue.mark_failed(self._database, part.work.session, part.starts[:1])
                if not isinstance(failure, TooLong) or room == _SMALLEST_ROOM:
                    raise
                rest = {work: self._waiting(work, LLM, self._since, math.inf) for work in rest}
            else:
                rest |= {part.work: rest[part.work][len(part.starts) :] for part in parts}

    def _parts(self, rest: dict[Work, list[distill_queue.QueuedLine]], room: int, most: int) -> list[Part]:
        """Fill a request with the first session's next lines, and then with the sessions that fit whole."""
        parts: list[Part] = []
        for work, lines in list(rest.items())[:most]:
            part = request.part(self.storage, work, [line.start for line in lines[:LINES_AT_ONCE]], room)
            left, is_whole = room - sum(each.size for each in parts), len(part.starts) == len(lines)
            if parts and (not is_whole or part.size > left or lines[0].failures):
                break
            parts.append(part)
            if not is_whole:
                break
        return parts

    def _call(self, asker: Asker, composer: Composer, parts: list[Part], room: int, watch: Callable[[], bool]) -> None:
        sent = [part for part in parts if not part.is_trivial]
        for part in (part for part in parts if part.is_trivial and not self.is_dry_run):
            distill_queue.mark_read(self._database, part.work.session, part.starts, LLM)
        if not sent:
            return
        text, labels = composer.compose(sent, room // 3)
        answer = asker.ask(INSTRUCTIONS, text, Answer, watch)
        self.report.sessions.update(part.work.session for part in sent)

        def write(answer: Answer) -> None:
            if watch():  # The answer may hold what was forgotten meanwhile.
                raise Cancelled
            findings = answer.findings({part.work.session: part.entries for part in sent}, labels)
            self._results.store(composer.project, sent, LLM, findings, answer.summary.parts)

        if answer:
            self.commit(partial(write, answer))
