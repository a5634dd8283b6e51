"""Ten times the input should cost about ten times the time, whatever the text, and a huge transcript little memory."""

import re
import time
from collections.abc import Callable
from pathlib import Path

from memshare.capture.entry import Entry
from memshare.distill import rules
from memshare.hosts.openclaw import gateway_text
from memshare.memories import markdown_format
from memshare.privacy.clean import clean
from memshare.recall.query import queries
from memshare.sync import team_file
from memshare.text import passages
from memshare.text.terms import terms
from tests.support import transcript
from tests.support.sandbox import Sandbox

# Each is the start of something that a pattern looks for, over and over, with no end.
PIECES = [
    *"a A1 a. a- a= a: \" ' ` ``` < <!-- <private> <memory_recall> </private>".split(),
    *"http:// a://b: @ [ ( * - # \\ | 1 > 密".split(),
    *(" ", "\n", "\t\n", "- ", "a\n", "password=", "password is ", "密码是", "Bearer ", "sk-", "eyJ.", "--token "),
    *("<token>", "token | ", "login -u ", "echo a ", "cookie: a=", "creds a/"),
    *("key ", "pw ", "pw=<", "pw:\n", "pw(", 'pw="', "name: pw ", "a,pw\n", "(pw,a) values ", "密码", "密码：“"),
    *("curl ", "-u ", "://a:", "Abc#1234 ", "pw Abcd1234 ", "ab3de5gh7jk9mn1pq_rs4tu6v ", "-----BEGIN A-----"),
    *("-----BEGIN PRIVATE KEY-----\n", "always ", "next ", "aB", "<!-- m0000000 ", "- [m00000 · 2026-01-01 · "),
]
_READERS: dict[str, Callable[[str], object]] = {
    "masking": clean,
    "passages": passages.split,
    "terms": terms,
    "a prompt": queries,
    "OpenClaw's messages": gateway_text.own_text,
    "the rules": lambda text: list(rules.extract("session", [Entry("id", "user", text, 1e9)])),
    "Markdown": markdown_format.parse,
    "a team's file": team_file.lines,
}


def run() -> None:
    for name, read in _READERS.items():
        small, large, piece = max(((*_times(read, piece), piece) for piece in PIECES), key=lambda each: each[1])
        print(
            f"{name}, at worst ({piece!r}): 100 KB in {small * 1000:.0f} ms, 1 MB in {large * 1000:.0f} ms", flush=True
        )
    for megabytes in (50, 500):
        _ingest(f"a transcript of {megabytes} MB", _tool_output(megabytes))
    _ingest("one line of 500 MB", [b'{"type":"user","text":"', *[b"x" * 1_000_000] * 500, b'"}\n'])
    _ingest("a line nested 1,000,000 deep", [b"[" * 1_000_000 + b"\n"])
    _ingest(
        "a message of 30 MB", [transcript.encode(transcript.record("user", "The depot ships by barge. " * 1_150_000))]
    )


def _times(read: Callable[[str], object], piece: str) -> list[float]:
    times = []
    for size in (100_000, 1_000_000):
        text, started = "x " + piece * (size // len(piece)) + "x", time.process_time()
        read(text)
        times.append(time.process_time() - started)
    return times


def _tool_output(megabytes: int) -> list[bytes]:
    """As in real transcripts, nearly all of it is not conversation."""
    output = transcript.encode(
        transcript.record("user", [{"type": "tool_result", "content": "a line of a log\n" * 6000}])
    )
    turns = (transcript.conversation("/shop", "s", f"Run step {n}.", f"Step {n} ran.") for n in range(megabytes * 10))
    return [piece for turn in turns for piece in (transcript.encode(*turn), output)]


def _ingest(name: str, pieces: list[bytes]) -> None:
    with Sandbox(MEMSHARE_MODEL="none") as box:
        with (path := box.root / "session.jsonl").open("wb") as file:
            file.writelines(pieces)
        box.run("server", "start")
        started, report = time.perf_counter(), box.report("ingest", path)
        seconds, status = time.perf_counter() - started, Path(f"/proc/{box.server_pid()}/status").read_text()
        peak = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) // 1024
        print(f"{name}: {seconds:.1f} s, {peak} MB at most, {report}")
