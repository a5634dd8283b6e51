"""Real repositories, with commits at chosen times."""

import os
import subprocess
import time
from pathlib import Path

from memshare.index.catalog import COMMIT


class Git:
    def __init__(self, folder):
        self.folder = Path(folder)

    def __call__(self, *arguments, at=None, author="dev", stdin=b""):
        variables = {"DATE": f"@{int(at or time.time())} +0000", "NAME": author, "EMAIL": f"{author}@example.com"}
        identity = {f"GIT_{role}_{key}": variables[key] for role in ("AUTHOR", "COMMITTER") for key in variables}
        done = subprocess.run(
            ["git", *map(str, arguments)], cwd=self.folder, env=os.environ | identity, input=stdin, capture_output=True
        )
        assert not done.returncode, done.stderr
        return done.stdout.decode(errors="replace").strip()

    def commit(self, message, files=None, days_ago=0, *options, at=None, author="dev"):
        """Commit the files, given as their new contents or None to delete one, and return the hash."""
        for name, content in (files or {}).items():
            (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if content is None else path.write_text(content)
        self("add", "--all")
        at, text = at or time.time() - days_ago * 86400, message if isinstance(message, bytes) else message.encode()
        self("commit", "--allow-empty", "--file=-", *options, at=at, author=author, stdin=text)
        return self("rev-parse", "HEAD")


def start(machine, project="shop"):
    """Give a machine's repository a first commit, a year old."""
    git = Git(machine.folder(project))
    git("init")
    git("symbolic-ref", "HEAD", "refs/heads/main")
    git("config", "user.email", "dev@example.com")
    git.commit("Start", days_ago=365)
    return git


def read(machine, project="shop"):
    """Have the project's commits read, and return the messages that the index has, oldest first."""
    machine.call("ingest", paths=[], wait=True, folder=machine.folder(project))
    return [row.text for row in machine.state.catalog.select("kind = ? ORDER BY time", COMMIT)]
