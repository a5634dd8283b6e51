"""Whole hook processes, timed in turn with an empty interpreter. Memory figures need Linux."""

import random
import re
import shlex
import statistics
import sys
import time
from collections.abc import Iterable
from pathlib import Path

from benchmarks import cases, filling
from memshare.home import Home
from memshare.index.catalog import Catalog
from tests.support.sandbox import Sandbox, eventually

CORPORA = ("git-sync", "cli", "evaluator")
EMPTY = f"{shlex.quote(sys.executable)} -I -S -c pass"


def run() -> None:
    with Sandbox() as box:
        box.run("install-hooks", "--no-backfill")
        project, _, _ = map(box.load_corpus, CORPORA)
        started = time.perf_counter()
        box.run("install-hooks")
        eventually(lambda: not box.report("status")["pending"]["transcripts"], 600)
        print(f"backfill: keyword-searchable after {time.perf_counter() - started:.0f} s")
        time_recall("during the backfill", box, project)
        assert box.report("status")["pending"]["passages"], "the backfill ended before the prompts did"
        box.settle()
        print(f"backfill: complete after {time.perf_counter() - started:.0f} s")
        time_recall(f"warm, {box.report('status')['passages']} passages", box, project)
        print(f"server: {resident_megabytes(box)} MB resident")

        paste = prompts()[0] + "\n" + "2026-01-01 12:00:00 INFO worker heartbeat, queue empty\n" * 3700
        time_hook("200 KB paste", box, project, "UserPromptSubmit", [{"prompt": paste}] * 20)
        stops = ({"session": box.write_session(project, prompt, "Done.")} for prompt in prompts()[:15])
        time_hook("Stop", box, project, "Stop", stops, pause=0.3)

        fact = "The walrus gateway listens on port 7311."
        started = time.perf_counter()
        box.hook("Stop", project, box.write_session(project, fact))
        assert eventually(lambda: fact in box.recall(project, "which port does the walrus gateway use?"))
        print(f"from Stop to recall in another session: {time.perf_counter() - started:.2f} s")

        cold = []
        for _ in range(5):
            box.run("server", "stop")
            # No keyword of this prompt is in the history, so a block proves that vectors were used.
            seconds, block = timed(
                box,
                box.command("UserPromptSubmit"),
                box.payload("UserPromptSubmit", project, prompt="海象网关监听的是哪个端口？"),
                project,
            )
            assert fact.encode() in block
            cold.append(seconds)
        print(f"cold start to first block: median {statistics.median(cold):.1f} s, worst {max(cold):.1f} s")
        time_after_restart(box, project)
        box.run("server", "stop")
        start = box.payload("SessionStart", project)
        seconds, briefing = timed(box, box.command("SessionStart"), start, project)
        assert b"Where the work" in briefing
        print(f"cold start to the briefing: {seconds:.1f} s")


def run_at_scale(passages: int = 100_000) -> None:
    """The real corpora, and in one of their projects as many passages of their reshuffled sentences as it takes."""
    with Sandbox() as box:
        box.run("install-hooks", "--no-backfill")
        project, _, small_project = map(box.load_corpus, CORPORA)
        box.run("ingest")
        sentences, generator = filling.sentences(Home(box.data), 40, 150), random.Random(1)
        for _ in range((passages - box.report("status")["passages"]) // 200 + 1):
            box.write_session(project, *(" ".join(generator.sample(sentences, 2)) for _ in range(200)))
        box.run("ingest")
        print(f"{box.report('status')['passages']} passages")
        time_recall("in the large project", box, project)
        time_recall("in a small project beside it", box, small_project, "evaluator")
        print(f"server: {resident_megabytes(box)} MB resident; data folder: {megabytes_on_disk(box):.0f} MB")
        box.run("server", "stop")
        started = time.perf_counter()
        assert box.recall(project, prompts()[0])
        print(f"cold start to first block: {time.perf_counter() - started:.1f} s")
        time_after_restart(box, project)


def time_after_restart(box: Sandbox, project: Path) -> None:
    """Measure a server that has done no backfill, as on most days."""
    box.settle()
    time_recall("after a restart", box, project)
    print(f"server after a restart: {resident_megabytes(box)} MB resident")


def run_many_captures(captures: int = 2000) -> None:
    """Each turn is searchable before the next is written, so that none are batched."""
    with Sandbox() as box:
        box.run("install-hooks", "--no-backfill")
        box.run("server", "start")
        project, catalog, texts = box.project(), Catalog(Home(box.data).index), prompts()
        for number in range(captures):
            session = box.write_session(
                project, f"{texts[number % len(texts)]} ({number})", f"Done with request {number}."
            )
            box.hook("Stop", project, session)
            while not catalog.select("session = ?", session) or catalog.count_unembedded():
                time.sleep(0.01)
        box.settle()
        used = megabytes_on_disk(box, "index")
        print(f"server: {resident_megabytes(box)} MB resident")
        time_recall("after the captures", box, project)
        box.run("reindex")
        print(f"index after {captures} captures: {used:.1f} MB; rebuilt: {megabytes_on_disk(box, 'index'):.1f} MB")


def prompts(source: str = "git-sync") -> list[str]:
    return [case.prompt for case in cases.load(source) if case.needles]


def timed(box: Sandbox, command: str, stdin: bytes, cwd: Path) -> tuple[float, bytes]:
    started = time.perf_counter()
    output = box.shell(command, stdin, cwd).stdout
    return time.perf_counter() - started, output


def time_recall(name: str, box: Sandbox, project: Path, source: str = "git-sync") -> None:
    time_hook(f"recall {name}", box, project, "UserPromptSubmit", [{"prompt": prompt} for prompt in prompts(source)])


def time_hook(name: str, box: Sandbox, project: Path, event: str, calls: Iterable[dict], pause: float = 0) -> None:
    command, floors, times, blocks = box.command(event), [], [], 0
    for fields in calls:
        floors.append(timed(box, EMPTY, b"", project)[0])
        seconds, block = timed(box, command, box.payload(event, project, **fields), project)
        times.append(seconds)
        blocks += bool(block)
        time.sleep(pause)
    floor, median, slow = statistics.median(floors), statistics.median(times), statistics.quantiles(times, n=20)[-1]
    print(
        f"{name}: {median * 1000:.0f} ms = {median / floor:.1f}x (p95 {slow / floor:.1f}x) "
        f"an empty interpreter's {floor * 1000:.0f} ms; {blocks} blocks for {len(times)} calls"
    )


def resident_megabytes(box: Sandbox) -> int:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{box.server_pid()}/status").read_text())[0]) // 1024


def megabytes_on_disk(box: Sandbox, folder: str = "") -> float:
    return sum(path.stat().st_size for path in (box.data / folder).rglob("*") if path.is_file()) / 1e6
