"""Fit the weights of ranking and the gate, cross-validate them, and show what each signal adds.

It swaps weights into the product's own modules, so what is scored is the product's ranking, gate and packing.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

from benchmarks import cases
from benchmarks.trials import STORES, Trial
from memshare.recall import gate, pack, rank, render
from memshare.recall.candidates import Pool
from memshare.settings import Settings

# A wrong line costs on every later turn, so the gate opens a little later than the fit alone would have it.
CAUTION = 0.6

Weights = dict[str, float]


def fit_ranking(trials: list[Trial], names: list[str]) -> Weights:
    """Softmax regression: make some passage with the answer likely to come first."""
    lists = []
    for trial in trials:
        if trial.case.needles and trial.store == "whole" and trial.pools:
            ranking = rank.rank(trial.pools[0])
            is_answer = np.array([trial.case.is_answered_by(ranked.candidate.passage.text) for ranked in ranking])
            if is_answer.any():
                lists.append((np.array([[ranked.signals[name] for name in names] for ranked in ranking]), is_answer))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        total, gradient = 2 * weights @ weights, 4 * weights
        for signals, is_answer in lists:
            scores = signals @ weights
            odds = np.exp(scores - scores.max())
            total -= np.log(odds[is_answer].sum() / odds.sum())
            gradient += (odds / odds.sum() - odds * is_answer / odds[is_answer].sum()) @ signals
        return total, gradient

    fitted = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x
    return {**dict.fromkeys(rank.WEIGHTS, 0.0), **dict(zip(names, fitted.round(1).tolist(), strict=True))}


def fit_gate(trials: list[Trial], names: list[str], keywords: bool = False) -> Weights:
    """Logistic regression. Small stores and unlabelled prompts count for less."""
    names = [name for name in names if name != "bias"]
    signals, wanted, importance = [], [], []
    for trial in trials:
        pools = trial.keyword_pools if keywords else trial.pools
        if pools and (found := gate.judge(pools[0], rank.rank(pools[0])).signals):
            signals.append([found[name] for name in names])
            wanted.append(bool(trial.case.needles))
            importance.append((1 if trial.store == "whole" else 0.4) * (0.4 if trial.case.source == "crossed" else 1))
    model = LogisticRegression(C=10, max_iter=1000).fit(signals, wanted, importance)
    fitted = dict(zip(names, model.coef_[0].round(2).tolist(), strict=True))
    unused = dict.fromkeys(gate.KEYWORD_WEIGHTS if keywords else gate.WEIGHTS, 0.0)
    return {**unused, **fitted, "bias": round(float(model.intercept_[0]) - CAUTION, 2)}


def outcomes(pools: list[Pool]) -> list[tuple[float, str]]:
    """For each query, the gate's score, and the block if it opened."""
    rankings = [(pool, rank.rank(pool)) for pool in pools]
    return [
        (
            gate.judge(pool, ranking).score,
            pack.pack(
                pool.query, ranking, Settings.max_chars, lambda _: False, lambda row: render.line(row.id[:7], row)
            ).block,
        )
        for pool, ranking in rankings
    ]


def block(found: list[tuple[float, str]], threshold: float = 0) -> str:
    return next((text for score, text in found if score > threshold), "")


def scores(trials: list[Trial], keywords: bool = False, threshold: float = 0) -> dict[str, float]:
    return cases.score([(t.case, block(outcomes(t.keyword_pools if keywords else t.pools), threshold)) for t in trials])


@contextmanager
def using(ranking: Weights, gating: Weights) -> Iterator[None]:
    with patch.dict(rank.WEIGHTS, ranking), patch.dict(gate.WEIGHTS, gating):
        yield


def report_shipped(trials: list[Trial]) -> None:
    groups = defaultdict(list)
    for trial in trials:
        groups[trial.case.source, trial.store].append(trial)
    for source in dict.fromkeys(trial.case.source for trial in trials):
        for store in STORES:
            print(f"{source:11} {store:9}", scores(groups[source, store]))
        print(f"{source:11} keywords ", scores(groups[source, "whole"], keywords=True))


def report_fit(trials: list[Trial]) -> None:
    print("ranking", fit_ranking(trials, list(rank.WEIGHTS)))
    print("gate", fit_gate(trials, list(gate.WEIGHTS)))
    print("keyword gate", fit_gate(trials, list(gate.KEYWORD_WEIGHTS), keywords=True))
    print("Fitted with one history left out, and scored on that one:")
    for held_out in (("git-sync", "git-sync-2"), ("evaluator", "told", "crossed")):
        training = [trial for trial in trials if trial.case.source not in held_out]
        with using(fit_ranking(training, list(rank.WEIGHTS)), fit_gate(training, list(gate.WEIGHTS))):
            for source in held_out:
                print(f"  {source:11}", scores([t for t in trials if (t.case.source, t.store) == (source, "whole")]))


def report_signals(trials: list[Trial]) -> None:
    labelled = [trial for trial in trials if trial.case.source != "crossed"]
    positives = [trial for trial in labelled if trial.store == "whole" and trial.case.needles]
    print("With the gate held open and one ranking signal left out, how often an answer is first, and in the block:")
    for left_out in (None, *rank.WEIGHTS):
        with using(fit_ranking(trials, [name for name in rank.WEIGHTS if name != left_out]), {}):
            found = sum(trial.case.is_right(block(outcomes(trial.pools), -np.inf)) for trial in positives)
            bests = [
                (trial.case, best) for trial in positives for pool in trial.pools[:1] for best in rank.rank(pool)[:1]
            ]
            first = sum(case.is_answered_by(best.candidate.passage.text) for case, best in bests)
            print(f"  {left_out or '(all in)':11} {first} and {found} of {len(positives)}")
    print("Wrong decisions of the gate over all three store sizes, refitted without one gate signal:")
    for left_out in (None, *(name for name in gate.WEIGHTS if name != "bias")):
        with using({}, fit_gate(trials, [name for name in gate.WEIGHTS if name != left_out])):
            wrong = sum(bool(block(outcomes(trial.pools))) != bool(trial.case.needles) for trial in trials)
            print(f"  {left_out or '(all in)':11} {wrong} of {len(trials)}")


def plot(trials: list[Trial], path: Path) -> None:
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(figsize=(6.4, 4.2), layout="constrained")
    for source in cases.SETS:
        found = [(t.case, outcomes(t.pools)) for t in trials if (t.case.source, t.store) == (source, "whole")]
        points = [
            cases.score([(case, block(each, limit)) for case, each in found]) for limit in [0, *np.arange(-9, 9, 0.25)]
        ]
        [line] = axes.plot(
            [point["silent"] for point in points[1:]], [point["hit"] for point in points[1:]], label=source
        )
        axes.plot(points[0]["silent"], points[0]["hit"], "o", color=line.get_color())
    axes.set(xlabel="silent, when silence is right", ylabel="hit", xlim=(0.5, 1.01), ylim=(0.3, 1))
    axes.set_title("Hit against silent as the gate tightens (dot: as shipped)")
    axes.legend(loc="lower left")
    axes.grid(alpha=0.3)
    figure.savefig(path, dpi=110)
