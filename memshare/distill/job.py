"""One run of distillation: an LLM reads what it may, the weightiest sessions first, and the rules read the rest."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import islice
from typing import Any

from memshare.distill import answer, prompt, requests, rules
from memshare.distill.batch_size import SMALLEST, BatchSize
from memshare.distill.prompt import Prompt
from memshare.distill.queue import LINES_AT_ONCE, LLM, RECENT_DAYS, RULES, Batch, Queue
from memshare.distill.requests import Part, Requests
from memshare.distill.results import Report, Results
from memshare.distill.standing import Repeats
from memshare.errors import Cancelled
from memshare.llm import spend
from memshare.llm.backend import Backend, BackendMaker, Failure
from memshare.privacy import ledger
from memshare.privacy.policy import Destination, Policy, Withheld
from memshare.storage import Storage
from memshare.store import distill_queue, llm_calls
from memshare.store.distill_queue import Work

_HIGH_WORTH = 3  # Above this, a session is only longer.
_ROOM_FOR_A_SESSION = 1000  # Each needs a summary in the answer, however short it is.
_MOST_SESSIONS_IN_A_CALL = 16


@dataclass
class Job:
    storage: Storage
    policy: Policy
    backend_for: BackendMaker
    nearest: Callable[[Sequence[str], str], list[str]]  # (projects, text) to the ids of the nearest memories.
    commit: Callable[[Callable[[], None]], Any]  # Runs a write where no forget can run at the same time.
    includes_history: bool = False
    is_dry_run: bool = False
    on_progress: Callable[[int], None] = lambda _sessions_left: None
    report: Report = field(default_factory=Report)

    def __post_init__(self) -> None:
        self.home, self._database = self.storage.home, self.storage.database
        self._queue = Queue(self.home, self._database)
        self._requests = Requests(self.storage, self.policy, self.nearest)
        self._results = Results(self.storage, self.report, self.is_dry_run)
        self._repeats = cache(lambda projects: Repeats(self.storage.catalog.steps, projects))
        self._is_usable: dict[Destination, bool] = {}
        self._stopped: set[Destination] = set()  # Those that failed lately.
        self._reached_caps: set[object] = set()
        self._unsent: dict[Work, Batch] = {}  # What waits for an LLM, in the order in which it is sent.
        self._worth: dict[Work, int] = {}

    def run(self) -> Report:
        self._queue.fill()
        self._spent_before = spend.today(self._database)
        since = -math.inf if self.includes_history else time.time() - RECENT_DAYS * 86400
        left_to_llm = {work for work in self._progress(self._line_up(since)) if self._read_by_llm(work)}
        for work in self._progress(distill_queue.waiting(self._database, RULES, -math.inf, math.inf)):
            self._read_by_rules(work, since if work in left_to_llm else math.inf)
        if not self.is_dry_run and not self.policy.is_paused:
            self._drop_stale_back_offs()
            spend.record_withheld(self._database, self.report.withheld)
        return self.report

    def _drop_stale_back_offs(self) -> None:
        kept = [destination.name for destination in self._stopped]
        if not self.policy.is_asked_for:
            kept += [name for name, each in spend.back_offs(self._database).items() if each.needs_user]
        spend.keep_back_offs(self._database, kept)

    def _progress(self, waiting: Sequence[Work]) -> Iterator[Work]:
        for number, work in enumerate(waiting):
            self.on_progress(len(waiting) - number)
            yield work

    def _line_up(self, since: float) -> list[Work]:
        """Return the sessions that wait for an LLM: by worth, and within that the newest first."""
        batches = []
        for work in distill_queue.waiting(self._database, LLM, since, math.inf):
            if isinstance(destination := self._destination(work), Withheld):
                self.report.withheld[work.session] = destination.reason
            else:
                batches.append(batch := self._queue.batch(work, LLM, since, math.inf))
                self._worth[work] = requests.worth(work.session, list(batch.read().values()))
        batches.sort(key=lambda batch: (batch.failures, -min(self._worth[batch.work], _HIGH_WORTH)))
        self._unsent = {batch.work: batch for batch in batches}
        return list(self._unsent)

    def _destination(self, work: Work) -> Destination | Withheld:
        is_excluded = self.policy.for_session(work.session).excludes(work.project)
        return Withheld() if is_excluded else self.policy.destination(work.session)

    def _read_by_rules(self, work: Work, until: float) -> None:
        whole, policy = self._queue.batch(work, RULES, -math.inf, until), self.policy.for_session(work.session)
        for at in range(0, len(whole.starts), LINES_AT_ONCE):
            if policy.may_send(whole.project.id):
                batch = replace(whole, starts=whole.starts[at : at + LINES_AT_ONCE])
                self.commit(partial(self._apply_rules, batch))

    def _apply_rules(self, batch: Batch) -> None:
        session, projects, entries = batch.session, batch.project.ids, list(batch.read().values())
        found = [
            *rules.extract(session, entries),
            *rules.accepted(session, [*self._queue.before(batch)[-1:], *entries]),
            *rules.repeated(
                session, entries, self._repeats(projects), partial(self.storage.memories.in_view, projects)
            ),
        ]
        self._results.store([batch], RULES, found, [self._results.summary(batch, entries)] if entries else [])

    def _read_by_llm(self, work: Work) -> bool:
        """Send the session to its LLM. Return whether that has read it or will later. If not, the rules read it."""
        self._has_policy_changed = self.policy.watch()
        destination = self._destination(work)
        if isinstance(destination, Withheld):
            self.report.withheld[work.session] = destination.reason
            return False
        try:
            backend = self.backend_for(destination, self._has_policy_changed)
            if destination not in self._is_usable:
                self._is_usable[destination] = False  # It stays so if the check fails.
                self._is_usable[destination] = backend.is_usable()
            if self._is_usable[destination] and destination not in self._stopped:
                self._send(work, backend, destination)
        except Cancelled:
            del self._is_usable[destination]
            return self._read_by_llm(work)
        except Failure as failure:
            self._stopped.add(destination)
            self.report.failure = failure.in_full()
            if not self.is_dry_run:
                spend.record_failure(self._database, destination.name, str(failure), failure.needs_user)
        if not self._is_usable[destination] and destination not in self._stopped:
            self.report.withheld[work.session] = (
                f"held with {destination.config_folder or 'the default config folder'}, where no login was found"
            )
        return self._is_usable[destination]

    def _send(self, work: Work, backend: Backend, destination: Destination) -> None:
        self.report.backend = backend.name
        last = spend.back_offs(self._database).get(destination.name)
        if last and last.until > time.time() and not self.policy.is_asked_for:
            self._stopped.add(destination)
            return
        cap = spend.cap_for_distilling(destination.settings, self._worth[work])
        full = min(backend.batch_characters, _room_within(cap.characters))
        size = BatchSize(full, self._unsent[work].failures if work in self._unsent else 0)
        while (rest := self._unsent.get(work)) and cap not in self._reached_caps:
            calls_left = cap.calls - self._spent_before.calls - self.report.calls
            characters_left = cap.characters - self._spent_before.characters - self.report.characters
            room, revision = min(size.room, _room_within(characters_left)), ledger.revision(self.home.forgotten)
            parts = [self._first_part(rest, room, size.longest_message)]
            request = None
            if not parts[0].is_trivial:
                parts += self._fill(parts[0], room, destination) if parts[0].batch == rest else []
                request = self._requests.compose(parts, room, destination)
            if request and (calls_left <= 0 or request.size > characters_left):
                self.report.is_capped = True
                self._reached_caps.add(cap)
                return
            if self._has_policy_changed() or ledger.revision(self.home.forgotten) != revision:
                raise Cancelled
            if request:
                try:
                    self._call(backend, destination, parts, request, revision)
                except Failure as failure:
                    if len(parts) > 1 and failure.blames_text:
                        # Each is now sent alone, to find the one that is to blame.
                        for other in (part.batch.work for part in parts):
                            self._unsent[other] = replace(self._unsent[other], failures=1)
                    elif not size.shrink(failure, [len(str(each["text"])) for each in parts[0].excerpt.messages]):
                        raise
                    continue
                size.grow()
            elif not self.is_dry_run:
                distill_queue.mark_read(self._database, work.session, parts[0].batch.starts, LLM)
            self._take_off(parts)

    def _first_part(self, rest: Batch, room: int, longest_message: int) -> Part:
        """Return the first lines that fit in `room`. A message that fills it alone is cut only to `longest_message`."""
        part = self._requests.part(rest, min(room, longest_message))
        if len(part.entries) == 1 and room < min(len(part.entries[0].text), longest_message):
            return self._requests.part(part.batch, longest_message)
        return part

    def _fill(self, first: Part, room: int, destination: Destination) -> list[Part]:
        """Return other waiting sessions that fit whole into the same call. One that has failed before goes alone."""
        parts: list[Part] = []
        most, project = min(room // _ROOM_FOR_A_SESSION, _MOST_SESSIONS_IN_A_CALL), first.batch.project.id
        room -= first.size
        others = (each for each in self._unsent.values() if each.project.id == project and each != first.batch)
        for batch in islice(others, 2 * most) if not first.batch.failures else ():
            own = self._destination(batch.work)
            is_same_llm = isinstance(own, Destination) and (own, own.settings) == (destination, destination.settings)
            is_same_llm = is_same_llm and batch.session not in {each.batch.session for each in (first, *parts)}
            if is_same_llm and not batch.failures and len(parts) + 1 < most and room > 0:
                part = self._requests.part(batch, room + _ROOM_FOR_A_SESSION)
                if part.batch == batch and part.size <= room and not part.is_trivial:
                    parts.append(part)
                    room -= part.size
        return parts

    def _take_off(self, parts: Sequence[Part]) -> None:
        for batch in (part.batch for part in parts):
            rest = self._unsent[batch.work]
            self._unsent[batch.work] = replace(rest, starts=rest.starts[len(batch.starts) :])
            if rest.starts == batch.starts:
                del self._unsent[batch.work]

    def _call(
        self, backend: Backend, destination: Destination, parts: Sequence[Part], request: Prompt, revision: int
    ) -> None:
        batches = [part.batch for part in parts]
        self.report.calls += 1
        self.report.characters += request.size
        if self.is_dry_run:
            self.report.sessions.update(batch.session for batch in batches)
            return
        call = llm_calls.add(self._database, backend.name, request.size)
        try:
            reply = answer.Answer.parse(backend.ask(prompt.INSTRUCTIONS, request.text, answer.SCHEMA))
        except Failure as failure:
            for batch in batches if failure.blames_text else ():
                distill_queue.mark_failed(self._database, batch.session, batch.starts)
            raise
        spend.record_answer(self._database, call, destination.name)

        def write() -> None:
            # If something was forgotten meanwhile, the answer may hold it. The text stays queued.
            if ledger.revision(self.home.forgotten) != revision or self._has_policy_changed():
                return
            said = {batch.session: list(batch.read().values()) for batch in batches}
            summed_up = [
                self._results.summary(batch, said[batch.session], written.parts if written else None)
                for number, batch in enumerate(batches)
                if said[batch.session]
                for written in [reply.summary_of(number)]
            ]
            self._results.store(batches, LLM, reply.findings(said, request), summed_up)

        self.commit(write)


def _room_within(characters: int) -> int:
    """Return the room for messages in a call of this size. Known memories and context add at most half as much."""
    return max((characters - len(prompt.INSTRUCTIONS)) // 2, SMALLEST)
