"""Recall from git: does a prompt bring the commit behind the code that it is about, and only then?

Set REPOSITORIES to a folder that has the clones which are named below. Each question was written from a few lines of
code, picked at random, and the hash that `git blame -w -M` gives for them. No message was read for that. The weights
were set on redis and on the real prompts. pytest was held out.
"""

import json
import os
import random
import resource
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from datetime import datetime
from pathlib import Path

from benchmarks import real_sessions
from memshare.index.catalog import COMMIT
from memshare.recall import commits, gate, query
from memshare.settings import Settings
from tests.support.in_process import InProcess

# github.com/redis/redis at 4f8cdc2a1e and github.com/pytest-dev/pytest at df87db7b04. The clones of the real sessions'
# own repositories are named as their corpora are, and are optional.
QUESTIONED = ("redis", "pytest")
_REASON_BYTES = 200


def run() -> None:
    if not (folder := Path(os.environ.get("REPOSITORIES", "")).absolute()).joinpath(QUESTIONED[0]).is_dir():
        print(f"Skipped. {__doc__}")
        return
    for name in (*QUESTIONED, *(corpus for corpus in real_sessions.CORPORA if (folder / corpus).is_dir())):
        with real_sessions.scratch(Settings.model) as box:
            print(f"{name}: {read(box, folder / name)}")
            print(" ", (ask if name in QUESTIONED else play)(box, folder / name), flush=True)


def run_at_scale(size: int = 100_000) -> None:
    """Read a generated repository, and then one more commit."""
    with tempfile.TemporaryDirectory() as name, real_sessions.scratch() as box:
        subprocess.run(["git", "init", "-q", "-b", "main", name], check=True)
        for first, last in ((0, size), (size, size + 1)):
            subprocess.run(["git", "fast-import", "--quiet"], cwd=name, input=_generated(first, last), check=True)
            print(f"{last:,} commits: {read(box, Path(name))}")
        print("index:", sum(path.stat().st_size for path in box.home.index.rglob("*")) >> 20, "MB")


def read(box: InProcess, repository: Path) -> str:
    start, before, catalog = time.monotonic(), cpu_seconds(), box.state.catalog
    box.call("ingest", paths=[], wait=False, folder=str(repository))
    while box.writer.pending()["commits"]:
        time.sleep(0.05)
    by_keyword = f"{time.monotonic() - start:.1f} s ({cpu_seconds() - before:.1f} s of CPU)"
    box.call("ingest", paths=[], wait=True)
    in_all = f"{time.monotonic() - start:.1f} s ({cpu_seconds() - before:.1f} s of CPU)"
    return f"{sum(catalog.sizes().values()):,} commits read in {by_keyword}, and fully searchable in {in_all}"


def ask(box: InProcess, repository: Path) -> str:
    """Send each case through the prompt hook, as the first prompt of a session."""
    messages = {row.message.partition(":")[2][:10]: row.text for row in box.state.catalog.select("kind = ?", COMMIT)}
    counts = Counter[str]()
    for line in (Path(__file__).with_name("cases") / f"commits-{repository.name}.jsonl").read_text().splitlines():
        case = json.loads(line)
        block = box.recall(str(repository), case["prompt"])
        if case["kind"] == "quiet":
            counts.update({"quiet": 1, "silent": not block})
            continue
        is_hit = f"commit {case['commit'][:8]}" in block
        has_reason = len(messages.get(case["commit"], "").encode()) >= _REASON_BYTES
        counts.update({"cases": 1, "hit": is_hit, "other": bool(block) and not is_hit})
        counts.update({"long": has_reason, "long hit": is_hit and has_reason})
    return (
        f"hit {counts['hit']}/{counts['cases']}, or {counts['long hit']}/{counts['long']} of those whose message has "
        f"{_REASON_BYTES} bytes; only other commits {counts['other']}; silent {counts['silent']}/{counts['quiet']}"
    )


def play(box: InProcess, repository: Path) -> str:
    """Count the real prompts that need nothing and still get a commit from before their session, and time them all."""
    context, labels = box.scheduled(), real_sessions.labels(repository.name)
    project, starts, seconds, spoken = context.project(str(repository)), {}, [], []
    for turn in real_sessions.replay().timeline(repository.name):
        situation = context.situation(project, turn.session)
        situation.view = {project.id: starts.setdefault(turn.session, datetime.fromisoformat(turn.time).timestamp())}
        for each in query.queries(turn.prompt)[:1]:  # The search for passages has done this much already.
            situation.model.embed_query(each.text)
        occasion, start = gate.Occasion(query.asks_about_past(turn.prompt), len(turn.prompt)), time.process_time()
        found = commits.for_prompt(situation, turn.prompt, occasion, only_sure=False)
        seconds.append(time.process_time() - start)
        spoken += [bool(found)] * (turn.id not in labels)
    usual, slow = statistics.median(seconds), statistics.quantiles(seconds, n=20)[-1]
    return (
        f"silent on {spoken.count(False)}/{len(spoken)} real prompts that need nothing; "
        f"CPU for a prompt: median {1000 * usual:.2f} ms, 95% {1000 * slow:.1f} ms"
    )


def cpu_seconds() -> float:
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _generated(first: int, last: int) -> bytes:
    rng, words = random.Random(first), "ledger refund webhook cart coupon parcel tariff payout receipt queue".split()
    stream = ["reset refs/heads/main\nfrom refs/heads/main^0\n"] if first else []
    for number in range(first, last):
        one, other = rng.sample(words, 2)
        message = (
            f"Keep the {one} in step with the {other}\n\nCase {number} lost its {one} because the {other} was late."
        )
        code = f"def {one}_{number % 500}():\n    return {number}\n"
        stream.append(
            f"commit refs/heads/main\ncommitter dev <dev@example.com> {1_500_000_000 + 600 * number} +0000\n"
            f"data {len(message)}\n{message}\nM 100644 inline {one}/{other}{number % 50}.py\ndata {len(code)}\n{code}\n"
        )
    return "".join(stream).encode()
