"""Hit and silent, through the installed hook. Each prompt opens a new session."""

from collections import defaultdict
from functools import partial
from statistics import fmean

from benchmarks import cases
from memshare.server.api import lookup
from memshare.settings import Settings
from tests.support.sandbox import Sandbox


def run(model: str = Settings.model, sets: tuple[str, ...] = ()) -> None:
    labelled = cases.load(*sets)
    for corpus in dict.fromkeys(case.corpus for case in labelled):
        with Sandbox(MEMSHARE_MODEL=model) as box:
            box.run("install-hooks", "--no-backfill")
            project = cases.load_history(box, corpus)
            box.run("ingest")
            blocks = [(case, box.recall(project, case.prompt)) for case in labelled if case.corpus == corpus]
            opened = {block: cases.shown_text(block, partial(box.call, lookup.show)) for _, block in blocks}
        for source in dict.fromkeys(case.source for case, _ in blocks):
            own = [(case, block) for case, block in blocks if case.source == source]
            report(source, own)
            print("  counting `show`:", cases.score([(case, block + opened[block]) for case, block in own])["hit"])


def report(name: str, blocks: list[tuple[cases.Case, str]]) -> None:
    assert all(len(block) <= Settings.max_chars for _, block in blocks)
    by_kind = defaultdict(list)
    for case, block in blocks:
        by_kind[case.kind].append(case.is_right(block))
    print(name, cases.score(blocks), f"mean block {fmean(len(block) for _, block in blocks if block):.0f} characters")
    print("  " + ", ".join(f"{kind} {sum(results)}/{len(results)}" for kind, results in by_kind.items()))
