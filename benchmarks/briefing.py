"""Time the briefing as sessions grow long, and as they and their branches grow many."""

import statistics
import time
from collections.abc import Callable

from benchmarks import real_sessions
from tests.support import git
from tests.support.in_process import InProcess
from tests.support.work import Session


def run() -> None:
    cases: dict[str, Callable[[InProcess, git.Git], None]] = {
        **{f"a session of {n:,} turns": lambda box, _, n=n: _sessions(box, ["main"], n) for n in (300, 3000, 20_000)},
        "1,000 sessions on one branch": lambda box, _: _sessions(box, ["main"] * 1000, 3),
        "300 open branches": lambda box, repository: _branches(box, repository, is_merged=False),
        "300 branches merged by squash, not deleted": lambda box, repository: _branches(
            box, repository, is_merged=True
        ),
    }
    for name, fill in cases.items():
        with real_sessions.scratch() as box:
            fill(box, git.start(box))
            paths = sorted((box.root / "transcripts").iterdir(), key=lambda path: path.stat().st_size)
            box.call("ingest", paths=list(map(str, paths)), wait=True)
            times = [_milliseconds(box, paths[-1].stem, source) for source in (*["startup"] * 6, "compact")]
            usual = statistics.median(times[1:-1])
            print(
                f"{name}: {usual:.0f} ms; the first {times[0]:.0f} ms; after a compaction {times[-1]:.0f} ms",
                flush=True,
            )


def _milliseconds(box: InProcess, session: str, source: str) -> float:
    start = time.monotonic()
    box.briefing("shop", session if source == "compact" else None, source)
    return 1000 * (time.monotonic() - start)


def _sessions(box: InProcess, branches: list[str], turns: int) -> None:
    for number, branch in enumerate(branches):
        session = Session(box, branch, days_ago=20 - 10 * number / len(branches))
        for step in range(turns):
            session.turn(f"Move part {step} of the ledger to the new API, and don't touch docs/.")
            session.edit(f"{branch}/part{step % 40}.py")
            session.run(f"pytest -k part{step}", "error: no module named ledger" if step % 10 == 0 else None)
            session.reply(
                f"Part {step} now uses the new API, and its tests pass.\n\nStill to do:\n- Move part {step + 1}"
            )


def _branches(box: InProcess, repository: git.Git, is_merged: bool) -> None:
    names = [f"task-{number}" for number in range(300)]
    for name in names:
        repository("checkout", "-b", name, "main")
        repository.commit(f"Do {name}", {f"{name}/part0.py": name}, 25)
        repository("checkout", "main")
        if is_merged:
            repository.commit(f"Merge {name}", {f"{name}/part0.py": name}, 5)
    _sessions(box, names, 3)
