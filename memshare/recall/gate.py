"""Decide whether to recall anything for a prompt."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from memshare.recall.candidates import Candidate, Pool
from memshare.recall.rank import Ranked

# Whether the past is on the prompt's subject.
WEIGHTS = {
    "meaning": 2.3,  # How near the nearest passage is.
    "words": 2.93,  # The best passage's BM25.
    "unknown": -1.0,  # How much of the prompt's wording the project has never used.
    "size": -0.49,  # Among more passages, a near one is more often luck.
    "wordiness": -0.79,  # The same goes for a prompt with more words.
    "bias": 1.15,
}
# For when the model is loading or missing, or the best passage has no vector yet.
KEYWORD_WEIGHTS = {"words": 6.26, "unknown": -0.9, "size": -0.2, "bias": -1.97}
# Whether it is needed. Most prompts are on the subject of the past, and the agent has all that it needs for them.
NEED_WEIGHTS = {
    "opening": 0.5,  # The session has nothing in its context yet.
    "own file": 2.5,  # And the prompt names a file that is here, so it is about this project, in whatever words.
    "follow-up": -9.0,  # The session is under way.
    "covered": -2.0,  # How much nearer the session's own turns are than the past is.
    "long": -1.0,  # A long prompt brings its own context.
}
PAST_WEIGHT = 2.0  # The prompt says that there is something to find.

_FULL_SENTENCE_BYTES = 80
_TYPED_CHARACTERS = 500


@dataclass(frozen=True)
class Occasion:
    """What kind of prompt it is, and when it comes."""

    asks_about_past: bool
    length: int
    is_chat: bool = False
    names_own_file: bool = False

    @property
    def is_question(self) -> bool:
        """Whether it counts as a question. Each prompt of a chat does: it changes subject, and keeps no block."""
        return self.asks_about_past or self.is_chat


@dataclass(frozen=True)
class Verdict:
    signals: dict[str, float]
    shares: dict[str, float]  # What each signal gives to the score.

    @property
    def score(self) -> float:
        return sum(self.shares.values()) if self.shares else -math.inf

    @property
    def is_open(self) -> bool:
        return self.score > 0


def judge(pool: Pool, ranking: Sequence[Ranked], occasion: Occasion | None = None) -> Verdict:
    if not ranking:
        return Verdict({}, {})
    best = max(ranking, key=lambda ranked: ranked.match - _shortfall(ranked.candidate)).candidate
    total = 1 + sum(pool.weights.values())
    size = math.log1p(pool.size)
    signals = {
        "words": best.bm25 / math.sqrt(total),
        # Times the size, because a new word is no surprise in a small project.
        "unknown": size * sum(weight for term, weight in pool.weights.items() if not pool.counts[term]) / total,
        "size": size,
        "wordiness": math.log(total),
        "bias": 1.0,
    }
    weights = KEYWORD_WEIGHTS
    if best.margin is not None:
        weights = WEIGHTS
        signals["meaning"] = _nearest(pool.candidates)
    if occasion and occasion.asks_about_past:
        weights = weights | {"past": PAST_WEIGHT}
        signals["past"] = 1.0
    elif occasion and not occasion.is_chat:
        weights = weights | NEED_WEIGHTS
        signals |= _need_signals(pool, occasion)
    return Verdict({name: signals[name] for name in weights}, {name: weights[name] * signals[name] for name in weights})


def _need_signals(pool: Pool, occasion: Occasion) -> dict[str, float]:
    lead = _nearest(pool.own) - _nearest(pool.candidates)
    return {
        "opening": float(not pool.is_follow_up),
        "own file": float(occasion.names_own_file and not pool.is_follow_up),
        "follow-up": float(pool.is_follow_up),
        "covered": max(-1, min(1, lead)) if math.isfinite(lead) else 0,
        "long": min(2, math.log(max(1, occasion.length / _TYPED_CHARACTERS))),
    }


def _nearest(candidates: Sequence[Candidate]) -> float:
    return max((each.margin - _shortfall(each) for each in candidates if each.margin is not None), default=-math.inf)


def _shortfall(candidate: Candidate) -> float:
    """Return the penalty for a short passage: "Checking the tests" is near to many prompts and shows little."""
    size = len(candidate.row.text.encode())
    return 0.5 * math.log(_FULL_SENTENCE_BYTES / size) if size < _FULL_SENTENCE_BYTES else 0.0
