"""Store what the rules or a language model found, and report it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from memshare.display import shortened
from memshare.distill import queue
from memshare.distill.queue import LLM, Line
from memshare.index.turns import Visit
from memshare.memories.findings import Dropped, Finding
from memshare.memories.reconcile import Reconciler
from memshare.privacy import ledger
from memshare.projects import projects
from memshare.storage import Storage
from memshare.store import summaries
from memshare.store.memories import BY_LLM, BY_RULES
from memshare.store.summaries import Summary
from memshare.work import stints

_LONGEST_PART = 420


@dataclass
class Report:
    backend: str = BY_RULES
    sessions: set[str] = field(default_factory=set)
    calls: list[int] = field(default_factory=list)  # The characters of each.
    outcomes: Counter[str] = field(default_factory=Counter)
    added: list[str] = field(default_factory=list)
    dropped: list[Dropped] = field(default_factory=list)
    is_capped: bool = False
    failure: str | None = None
    withheld: dict[str, str] = field(default_factory=dict)  # The sessions that no model may read, with the reason.


@dataclass
class Results:
    storage: Storage
    report: Report
    is_dry_run: bool

    def store(
        self, lines: Sequence[Line], reader: int, found: Iterable[Finding | Dropped], state: Mapping[str, Any] | None
    ) -> None:
        """Store the results and mark the lines as read in one transaction, so a crash loses and doubles nothing.

        `state` is what a model wrote of the branch after these lines.
        """
        database = self.storage.database
        project = projects.named(database, lines[0].work.project)
        kept = sorted(self._screen(found, projects.names(database, project.id)), key=lambda finding: finding.time)
        self.report.sessions.update(line.work.session for line in lines)
        if self.is_dry_run:
            self.report.added += [finding.text for finding in kept]
            return

        with database.transaction():
            reconciler = Reconciler(self.storage.memories, project.ids, BY_LLM if reader == LLM else BY_RULES)
            outcomes = [(finding, reconciler.take(finding)) for finding in kept]
            for summary in self._summaries(lines, state):
                summaries.save(database, summary)
            queue.mark_read(database, lines, reader)

        for finding, outcome in outcomes:
            self.report.outcomes.update({outcome.action: 1, "superseded": len(outcome.superseded)})
            if outcome.action == "added":
                self.report.added.append(outcome.memory.text)
            elif outcome.action == "ignored":
                self.report.dropped.append(Dropped(finding.text, "it only repeats a known memory"))

    def _summaries(self, lines: Sequence[Line], state: Mapping[str, Any] | None) -> list[Summary]:
        """Sum up each session. The last one that did work gets the state, since a mere question is never briefed."""
        found = list(filter(None, map(self._excerpts, queue.by_work(lines).values())))
        if found and state and any(state.values()):
            place = max(range(len(found)), key=lambda place: (not found[place].is_aside, place))
            found[place] = found[place]._replace(origin=BY_LLM, **state)
        return found

    def _excerpts(self, lines: Sequence[Line]) -> Summary | None:
        """Sum up one session as far as these lines, in its own words. Other machines get only this of it."""
        turns, work, said = self.storage.catalog.turns, lines[0].work, queue.entries(lines)
        turn = turns.at_offset(work.session, lines[-1].start) if said else None
        if not turn or not (stint := stints.of_visit(turns, Visit(*work, turn.branch, 0, 0, last=turn.number))):
            return None
        return Summary(
            *work,
            time=max(entry.time for entry in said),
            origin=BY_RULES,
            done=stint.conclusion,
            open=shortened("; ".join(stint.open), _LONGEST_PART),
            next=stint.next,
            goal=stint.goal,
            branch=stint.branch,
            pull_request=stint.pull_request,
            is_aside=stint.kind != "work",
        )

    def _screen(self, found: Iterable[Finding | Dropped], names: Sequence[str]) -> list[Finding]:
        """Return the findings that may be stored, and report the others. What was forgotten is not repeated there."""
        forgotten, kept = ledger.read(self.storage.home.forgotten).forgotten, []
        for each in found:
            if forgotten.refuses(each.text, names, each.time if isinstance(each, Finding) else 0):
                self.report.dropped.append(Dropped("", "it was forgotten"))
            elif isinstance(each, Dropped):
                self.report.dropped.append(each)
            else:
                kept.append(each)
        return kept
