"""Order the candidates. benchmarks/fit.py fits the weights, and shows what each signal adds."""

import math
import statistics
from collections import defaultdict
from dataclasses import dataclass

from memshare.recall.candidates import Candidate, Pool

WEIGHTS = {
    "meaning": 1.0,  # How near its vector is.
    "words": 2.5,  # Its BM25, as a share of the best.
    "session": 2.0,  # The best match in its session: the right conversation is easier to find than the right line.
    "neighbours": 0.5,  # The best match within two passages of it.
    "length": 1.4,  # A few words seldom state a fact.
    "place": -0.5,  # Messages lead with their conclusion.
    "question": -0.7,  # A question matches a question well, and answers nothing.
}


@dataclass(slots=True)
class Ranked:
    candidate: Candidate
    match: float  # By its own meaning and words alone.
    signals: dict[str, float]
    score: float


def rank(pool: Pool) -> list[Ranked]:
    if not pool.candidates:
        return []
    margins = [candidate.margin for candidate in pool.candidates if candidate.margin is not None]
    typical_margin = statistics.median(margins or [0.0])
    best_bm25 = max(candidate.bm25 for candidate in pool.candidates) or 1.0
    own = [
        (typical_margin if candidate.margin is None else candidate.margin, candidate.bm25 / best_bm25)
        for candidate in pool.candidates
    ]
    matches = [meaning + words for meaning, words in own]

    typical_match = statistics.median(matches)
    by_session: dict[str, dict[int, float]] = defaultdict(dict)
    for candidate, match in zip(pool.candidates, matches, strict=True):
        by_session[candidate.passage.session][candidate.passage.position] = max(0.0, match - typical_match)
    best_in_session = {session: max(found.values()) for session, found in by_session.items()}

    ranking = []
    for candidate, (meaning, words), match in zip(pool.candidates, own, matches, strict=True):
        passage = candidate.passage
        around = by_session[passage.session]
        signals = {
            "meaning": meaning,
            "words": words,
            "session": best_in_session[passage.session],
            "neighbours": max([around.get(passage.position + step, 0.0) for step in (-2, -1, 1, 2)]),
            "length": math.log(len(passage.text.encode())),
            "place": math.log1p(passage.place),
            "question": float(passage.text.endswith(("?", "？"))),
        }
        score = sum([WEIGHTS[name] * value for name, value in signals.items()])
        ranking.append(Ranked(candidate, match, signals, score))
    return sorted(ranking, key=lambda ranked: (-ranked.score, -ranked.candidate.passage.time))
