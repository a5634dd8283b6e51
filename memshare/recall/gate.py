"""Decide whether the past has anything to say about a prompt. benchmarks/fit.py fits the weights."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from memshare.recall.candidates import Pool
from memshare.recall.rank import Ranked

WEIGHTS = {
    "meaning": 2.6,  # How near the nearest passage is.
    "shared": 0.8,  # The weight of the prompt's words that the best exchange has too.
    "unknown": -3.5,  # The share of the prompt's words that the project has never used.
    "size": -0.45,  # Among more passages, a near one is more often luck.
    "brevity": -8.0,  # A prompt of a word or two leans on the conversation so far.
    "bias": 1.0,
}
# For when the model is loading or missing, or the best passage has no vector yet.
KEYWORD_WEIGHTS = {"shared": 2.0, "unknown": -3.5, "size": -0.3, "brevity": -2.0, "coverage": 3.0, "bias": -2.0}

_SHORTEST_EVIDENCE = 20


@dataclass(frozen=True)
class Verdict:
    signals: dict[str, float]
    score: float

    @property
    def is_open(self) -> bool:
        return self.score > 0


def judge(pool: Pool, ranking: Sequence[Ranked]) -> Verdict:
    # "Looks good" is near to much, and shows nothing.
    evidence = [r for r in ranking if len(r.candidate.passage.text.encode()) >= _SHORTEST_EVIDENCE]
    if not evidence:
        return Verdict({}, -math.inf)
    best = max(evidence, key=lambda ranked: ranked.match).candidate
    exchange = [
        candidate
        for candidate in pool.candidates
        if (candidate.passage.session, candidate.passage.exchange) == (best.passage.session, best.passage.exchange)
    ]
    total = sum(pool.weights.values()) + 1
    unknown = sum(weight for term, weight in pool.weights.items() if not pool.counts[term])
    shared = sum(pool.weights[term] for term in frozenset().union(*(candidate.shared_terms for candidate in exchange)))
    size = math.log1p(pool.project_size)
    signals = {
        "shared": math.sqrt(shared),
        # A new word is no surprise in a small project.
        "unknown": unknown / total * size,
        "size": size,
        "brevity": 1 / (1 + len(pool.query.terms)),
        "coverage": sum(pool.weights[term] for term in best.shared_terms) / total,
        "bias": 1.0,
    }
    weights = KEYWORD_WEIGHTS
    if best.margin is not None:
        weights = WEIGHTS
        signals["meaning"] = max(r.candidate.margin for r in evidence if r.candidate.margin is not None)
    return Verdict({name: signals[name] for name in weights}, sum(weights[name] * signals[name] for name in weights))
