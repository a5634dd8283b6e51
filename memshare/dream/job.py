"""Run one dream, from the snapshot to the commit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memshare.dream import deep, light, narrator, promotion, reflection, rem, safeguards, schedule
from memshare.dream.material import Material
from memshare.dream.narrator import Narration
from memshare.dream.safeguards import WARNING, Verdict
from memshare.dream.snapshot import SUPERSEDED, Snapshot
from memshare.errors import Cancelled, MemshareError
from memshare.home import Home
from memshare.llm import spend
from memshare.llm.ask import Asker
from memshare.privacy import ledger
from memshare.privacy.clean import clean
from memshare.privacy.policy import Policy
from memshare.store import dreams, matches
from memshare.store.dreams import Note
from memshare.store.memories import Memories


@dataclass
class Job:
    home: Home
    memories: Memories
    policy: Policy
    commit: Callable[[Callable[[], Any]], Any]  # Runs a write where no other can run at the same time.
    yield_to_prompts: Callable[[], None]
    persona: Path | None = None
    is_dry_run: bool = False

    def dream(self, phases: Sequence[str] = schedule.PHASES, accepted: Sequence[Note] = ()) -> Verdict:
        snapshot = self._begin(phases)
        if "light" in phases:
            light.run(snapshot)
        if "rem" in phases:
            rem.run(snapshot)
        narration = Narration()
        if snapshot.has_news and {"rem", "deep"} & set(phases):
            narration = self._narrate(snapshot)
            snapshot.notes += narration.diary
            if "rem" in phases:
                snapshot.notes += narration.reflection or reflection.plain(snapshot)
            if narration.warning:
                snapshot.notes.append(Note(WARNING, f"{narration.warning} This entry is the plain account."))
        if "deep" in phases:
            earlier = [(note.about[0], note.about[1]) for note in accepted if note.kind == SUPERSEDED]
            deep.run(snapshot, [*narration.contradictions, *earlier])
        return self._end(snapshot, " ".join(phases), accepted)

    def promote(self) -> tuple[list[promotion.Candidate], Verdict]:
        snapshot = self._begin(())
        candidates = promotion.candidates(snapshot)
        promotion.promote(snapshot)
        return candidates, self._end(snapshot, "promote") if snapshot.changes else Verdict(dreams.QUIET, [])

    def _begin(self, phases: Sequence[str]) -> Snapshot:
        self._forgets, self._has_policy_changed = ledger.revision(self.home.forgotten), self.policy.watch()
        since = min((schedule.last_run(self.memories.database, phase) for phase in phases), default=0)
        return Snapshot(self.memories, self.policy, since, self.yield_to_prompts)

    def _is_cancelled(self) -> bool:
        """Return whether something was forgotten or excluded since the snapshot, which may still hold it."""
        return ledger.revision(self.home.forgotten) != self._forgets or self._has_policy_changed()

    def _end(self, snapshot: Snapshot, phases: str, accepted: Sequence[Note] = ()) -> Verdict:
        def write() -> Verdict:
            if self._is_cancelled():
                raise Cancelled(
                    "Something was forgotten during the dream, or the privacy settings changed. "
                    "So it changed nothing. Run it again."
                )
            matches.age_out(snapshot.database)
            return safeguards.commit(snapshot, self.home, phases, accepted)

        verdict: Verdict = safeguards.judge(snapshot, accepted) if self.is_dry_run else self.commit(write)
        return verdict

    def _narrate(self, snapshot: Snapshot) -> Narration:
        if self.is_dry_run or not (material := Material.of(snapshot)):
            return Narration()
        asker = Asker(snapshot.database, material.destination, spend.DREAMING)
        if asker.is_backing_off() and not self.policy.is_asked_for:
            return Narration(warning=spend.back_offs(snapshot.database)[material.destination.name].cause)
        try:
            if not asker.is_usable() or self._is_cancelled():
                return Narration()
            persona = self._read_persona() if material.is_usual else ""
            return narrator.narrate(snapshot, material, asker, persona, self._is_cancelled)
        except MemshareError as error:
            return Narration(warning=str(error))

    def _read_persona(self) -> str:
        if not self.persona:
            return ""
        try:
            with self.persona.open(encoding="utf-8-sig") as file:
                # Cleaned before it is cut, since the masking rules might not recognise part of a secret.
                return clean(file.read(50 * narrator.LONGEST_PERSONA))[: narrator.LONGEST_PERSONA]
        except (OSError, UnicodeDecodeError) as error:
            cause = getattr(error, "strerror", "it is not UTF-8")
            raise MemshareError(f"The persona in {self.persona} cannot be read: {cause}.") from None
