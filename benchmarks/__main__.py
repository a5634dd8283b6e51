"""python -m benchmarks [PART...]: reproduce the figures in docs/benchmarks.md. Everything runs in scratch homes."""

import sys

from benchmarks import (
    baselines,
    commits,
    distilling,
    dreaming,
    extraction,
    fit,
    hints,
    interfaces,
    large_store,
    limits,
    locomo,
    masking,
    quality,
    real_prompts,
    speed,
    sync,
    two_agents,
)
from tests.drills import crashes, full_disk, load, writers

OTHER_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def under_load() -> None:
    print(result := load.run(seconds=300, corpora=speed.CORPORA))
    load.check_levels(result)


def with_troubled_models() -> None:
    for name, reply in load.TROUBLED_MODELS.items():
        print(name, result := load.run(seconds=60, corpora=speed.CORPORA[:1], model_reply=reply), flush=True)
        load.check_in_time(result)


PARTS = {
    "real-prompts": real_prompts.run,
    "real-prompts-with-model": real_prompts.run_with_model,
    "real-prompts-every-pick": lambda: real_prompts.run_with_model(is_always_sure=True),
    "curve": real_prompts.run_curve,
    "quality": quality.run,
    "other-model": lambda: quality.run(OTHER_MODEL, ("git-sync",)),
    "locomo": locomo.run,
    "fit": fit.run,
    "interfaces": interfaces.run,
    "speed": speed.run,
    "scale": speed.run_at_scale,
    "large-store": large_store.run,
    "disk": speed.run_many_captures,
    "masking": masking.run,
    "rules": extraction.run,
    "distilling": distilling.run,
    "two-agents": two_agents.run,
    "hints": hints.run,
    "commit-scale": commits.run_at_scale,
    "commits": commits.run,
    "dreaming": dreaming.simulate,
    "dream-scale": dreaming.run_at_scale,
    "sync": sync.run,
    "crashes": lambda: print(crashes.run(kills=100)),
    "full-disk": lambda: print(full_disk.run()),
    "load": under_load,
    "troubled-model": with_troubled_models,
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
