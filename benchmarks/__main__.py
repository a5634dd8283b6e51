"""python -m benchmarks [PART...]: reproduce the figures in docs/benchmarks.md. Everything runs in scratch homes."""

import sys

from benchmarks import (
    baselines,
    distilling,
    dreaming,
    extraction,
    fit,
    hints,
    large_store,
    limits,
    locomo,
    masking,
    quality,
    real_prompts,
    real_sessions,
    speed,
    sync,
    trials,
    two_agents,
    with_memories,
)
from benchmarks.recorded_model import RecordedModel
from memshare.settings import Settings
from tests.drills import crashes, full_disk, load, writers
from tests.support.sandbox import CHECKOUT

OTHER_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def fitting() -> None:
    written, played = trials.gather(Settings.model), {}
    with RecordedModel() as llm:
        for corpus in real_sessions.CORPORA:
            played |= {(corpus, bool(used)): list(real_prompts.gather(corpus, used)) for used in (None, llm)}
    fit.report_shipped(written)
    fit.report_fit(written, played)
    fit.report_signals(written, played)
    fit.plot(played, CHECKOUT / "docs" / "help-against-cost.png")


def under_load() -> None:
    print(result := load.run(seconds=600, corpora=speed.CORPORA))
    load.check_levels(result)


PARTS = {
    "quality": quality.run,
    "other-model": lambda: quality.run(OTHER_MODEL, ("git-sync",)),
    "locomo": locomo.run,
    "fit": fitting,
    "speed": speed.run,
    "scale": speed.run_at_scale,
    "large-store": large_store.run,
    "disk": speed.run_many_captures,
    "memories": with_memories.run,
    "masking": masking.run,
    "rules": extraction.run,
    "distilling": distilling.run,
    "two-agents": two_agents.run,
    "hints": hints.run,
    "dreaming": dreaming.simulate,
    "dream-scale": dreaming.run_at_scale,
    "sync": sync.run,
    "crashes": lambda: print(crashes.run(kills=100)),
    "full-disk": lambda: print(full_disk.run()),
    "load": under_load,
    "writers": lambda: print(writers.run(250)),
    "limits": limits.run,
    "baselines": baselines.run,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"There is no part {unknown.pop()!r}. The parts are {', '.join(PARTS)}.")
    for name in sys.argv[1:] or PARTS:
        print(f"\n== {name}", flush=True)
        PARTS[name]()
