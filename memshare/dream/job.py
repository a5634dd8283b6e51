"""Run one dream, from the snapshot to the commit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memshare.dream import deep, light, narrator, promotion, reflection, rem, safeguards, schedule
from memshare.dream.narrator import Narration
from memshare.dream.safeguards import WARNING, Verdict
from memshare.dream.snapshot import SUPERSEDED, Snapshot
from memshare.errors import Cancelled, MemshareError
from memshare.home import Home
from memshare.llm import spend
from memshare.llm.ask import Asker
from memshare.privacy.clean import clean
from memshare.privacy.policy import Destination, Policy
from memshare.store import dreams, matches
from memshare.store.database import DREAM_FAILURE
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
        self._is_cancelled = self.commit(self.policy.watch)  # On the writer, so that no forget is half done.
        since = min((schedule.last_run(self.memories.database, phase) for phase in phases), default=0)
        return Snapshot(self.memories, self.policy, since, self.yield_to_prompts)

    def _end(self, snapshot: Snapshot, phases: str, accepted: Sequence[Note] = ()) -> Verdict:
        def write() -> Verdict:
            if self._is_cancelled():  # The snapshot may hold what has been forgotten or excluded since.
                raise Cancelled(
                    "Something was forgotten during the dream, or the privacy settings changed. "
                    "So it changed nothing. Run it again."
                )
            matches.age_out(snapshot.database)
            snapshot.database.put(DREAM_FAILURE, None)
            return safeguards.commit(snapshot, self.home, phases, accepted)

        verdict: Verdict = safeguards.judge(snapshot, accepted) if self.is_dry_run else self.commit(write)
        return verdict

    def _narrate(self, snapshot: Snapshot) -> Narration:
        destination, is_usual = self._destination(snapshot)
        if self.is_dry_run or not destination:
            return Narration()
        asker = Asker(snapshot.database, destination, spend.DREAMING)
        if (back_off := asker.back_off) and not self.policy.is_asked_for:
            return Narration(warning=back_off.cause)
        try:
            if not asker.is_usable():
                return Narration()
            return narrator.narrate(snapshot, asker, self._read_persona() if is_usual else "", self._is_cancelled)
        except MemshareError as error:
            return Narration(warning=str(error))

    def _destination(self, snapshot: Snapshot) -> tuple[Destination | None, bool]:
        """Return the model that the latest sessions used, and whether the settings choose it too."""
        usual, found = self.policy.usual_destination(), (self.policy.destination(s.session) for s in snapshot.summaries)
        recent = [each for each in found if isinstance(each, Destination)]
        if isinstance(usual, Destination):
            # A session's own destination comes first, since it has the proxy that the session used.
            alike = [each for each in recent if each == usual] or [e for e in recent if e.is_login and usual.is_login]
            # If the sessions all had `llm none` in their variables, a dream that nobody asked for makes no call.
            if alike or self.policy.is_asked_for or not (usual.is_login or snapshot.summaries):
                return next(iter(alike), usual), True
        return next(iter(recent), None), False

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
