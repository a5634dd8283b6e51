"""Promote the memories that real prompts keep recalling to the head of the briefing."""

import math
from datetime import date
from statistics import fmean
from typing import NamedTuple

from memshare.dream.snapshot import DAY, LAPSED, PROMOTED, Snapshot
from memshare.store.memories import Memory
from memshare.text import concepts, cues

# The weights and the signals' formulas are those of OpenClaw's Dreaming.
WEIGHTS = {
    "relevance": 0.30,
    "frequency": 0.24,
    "diversity": 0.15,
    "recency": 0.15,
    "consolidation": 0.10,
    "concepts": 0.06,
}
_HALF_LIFE_DAYS = 14
_WINDOW_DAYS = 30
_LAPSE_DAYS = 60


class Candidate(NamedTuple):
    memory: Memory
    signals: dict[str, float]
    score: float
    recalls: int
    queries: int
    misses: list[str]  # The gates that it does not pass.


def candidates(snapshot: Snapshot) -> list[Candidate]:
    """Return the memories that were recalled lately and are not promoted yet, best first."""
    found = [_judge(snapshot, memory) for memory in snapshot.each() if not memory.promoted]
    return sorted(filter(None, found), key=lambda candidate: -candidate.score)


def promote(snapshot: Snapshot) -> None:
    for each in candidates(snapshot):
        if not each.misses:
            why = f"score {each.score:.2f}, from {each.recalls} recalls by {each.queries} different prompts"
            snapshot.change(each.memory, PROMOTED, why, promoted=snapshot.now)


def let_lapse(snapshot: Snapshot) -> None:
    """End the promotion of memories that are no longer recalled, or last year's work would lead every briefing."""
    start = snapshot.now - _LAPSE_DAYS * DAY
    for memory in snapshot.each():
        if 0 < memory.promoted < start and not snapshot.recalls(memory.id, start):
            snapshot.change(memory, LAPSED, f"not recalled for {_LAPSE_DAYS} days; it stays a memory", promoted=0)


def _judge(snapshot: Snapshot, memory: Memory) -> Candidate | None:
    if not (recalls := snapshot.recalls(memory.id, snapshot.now - _WINDOW_DAYS * DAY)):
        return None
    queries = len({recall.query for recall in recalls})
    days = sorted({date.fromtimestamp(recall.time) for recall in recalls})
    spread = 0.55 * min(1, math.log(len(days), 5)) + 0.45 * min(1, (days[-1] - days[0]).days / 7)
    signals = {
        "relevance": fmean(recall.relevance for recall in recalls),
        "frequency": math.log(1 + len(recalls), 11),
        "diversity": queries / 5,
        "recency": 0.5 ** (max(0, snapshot.now - recalls[-1].time) / DAY / _HALF_LIFE_DAYS),
        "consolidation": spread if len(days) > 1 else 0.2,
        "concepts": len(concepts.tags(memory.text, {})) / concepts.MOST,
    }
    signals = {name: min(1.0, value) for name, value in signals.items()}
    score = sum(WEIGHTS[name] * value for name, value in signals.items())
    gates = {
        "score": score >= snapshot.settings.promote_score,
        "recalls": len(recalls) >= snapshot.settings.promote_recalls,
        "queries": queries >= snapshot.settings.promote_queries,
        "statement": _is_statement(memory.text),
        "current": not memory.stale,
    }
    misses = [name for name, is_met in gates.items() if not is_met]
    return Candidate(memory, signals, score, len(recalls), queries, misses)


def _is_statement(text: str) -> bool:
    """Rule out a bare command or half a sentence, which can match many prompts and tells a new session nothing."""
    return bool(cues.PROSE.search(text)) and not cues.UNFINISHED.search(text)
