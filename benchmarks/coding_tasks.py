"""Small coding tasks with hidden tests, whose rules were settled in earlier chats, or only seem to have been.

    python -m benchmarks.coding_tasks prepare FOLDER    Write FOLDER/MEMORY/TASK/, with the code and PROMPT.md.
    python -m benchmarks.coding_tasks score FOLDER      Run the hidden tests, once an agent has worked in each.

MEMORY is "none", "rules" (with `llm none`) or "model" (with the recorded model).
"""

import shlex
import subprocess
import sys
import tomllib
import uuid
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.recorded_model import RecordedModel
from memshare import mcp
from tests.support import transcript
from tests.support.sandbox import Sandbox
from tests.support.work import context_of

CASES = tomllib.loads((Path(__file__).with_name("cases") / "coding-tasks.toml").read_text("utf-8"))
_TODAY = datetime(2026, 12, 1, 12, tzinfo=UTC)  # Fixed, since the recorded answers are filed by day.
_TOOLS = "Here its tools are commands: `./memshare show ID` and `./memshare search QUERY`."


def prepare(folder: Path, model: RecordedModel) -> None:
    for task in CASES["task"]:
        _write(folder / "none" / task["name"], task, [])
    for memory, variables in (("rules", {}), ("model", model.variables)):
        box = Sandbox(root=folder / "homes" / memory, **variables)
        box.run("install-hooks", "--no-backfill")
        project = _load_history(box)
        for task in CASES["task"]:
            _write(place := folder / memory / task["name"], task, _context(box, project, task["prompt"]))
            environment = [f"{name}={value}" for name, value in (box.env | {"MEMSHARE_LLM": "none"}).items()]
            command = shlex.join(["env", "-i", *environment, box.executable])
            (place / "memshare").write_text(f'#!/bin/sh\ncd {shlex.quote(str(project))} && exec {command} "$@"\n')
            (place / "memshare").chmod(0o755)
        box.run("server", "stop")


def score(folder: Path) -> None:
    for memory in ("none", "rules", "model"):
        by_kind, failed = defaultdict(list), []
        for task in CASES["task"]:
            test = [sys.executable, "-c", task["test"]]
            passed = not subprocess.run(test, cwd=folder / memory / task["name"], capture_output=True).returncode
            by_kind[task["kind"]].append(passed)
            failed += [] if passed else [task["name"]]
        print(memory, *(f"{kind} {sum(each)}/{len(each)}" for kind, each in by_kind.items()), "Failed:", *failed)
    for home in (folder / "homes").iterdir():
        Sandbox(root=home).run("server", "stop")


def _load_history(box: Sandbox) -> Path:
    """Hold each chat in its turn, and distil it, as the hourly job would."""
    project = box.project("rentyard")
    box.git(project, "branch", "-M", "main")
    for task in CASES["task"]:
        (project / task["file"]).parent.mkdir(exist_ok=True)
        (project / task["file"]).write_text(task["code"], "utf-8")
    chats = [*CASES["chat"], *(chat for task in CASES["task"] for chat in task["chat"])]
    for number, chat in enumerate(sorted(chats, key=lambda chat: -chat["days_ago"])):
        session, when = str(uuid.uuid4()), _TODAY - timedelta(days=chat["days_ago"], minutes=-number)
        for place, line in enumerate(transcript.conversation(project, session, *chat["messages"])):
            said = {"timestamp": (when + timedelta(seconds=place)).isoformat(), "gitBranch": chat["branch"]}
            transcript.append(box.transcript(project, session), line | said)
        box.hook("Stop", project, session)
        box.run("ingest")
        box.run("distill", "--history")
    return project


def _context(box: Sandbox, project: Path, prompt: str) -> list[str]:
    """Return what the agent has been given by the end of its first tool call, in a new session."""
    session = str(uuid.uuid4())
    blocks = [box.briefing(project, session), box.recall(project, prompt, session)]
    choose = box.command("UserPromptSubmit", is_async=True)
    chosen = box.shell(choose, box.payload("UserPromptSubmit", project, session, prompt=prompt), project)
    return [f"{mcp.server.instructions} {_TOOLS}", *blocks, context_of(chosen.stdout.decode())]


def _write(place: Path, task: dict, context: list[str]) -> None:
    (place / task["file"]).parent.mkdir(parents=True)
    (place / task["file"]).write_text(task["code"], "utf-8")
    (place / "PROMPT.md").write_text(
        "\n\n".join([*filter(None, context), f"The user says: {task['prompt']}\n"]), "utf-8"
    )


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["prepare", name]:
            with RecordedModel() as recorded:
                prepare(Path(name).absolute(), recorded)
        case ["score", name]:
            score(Path(name).absolute())
        case _:
            sys.exit(__doc__)
