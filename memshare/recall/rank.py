"""Order the candidates. A score is the log odds that a candidate is the useful line."""

import math
import statistics
from collections import defaultdict
from dataclasses import dataclass

from memshare.index.catalog import COMMIT, Passage
from memshare.recall.candidates import Candidate, Pool

WEIGHTS = {
    # Of a passage or a commit:
    "meaning": 0.8,  # How near its vector is.
    "words": 1.8,  # Its BM25, as a share of the best.
    "session": 1.4,  # The best match in its session: the right conversation is easier to find than the right line.
    "turn": 0.9,  # The best match in its prompt and the replies to that prompt.
    "length": 1.3,  # The assistant's short lines narrate its work, and a short commit gives no reason.
    "place": -0.8,  # Messages lead with their conclusion.
    "mid-turn": -1.0,  # A turn's conclusion is in its last message.
    "question": -0.7,  # A question matches a question well, and answers nothing.
    # Of a memory:
    "memory": 2.6,  # It has a word of the prompt, is near it, or is from this branch.
    "memory meaning": 1.2,
    "memory words": 1.7,  # Its BM25, which its triggers add to.
    "importance": 0.9,
    # Of any:
    "age": -0.25,  # Beside the newest candidate. Work goes on from recent work, but a question can be about any time.
    "topic": 0.5,  # How near it is to the session's last turns.
    "branch": 2.0,  # It is from the work on this branch.
}

_TYPICAL_BYTES = 200
_USUAL_IMPORTANCE = 3
_NEAR = 1.0


@dataclass(slots=True)
class Ranked:
    candidate: Candidate
    match: float  # By its own meaning and words alone.
    signals: dict[str, float]
    score: float

    @property
    def row(self) -> Passage:
        return self.candidate.row

    @property
    def is_unrelated(self) -> bool:
        """Whether it matches in no way at all. In a small project, every row is a candidate."""
        if self.row.is_memory:
            return not self.signals["memory"]
        is_answer = self.row.speaker != "user" and self.row.kind != COMMIT and self.signals["turn"]
        return not self.candidate.bm25 and (self.candidate.margin or 0) <= 0 and not is_answer


def rank(pool: Pool, is_question: bool = False) -> list[Ranked]:
    if not (candidates := pool.candidates):
        return []
    typical_margin = statistics.median([each.margin for each in candidates if each.margin is not None] or [0.0])
    best_bm25 = max(each.bm25 for each in candidates) or 1.0
    meanings = [typical_margin if each.margin is None else each.margin for each in candidates]
    matches = [meaning + each.bm25 / best_bm25 for meaning, each in zip(meanings, candidates, strict=True)]

    # Context counts for as much as it stands above the middle of the pool.
    typical_match = statistics.median(matches)
    in_turn: dict[tuple[str, int], float] = defaultdict(float)
    in_session: dict[str, float] = defaultdict(float)
    for candidate, match in zip(candidates, matches, strict=True):
        row = candidate.row
        if (lead := match - typical_match) > 0:
            in_turn[row.session, row.turn] = max(lead, in_turn[row.session, row.turn])
            in_session[row.session] = max(lead, in_session[row.session])

    ranking, wordiness = [], math.sqrt(1 + sum(pool.weights.values()))
    newest = max(each.row.time for each in candidates)
    for candidate, meaning, match in zip(candidates, meanings, matches, strict=True):
        row = candidate.row
        signals = {"topic": candidate.topic, "branch": float(candidate.is_on_branch)}
        if row.is_memory or not is_question:
            signals["age"] = math.log1p((newest - row.time) / 86400)
        if row.is_memory:
            signals |= {
                "memory": float(bool(candidate.bm25) or meaning > _NEAR or candidate.is_on_branch),
                "memory meaning": meaning,
                "memory words": candidate.bm25 / wordiness,
                "importance": candidate.importance - _USUAL_IMPORTANCE,
            }
        else:
            is_users = row.speaker == "user" and row.kind != COMMIT
            signals |= {
                "meaning": meaning,
                "words": candidate.bm25 / best_bm25,
                "session": in_session[row.session],
                "turn": in_turn[row.session, row.turn],
                "length": 0.0 if is_users else math.log(min(len(row.text.encode()), 500) / _TYPICAL_BYTES),
                "place": math.log1p(row.place),
                "mid-turn": float(not is_users and not row.is_final),
                "question": float(is_question and row.text.endswith(("?", "？"))),
            }
        ranking.append(Ranked(candidate, match, signals, sum([WEIGHTS[name] * signals[name] for name in signals])))
    return sorted(ranking, key=lambda ranked: (-ranked.score, -ranked.row.time))
