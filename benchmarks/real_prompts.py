"""Real prompts in their real order, each with only its past stored."""

import hashlib
import os
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

from benchmarks import real_sessions
from benchmarks.cases import shown_text
from benchmarks.real_sessions import CORPORA
from benchmarks.recorded_model import RecordedModel
from memshare.hosts.registry import DEFAULT
from memshare.recall import gate, recall
from memshare.recall.situation import Situation
from memshare.settings import Settings
from tests.support.in_process import InProcess
from tests.support.sandbox import CACHE

_EXECUTABLE = str(Path(sys.executable).with_name("memshare"))
_LOOSENESS = (-3, 0, 1.5, 3, 4.5, 20)  # Added to the gate's score.


def run() -> None:
    """Play each corpus through the installed hooks, with no language model."""
    for corpus in CORPORA:
        print(corpus, real_sessions.replay().score(list(play(corpus, {})), corpus))


def run_with_model(is_always_sure: bool = False) -> None:
    """The same with the recorded model. Quiet and cost are those of the sample of prompts that it answered."""
    replay = real_sessions.replay()
    for corpus in CORPORA:
        with RecordedModel(is_always_sure) as model:
            results = list(play(corpus, model.variables))
        whole = replay.score(results, corpus)
        sample = [result for result in results if is_sampled(corpus, result["id"])]
        quiet = [not result["block"] for result in sample if result["id"] not in real_sessions.labels(corpus)]
        cost = fmean(len(result["block"]) + len(result["hints"]) for result in sample)
        days = len({turn.time[:10] for turn in replay.timeline(corpus)})
        print(
            f"{corpus}: helped {whole.helped}/{whole.needs}, quiet {fmean(quiet):.2f} of {len(quiet)}, "
            f"cost {cost:.0f}, briefing {whole.briefing:.0f}. {len(results) / days:.0f} prompts a day made "
            f"{len(model.choices) / days:.0f} calls of {sum(model.choices) / days:,.0f} characters in all."
        )


def play(corpus: str, variables: dict[str, str]) -> Iterator[dict]:
    with patch.dict(os.environ, variables, XDG_CACHE_HOME=str(CACHE)):
        yield from real_sessions.replay().replay(_EXECUTABLE, corpus)


def is_sampled(corpus: str, id: str) -> bool:
    """Return whether a prompt is in the sample that the model answered: a third, and all of the small corpus."""
    return corpus == "evaluator" or hashlib.sha256(id.encode()).digest()[0] % 3 == 0


def run_curve() -> None:
    """Print help against quiet with no language model, as the gate is loosened. Hints are left out."""
    replay, totals, quiet = real_sessions.replay(), defaultdict(Counter), defaultdict(list)
    for corpus in CORPORA:
        results, shown = defaultdict(list), {}
        for box, situation, turn, briefing in walk(corpus, None):
            for looseness in _LOOSENESS:
                if briefing is not None:
                    shown[looseness, turn.session] = set(situation.shown)
                (own := replace(situation)).shown = shown[looseness, turn.session]
                with patch.dict(gate.WEIGHTS, bias=gate.WEIGHTS["bias"] + looseness):
                    block = recall.for_prompt(own, DEFAULT.searched_text(turn.prompt)).block
                own.shown.update(block.ids)
                opened = shown_text(block.text, lambda id, box=box: box.call("show", id=id))
                given = {"briefing": briefing, "block": block.text, "opened": opened, "hints": "", "late": False}
                results[looseness].append({"id": turn.id, "session": turn.session, **given})
        for looseness, played in results.items():
            score = replay.score(played, corpus)
            totals[looseness].update(
                met=score.reached, needs=score.needs, cost=score.cost * len(played), all=len(played)
            )
            quiet[looseness].append(score.quiet)
    for looseness, total in totals.items():
        figures = total["met"] / total["needs"], min(quiet[looseness]), total["cost"] / total["all"]
        print("{:+}: helped or reached {:.2f}, least quiet {:.2f}, cost {:.0f}".format(looseness, *figures))


def walk(corpus: str, llm: RecordedModel | None) -> Iterator[tuple[InProcess, Situation, object, str | None]]:
    """Stop before each prompt, in this process. Yield its situation, its turn, and the briefing if one just came."""
    begun = set()
    with real_sessions.scratch(Settings.model) as box:
        subprocess.run(["git", "init", "-q", folder := box.folder(corpus)], check=True)
        for session, turns in groupby(real_sessions.replay().timeline(corpus), lambda turn: turn.session):
            real_sessions.distil(box, llm)
            for turn in turns:
                if turn.branch not in ("", "HEAD"):
                    Path(folder, ".git", "HEAD").write_text(f"ref: refs/heads/{turn.branch}\n")
                is_briefed, source = session not in begun or turn.after_compaction, "compact" * (session in begun)
                briefing = box.briefing(corpus, session, source or "startup") if is_briefed else None
                begun.add(session)
                context = box.scheduled()
                yield box, context.situation(context.project(folder), session), turn, briefing
                real_sessions.feed(box, corpus, session, turn.lines)
