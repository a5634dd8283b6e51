"""Codex's real rollouts: how much of them is stored, and both agents' git-sync sessions replayed as one history."""

import subprocess
import sys
import tarfile
import time
import timeit
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from pathlib import Path, PurePath
from statistics import fmean, median

import orjson

from benchmarks import real_sessions
from benchmarks.cases import shown_text
from memshare.capture import session_files
from memshare.home import hook_script
from memshare.settings import Settings
from tests.support import codex
from tests.support.in_process import InProcess
from tests.support.sandbox import SHARED
from tests.support.work import context_of

CORPUS = "git-sync"
TITLES = {"claude-code": "Claude Code", "codex": "Codex"}


def run() -> None:
    capture()
    after_a_success()
    replay = real_sessions.replay()
    own = [("claude-code", turn) for turn in replay.timeline(CORPUS)]
    both = sorted([*own, *(("codex", turn) for turn in _codex_turns())], key=lambda each: each[1].time)
    for name, turns in (("Claude Code alone", own), ("both agents", both)):
        played = list(_play(turns))
        print(f"{name}: {replay.score([each for each in played if each['agent'] == 'claude-code'], CORPUS)}")
    for agent, other in (("claude-code", "codex"), ("codex", "claude-code")):
        _report(TITLES[agent], TITLES[other], [each for each in played if each["agent"] == agent])


def capture() -> None:
    """Compare the prompts that are stored with those in the rollouts, which are counted here without the parser."""
    typed, of_subagents = Counter(), 0
    with real_sessions.scratch() as box:
        for name, lines in _rollouts().items():
            (box.root / "transcripts" / name).write_bytes(b"".join(lines))
            prompts = sum(_payload(line).get("type") == "user_message" for line in lines)
            if _is_subagent(lines):
                of_subagents += prompts
            else:
                typed[_payload(lines[0])["id"]] = prompts
        started = time.perf_counter()
        result = box.call("ingest", paths=list(map(str, (box.root / "transcripts").iterdir())), wait=True)
        seconds = time.perf_counter() - started
        entries = [(path.stem, line.entry) for path in box.home.session_files() for line in session_files.read(path)]
    stored = Counter(session for session, entry in entries if entry.kind == "user")
    print(f"{result['transcripts']} rollouts read in {seconds:.1f} s, {result['skipped_lines']} lines skipped")
    print(f"prompts: {(stored & typed).total()} of {typed.total()} stored, and {(stored - typed).total()} others")
    print(f"subagents' rollouts have {of_subagents} more under the user's role")
    print(dict(Counter(f"{entry.kind} {entry.via}".strip() for _, entry in entries)))


def after_a_success(runs: int = 50) -> None:
    """Time the hook that Codex runs after each command, for one that succeeded, beside a Python that does nothing."""
    with real_sessions.scratch() as box:
        thread = codex.Rollout(box)
        calls = [thread.run("cat notes", "x" * 10_000) for _ in range(200)]
        event = orjson.dumps({"session_id": thread.id, "transcript_path": str(thread.path), "tool_use_id": calls[-1]})
        commands = {"the hook": [hook_script(), "codex-command", box.home.root], "an empty Python": ["-c", "pass"]}
        for name, arguments in commands.items():
            start = partial(subprocess.run, [sys.executable, "-I", "-S", *arguments], input=event)
            print(f"{name}: median {1000 * median(timeit.repeat(start, number=1, repeat=runs)):.0f} ms")


def _rollouts() -> dict[str, list[bytes]]:
    with tarfile.open(SHARED / "codex" / f"{CORPUS}-codex.tar.xz") as archive:
        members = [member for member in archive if member.name.endswith(".jsonl")]
        return {PurePath(member.name).name: archive.extractfile(member).readlines() for member in members}


def _payload(line: bytes) -> dict:
    return real_sessions.replay().parse(line).get("payload", {})


def _is_subagent(lines: list[bytes]) -> bool:
    return isinstance(_payload(lines[0])["source"], dict)


def _codex_turns() -> Iterator:
    """Cut each thread at its prompts. A turn has a branch only where the rollout names one, which is at its start."""
    for lines in (lines for lines in _rollouts().values() if not _is_subagent(lines)):
        meta, turn, opening, is_compacted = _payload(lines[0]), None, [], False
        for number, line in enumerate(lines):
            payload = _payload(line)
            is_compacted |= payload.get("type") == "context_compacted"
            if payload.get("type") == "user_message":
                if turn:
                    yield turn
                said, branch = orjson.loads(line)["timestamp"], "" if turn else meta["git"]["branch"]
                place = f"{meta['id']}:{number}", meta["id"], said, branch
                turn = real_sessions.replay().Turn(*place, payload["message"], is_compacted, opening)
                opening, is_compacted = [], False
            (turn.lines if turn else opening).append(line)
        yield turn


def _play(turns: list) -> Iterator[dict]:
    """Ask each prompt through its agent's hooks, with only its past stored. The rules distil between sessions."""
    begun = set()
    with real_sessions.scratch(Settings.model) as box:
        codex.connect(box)
        head = Path(box.folder(CORPUS), ".git", "HEAD")
        head.parent.mkdir()
        for (agent, session), of_session in groupby(turns, lambda each: (each[0], each[1].session)):
            real_sessions.distil(box, None)
            for _, turn in of_session:
                if turn.branch not in ("", "HEAD"):
                    head.write_text(f"ref: refs/heads/{turn.branch}\n")
                briefing = None
                if session not in begun or turn.after_compaction:
                    briefing = _ask(box, agent, "start", session, source="compact" if session in begun else "startup")
                block = _ask(box, agent, "prompt", session, prompt=turn.prompt)
                begun.add(session)
                opened = shown_text(block, lambda id: box.call("show", id=id))
                real_sessions.feed(box, CORPUS, f"rollout-{session}" if agent == "codex" else session, turn.lines)
                given = {"briefing": briefing, "block": block, "opened": opened, "hints": "", "late": False}
                yield {"id": turn.id, "session": session, "agent": agent, **given}


def _ask(box: InProcess, agent: str, kind: str, session: str, **fields: str) -> str:
    reply = codex.send(box, agent, kind, {"session_id": session, "cwd": box.folder(CORPUS), **fields})
    return (context_of(reply) if "hookSpecificOutput" in reply else "") if reply.startswith("{") else reply


def _report(agent: str, other: str, played: list[dict]) -> None:
    blocks = [each["block"] for each in played]
    briefings = [each["briefing"] for each in played if each["briefing"] is not None]
    lines = [line for block in blocks for line in block.splitlines() if line.startswith("- [")]
    largest = max(len(text.encode()) for text in [*blocks, *briefings])
    print(
        f"{agent}: {sum(map(bool, blocks))} of {len(blocks)} prompts got a block, {fmean(map(len, blocks)):.0f} "
        f"characters a prompt; {sum(f'· from {other}]' in line for line in lines)} of {len(lines)} lines and the work "
        f"in {sum(f' in {other}:' in text for text in briefings)} of {len(briefings)} briefings were {other}'s; "
        f"the largest took {largest} bytes"
    )
