"""Store what the rules or an LLM found, and report it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from memshare.display import shortened
from memshare.distill.queue import LLM
from memshare.distill.request import Part
from memshare.index.turns import Visit
from memshare.memories.findings import Dropped, Finding
from memshare.memories.reconcile import Reconciler
from memshare.privacy import ledger
from memshare.projects import projects
from memshare.projects.projects import Project
from memshare.storage import Storage
from memshare.store import distill_queue, summaries
from memshare.store.memories import BY_LLM, BY_RULES
from memshare.store.summaries import Summary
from memshare.work import stints

_LONGEST_PART = 420


@dataclass
class Report:
    backend: str = BY_RULES
    sessions: set[str] = field(default_factory=set)
    calls: int = 0
    characters: int = 0
    outcomes: Counter[str] = field(default_factory=Counter)
    added: list[str] = field(default_factory=list)
    dropped: list[Dropped] = field(default_factory=list)
    is_capped: bool = False
    failure: str | None = None
    withheld: dict[str, str] = field(default_factory=dict)  # The sessions that no LLM may read, with the reason.


@dataclass
class Results:
    storage: Storage
    report: Report
    is_dry_run: bool

    def store(
        self,
        project: Project,
        parts: Sequence[Part],
        reader: int,
        found: Iterable[Finding | Dropped],
        state: Mapping[str, str] | None = None,
    ) -> None:
        """Store the results and mark the lines as read in one transaction, so a crash loses and doubles nothing.

        `state` is what an LLM wrote of the branch after the last part.
        """
        database = self.storage.database
        kept = sorted(self._screen(found, projects.names(database, project.id)), key=lambda finding: finding.time)
        self.report.sessions.update(part.work.session for part in parts)
        if self.is_dry_run:
            self.report.added += [finding.text for finding in kept]
            return

        with database.transaction():
            actor = BY_LLM if reader == LLM else BY_RULES
            reconciler = Reconciler(self.storage.memories, project.ids, actor) if kept else None
            outcomes = [(finding, reconciler.take(finding)) for finding in kept if reconciler]
            for part in parts:
                if summary := self._summary(part, state if part is parts[-1] else None):
                    summaries.save(database, summary)
                distill_queue.mark_read(database, part.work.session, part.starts, reader)

        for finding, outcome in outcomes:
            self.report.outcomes.update({outcome.action: 1, "superseded": len(outcome.superseded)})
            if outcome.action == "added":
                self.report.added.append(outcome.memory.text)
            elif outcome.action == "ignored":
                self.report.dropped.append(Dropped(finding.text, "it only repeats a known memory"))

    def _summary(self, part: Part, state: Mapping[str, str] | None) -> Summary | None:
        """Sum up a session as far as this part, in an LLM's words or else in excerpts. Sync carries this."""
        turns = self.storage.catalog.turns
        turn = turns.at_offset(part.work.session, part.starts[-1]) if part.entries else None
        if not turn or not (stint := stints.of_visit(turns, Visit(*part.work, turn.branch, 0, 0, last=turn.number))):
            return None
        still_open = shortened("; ".join(stint.open), _LONGEST_PART)
        texts = state or {"goal": stint.goal, "done": stint.conclusion, "open": still_open, "next": stint.next}
        return Summary(
            *part.work,
            time=max(entry.time for entry in part.entries),
            origin=BY_LLM if state else BY_RULES,
            done=texts["done"],
            open=texts["open"],
            next=texts["next"],
            goal=texts["goal"],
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
