"""Fit the weights of the ranking and the gate, and check them on a corpus that was left out.

The weights that say whether a prompt is in need of the past were chosen along the curve in `real_prompts`.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

from benchmarks import real_prompts, real_sessions, trials
from benchmarks.recorded_model import RecordedModel
from benchmarks.trials import Trial
from memshare.hosts.registry import DEFAULT
from memshare.index.catalog import MEMORY, PASSAGE
from memshare.recall import gate, query, rank, search
from memshare.recall.candidates import Pool
from memshare.settings import Settings

# A wrong line costs on every later turn, so the gate opens a little later than the fit alone would have it.
_CAUTION = 0.6
# There are four times as many written questions as real needs.
_WRITTEN_WEIGHT = 0.5

Weights = dict[str, float]


class Need(NamedTuple):
    corpus: str
    pool: Pool
    is_met_by: Callable[[str], bool]
    weight: float


def run() -> None:
    written = trials.gather(Settings.model)
    needs = [*_real_needs(), *_written_needs(written)]
    print("ranking", _fit_ranking(needs))
    print("gate", _fit_gate(written, gate.WEIGHTS))
    print("keyword gate", _fit_gate(written, gate.KEYWORD_WEIGHTS))
    print("Needs with a right line among the first five, and right decisions of the gate:")
    for corpus in real_sessions.CORPORA:
        own = [need for need in needs if need.corpus == corpus], [each for each in written if each.corpus == corpus]
        shipped = _score(*own)
        ranking = _fit_ranking([need for need in needs if need.corpus != corpus])
        gating = _fit_gate([each for each in written if each.corpus != corpus], gate.WEIGHTS)
        with patch.dict(rank.WEIGHTS, ranking), patch.dict(gate.WEIGHTS, gating):
            print(f"  {corpus}: {shipped} as shipped, and {_score(*own)} when fitted without it")


def _real_needs() -> Iterator[Need]:
    replay = real_sessions.replay()
    with RecordedModel() as llm:
        for corpus in real_sessions.CORPORA:
            for _, situation, turn, _ in real_prompts.walk(corpus, llm):
                label = real_sessions.labels(corpus).get(turn.id, {})
                for asked in query.queries(DEFAULT.searched_text(turn.prompt))[: label.get("label") == "need"]:
                    pool = search.for_prompt(situation, asked, [PASSAGE, MEMORY])
                    yield Need(corpus, pool, lambda text, label=label: replay.meets(label, replay.plain(text)), 1)


def _written_needs(written: Sequence[Trial]) -> Iterator[Need]:
    for trial in written:
        if trial.case.needles and trial.store == "whole":
            yield Need(trial.corpus, trial.pool, trial.case.is_answered_by, _WRITTEN_WEIGHT)


def _fit_ranking(needs: Sequence[Need]) -> Weights:
    """Softmax regression: make some line with the answer likely to come first."""
    lists, names = [], list(rank.WEIGHTS)
    for need in needs:
        ranking = _ranking(need)
        if (is_answer := np.array([need.is_met_by(ranked.row.text) for ranked in ranking])).any():
            signals = np.array([[ranked.signals.get(name, 0) for name in names] for ranked in ranking])
            lists.append((signals, is_answer, need.weight))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        total, gradient = weights @ weights, 2 * weights
        for signals, is_answer, weight in lists:
            scores = signals @ weights
            odds = np.exp(scores - scores.max())
            total -= weight * np.log(odds[is_answer].sum() / odds.sum())
            gradient += weight * (odds / odds.sum() - odds * is_answer / odds[is_answer].sum()) @ signals
        return total, gradient

    fitted = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x
    return dict(zip(names, fitted.round(1).tolist(), strict=True))


def _fit_gate(written: Sequence[Trial], weights: Weights) -> Weights:
    """Logistic regression. Small stores and unlabelled prompts count for less."""
    names = [name for name in weights if name != "bias"]
    signals, wanted, importance = [], [], []
    for trial in written:
        pool = trial.pool if "meaning" in weights else trial.keyword_pool
        if found := gate.judge(pool, rank.rank(pool)).signals:
            signals.append([found[name] for name in names])
            wanted.append(bool(trial.case.needles))
            importance.append((1 if trial.store == "whole" else 0.4) * (0.4 if trial.case.source == "crossed" else 1))
    model = LogisticRegression(C=10, max_iter=1000).fit(signals, wanted, importance)
    fitted = dict(zip(names, model.coef_[0].round(2).tolist(), strict=True))
    return {**fitted, "bias": round(float(model.intercept_[0]) - _CAUTION, 2)}


def _score(needs: Sequence[Need], written: Sequence[Trial]) -> str:
    found = sum(any(need.is_met_by(ranked.row.text) for ranked in _ranking(need)[:5]) for need in needs)
    right = sum(gate.judge(each.pool, rank.rank(each.pool)).is_open == bool(each.case.needles) for each in written)
    return f"{found}/{len(needs)} and {right}/{len(written)}"


def _ranking(need: Need) -> list[rank.Ranked]:
    return [ranked for ranked in rank.rank(need.pool) if not ranked.row.role]
