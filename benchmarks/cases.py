"""The labelled prompts, and how a block is scored against them."""

import html
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from tests.support.sandbox import SHARED, Sandbox

SETS = {
    "git-sync": SHARED / "data" / "recall" / "cases-git-sync.jsonl",
    "git-sync-2": Path(__file__).with_name("cases") / "git-sync-2.jsonl",
    "evaluator": Path(__file__).with_name("cases") / "evaluator.jsonl",
    "told": Path(__file__).with_name("cases") / "told.jsonl",
}


@dataclass(frozen=True)
class Case:
    source: str
    corpus: str
    kind: str
    prompt: str
    needles: tuple[str, ...]

    def is_answered_by(self, text: str) -> bool:
        return any(_plain(needle) in _plain(text) for needle in self.needles)

    def is_right(self, block: str) -> bool:
        return self.is_answered_by(block) if self.needles else not block


def load(*names: str) -> list[Case]:
    return [
        Case(name, row["corpus"], row["kind"], row["prompt"], tuple(row["needles"]))
        for name in names or SETS
        for row in map(json.loads, SETS[name].read_bytes().splitlines())
    ]


def load_history(box: Sandbox, corpus: str) -> Path:
    """Return the project. `told` is one-line facts, each in a session of its own, amid the evaluator corpus."""
    if corpus != "told":
        return box.load_corpus(corpus)
    project = box.load_corpus("evaluator")
    for row in map(json.loads, SETS["told"].read_bytes().splitlines()):
        if "told" in row:
            box.write_session(project, row["told"], "Understood.")
    return project


def score(blocks: list[tuple[Case, str]]) -> dict[str, float]:
    """Near-topic prompts are scored apart, since only two of the sets have them."""
    groups: dict[str, list[bool]] = {}
    for case, block in blocks:
        group = "hit" if case.needles else "near silent" if case.kind == "near" else "silent"
        groups.setdefault(group, []).append(case.is_right(block))
    return {group: round(fmean(groups[group]), 2) for group in ("hit", "silent", "near silent") if group in groups}


def shown_text(block: str, show: Callable[[str], dict]) -> str:
    """Return the messages that `show` gives for a block's first three ids."""
    ids = re.findall(r"^- \[(\w+)", block, re.MULTILINE)[:3]
    return "\n".join(message["text"] for id in ids for message in show(id)["discussion"])


def _plain(text: str) -> str:
    return " ".join(html.unescape(text).lower().split())
