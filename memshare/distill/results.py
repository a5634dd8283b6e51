"""Store what the rules or an LLM found, and report it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from memshare.capture.entry import Entry
from memshare.display import shortened
from memshare.distill.queue import LLM, Batch
from memshare.memories.findings import Dropped, Finding
from memshare.memories.reconcile import Reconciler
from memshare.privacy import ledger
from memshare.projects import projects
from memshare.recall import echoes
from memshare.storage import Storage
from memshare.store import distill_queue, summaries
from memshare.store.memories import BY_LLM, BY_RULES
from memshare.store.summaries import Summary
from memshare.work import stints, turns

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
        self, batches: Sequence[Batch], reader: int, found: Iterable[Finding | Dropped], summed_up: Iterable[Summary]
    ) -> None:
        """Store the results and mark the lines as read in one transaction, so a crash loses and doubles nothing.

        The batches are of one project.
        """
        database, project = self.storage.database, batches[0].project
        kept = self._screen(found, projects.names(database, project.id))
        self.report.sessions.update(batch.session for batch in batches)
        if self.is_dry_run:
            self.report.added += [finding.text for finding in kept]
            return
        with database.transaction():
            actor = BY_LLM if reader == LLM else BY_RULES
            reconciler = Reconciler(self.storage.memories, project.ids, actor) if kept else None
            outcomes = [(each, reconciler.take(each)) for each in sorted(kept, key=lambda f: f.time) if reconciler]
            for summary in summed_up:
                summaries.save(database, summary)
            for batch in batches:
                distill_queue.mark_read(database, batch.session, batch.starts, reader)
        for finding, outcome in outcomes:
            self.report.outcomes.update({outcome.action: 1, "superseded": len(outcome.superseded)})
            if outcome.action == "added":
                self.report.added.append(outcome.memory.text)
            elif outcome.action == "ignored":
                self.report.dropped.append(Dropped(finding.text, "it only repeats a known memory"))

    def summary(self, batch: Batch, entries: Sequence[Entry], written: Mapping[str, str] | None = None) -> Summary:
        """Sum up a session as far as these entries, in an LLM's words if it has `written` any, or else in excerpts."""
        end = max(entry.time for entry in entries)
        steps = [
            step
            for step in self.storage.catalog.steps.of_session(batch.session, [batch.work.project])
            if step.time <= end
        ]
        summary = Summary(*batch.work, end, BY_RULES if written is None else BY_LLM, "", "", "")
        if steps:
            found = stints.of_session(turns.split(steps))
            last = next((stint for stint in reversed(found) if stint.is_work), found[-1])
            summary = summary._replace(
                branch=last.branch, pull_request=last.pull_request or 0, is_aside=not last.is_work
            )
            if written is None and last.is_informative:
                still_open = shortened("; ".join(last.open), _LONGEST_PART)
                summary = summary._replace(goal=last.goal, done=last.conclusion, open=still_open)
        return summary._replace(**(written or {}))  # type: ignore[arg-type]

    def _screen(self, found: Iterable[Finding | Dropped], names: Sequence[str]) -> list[Finding]:
        """Return the findings that may be stored, and report the others. What was forgotten is not repeated there."""
        storage, kept = self.storage, []
        forgotten = ledger.read(storage.home.forgotten).forgotten
        is_echo = partial(echoes.repeats_chat, storage.database, storage.catalog)
        for each in found:
            if forgotten.refuses(each.text, names, each.time if isinstance(each, Finding) else 0):
                self.report.dropped.append(Dropped("", "it was forgotten"))
            elif isinstance(each, Dropped):
                self.report.dropped.append(each)
            elif each.source and not each.is_from_user and is_echo(each.source.session, each.text):
                self.report.dropped.append(Dropped(each.text, "it repeats what another agent's memory said"))
            else:
                kept.append(each)
        return kept
