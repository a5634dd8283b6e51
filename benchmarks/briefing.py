"""Time the briefing as sessions grow long, and as they and their branches grow many."""

import time
from collections.abc import Callable
from typing import NamedTuple

from benchmarks import real_sessions
from benchmarks.commits import cpu_seconds
from tests.support import git
from tests.support.in_process import InProcess
from tests.support.work import Session

_SOURCES = (*["startup"] * 6, "compact")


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
            first, *usual, compacted = (_time(box, paths[-1].stem, source) for source in _SOURCES)
            print(f"{name}: {sorted(usual)[len(usual) // 2]}; the first {first}; compacted {compacted}", flush=True)


class _Cost(NamedTuple):
    cpu: float  # With git's.
    wall: float

    def __str__(self) -> str:
        return f"{1000 * self.wall:.0f} ms ({1000 * self.cpu:.0f} of CPU)"


def _time(box: InProcess, session: str, source: str) -> _Cost:
    start, before = time.monotonic(), cpu_seconds()
    box.briefing("shop", session if source == "compact" else None, source)
    return _Cost(cpu_seconds() - before, time.monotonic() - start)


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
