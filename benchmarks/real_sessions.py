"""Feed the real corpora to the server's parts, turn by turn, in the order in which things happened."""

import json
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

from benchmarks.recorded_model import RecordedModel
from tests.support.in_process import InProcess
from tests.support.sandbox import SHARED

CORPORA = ("git-sync", "evaluator", "cli")


@cache
def replay() -> ModuleType:
    """Return the script that comes with the corpora. It orders their turns, and says whether a line meets a need."""
    sys.path.append(str(SHARED / "checks"))
    return import_module("replay")


@cache
def labels(corpus: str) -> dict[str, dict]:
    rows = map(json.loads, (SHARED / "data" / "recall" / f"needs-{corpus}.jsonl").read_bytes().splitlines())
    return {row["id"]: row for row in rows}


@contextmanager
def scratch(model: str = "none") -> Iterator[InProcess]:
    with tempfile.TemporaryDirectory(prefix="ms") as root, InProcess(Path(root), model) as box:
        (box.root / "transcripts").mkdir()
        yield box


def feed(box: InProcess, corpus: str, session: str, lines: Sequence[bytes]) -> None:
    path = box.root / "transcripts" / f"{session}.jsonl"
    with path.open("ab") as file:
        file.write(b"".join(lines).replace(f"/home/dev/{corpus}".encode(), box.folder(corpus).encode()))
    box.call("ingest", paths=[str(path)], wait=True)


def distil(box: InProcess, llm: RecordedModel | None) -> dict:
    if llm:
        box.configure(llm="openai", llm_url=f"{llm.url}/v1", daily_calls=100_000, daily_chars=10**9, dreaming=False)
    return box.call("distill", history=True, dry_run=False, from_shell={})
