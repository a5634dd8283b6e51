"""A usual store, and stores that have ten times as much of one thing. Their sentences come from a real corpus."""

import random
import subprocess
import time
from dataclasses import dataclass, fields, replace
from pathlib import Path

from benchmarks import filling
from memshare.home import Home
from tests.support.sandbox import Sandbox
from tests.support.work import Session

TOPIC, FILE = "relay pack size", "src/part1.py"
FAILING_COMMAND, ERROR = "make test-1", "error: no module named part1"
_DAY = 86400


@dataclass(frozen=True)
class Shape:
    sessions: int = 100  # Short ones, on the main branch.
    turns: int = 500  # Of one long session. Each edits another file, and runs another command.
    memories: int = 300
    branches: int = 30  # Each has a commit and a session. Half of them were merged by squash.
    commits: int = 1000
    projects: int = 20  # Other ones, with a session each.
    prompts: int = 200  # In the log of recalls.
    sentences: int = 1  # In each reply.


USUAL = Shape()
LARGER = {each.name: replace(USUAL, **{each.name: 10 * getattr(USUAL, each.name)}) for each in fields(Shape)}


def real_sentences() -> list[str]:
    with Sandbox(MEMSHARE_MODEL="none") as box:
        for corpus in ("git-sync", "evaluator"):
            box.load_corpus(corpus)
        box.run("ingest")
        return filling.sentences(Home(box.data), 40, 150)


class Store:
    """A project with a history of this shape, in a sandbox whose hooks are installed."""

    def __init__(self, box: Sandbox, shape: Shape, sentences: list[str]) -> None:
        self.box, self.project = box, box.project("shop")
        self._shape, self._sentences, self._random = shape, sentences, random.Random(1)
        self._write_commits()
        for number in range(shape.sessions):
            self.session(3, days_ago=60 - 50 * number / shape.sessions)
        for number in range(shape.branches):
            self.session(3, f"task-{number}", days_ago=20 - 10 * number / shape.branches)
        for number in range(shape.projects):
            self.session(3, folder=box.project(f"project-{number}"), days_ago=5)
        self.long_session = self.session(shape.turns, days_ago=3)
        box.run("ingest", cwd=self.project)
        filling.add_memories(box, self.project, shape.memories, sentences)
        for _ in range(shape.prompts):
            box.recall(self.project, self.sentence())

    def sentence(self) -> str:
        return self._random.choice(self._sentences)

    def session(self, turns: int, branch: str = "main", days_ago: float = 0.01, folder: Path | None = None) -> Session:
        session = Session(self.box, branch, days_ago, folder=folder or self.project)
        for number in range(turns):
            self.add_turn(session, number)
        return session

    def add_turn(self, session: Session, number: int) -> None:
        session.turn(self.sentence())
        if number % 10 == 1:
            session.run(f"make test-{number}", f"error: no module named part{number}")
            session.run(f"pip install part{number}")
        session.edit(f"src/part{number}.py")
        session.run(f"make test-{number}")
        said = " ".join(self.sentence() for _ in range(self._shape.sentences))
        session.reply(f"{said}\n\nStill to do:\n- Move part {number + 1} on {session.branch}")

    def _write_commits(self) -> None:
        shape, stream = self._shape, []
        for number in range(shape.commits):
            age = (400 - 300 * number / shape.commits) * _DAY
            stream.append(self._commit("main", f"src/part{number % 200}.py", f"# {number}", age))
        for number in range(shape.branches):
            stream.append(f"reset refs/heads/task-{number}\nfrom refs/heads/main\n")
            stream.append(self._commit(f"task-{number}", f"tasks/{number}.py", f"# {number}", 25 * _DAY))
        stream += [self._commit("main", f"tasks/{n}.py", f"# {n}", 5 * _DAY) for n in range(0, shape.branches, 2)]
        command = ["git", "fast-import", "--quiet", "--force"]
        subprocess.run(command, cwd=self.project, env=self.box.env, input="".join(stream).encode(), check=True)
        self.box.git(self.project, "checkout", "--force", "main")

    def _commit(self, branch: str, path: str, content: str, age: float) -> str:
        message = f"{self.sentence()[:60]}\n\n{self.sentence()}"
        return (
            f"commit refs/heads/{branch}\ncommitter dev <dev@example.com> {time.time() - age:.0f} +0000\n"
            f"data {len(message.encode())}\n{message}\nM 100644 inline {path}\ndata {len(content)}\n{content}\n"
        )
