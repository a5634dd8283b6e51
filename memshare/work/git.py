"""Ask git what a repository's branches hold. Nothing here changes a repository, or fetches from its remote."""

import os
import subprocess
from collections.abc import Collection, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

SHARED_BRANCHES = ("main", "master", "trunk", "develop")  # Their sessions need have nothing in common.
_SECONDS = 20
_MOST_COMMITS = 1000
_MOST_FILES = 200
# A repository's own settings could have git run a program, and a partial clone would fetch what it lacks.
_SETTINGS = ("core.fsmonitor=false", "log.showSignature=false", "protocol.allow=never", "core.quotePath=false")
PATCH = ("--patch", "--unified=0", "--no-ext-diff", "--no-textconv", "--no-color", "--no-renames")


class Commit(NamedTuple):
    hash: str
    time: float  # When it was first written. An amendment or a rebase keeps that.
    author: str
    email: str
    subject: str
    files: list[str]


class Ref(NamedTuple):
    name: str  # In full.
    tip: str
    time: float  # When its tip was committed.
    worktree: str  # Where it is checked out, if anywhere.


def is_repository(root: Path) -> bool:
    """Return whether a project's root is a repository itself, with or without a work tree."""
    return root.is_absolute() and any(os.path.exists(root / name) for name in (".git", "objects"))


def command(top: Path, *arguments: str) -> list[str]:
    settings = (part for setting in _SETTINGS for part in ("-c", setting))
    return ["git", "-C", str(top), "--literal-pathspecs", "--no-optional-locks", *settings, *arguments]


def environment() -> dict[str, str]:
    return {**os.environ, "GIT_NO_LAZY_FETCH": "1", "GIT_TERMINAL_PROMPT": "0"}


def run(top: Path, *arguments: str, text: str = "") -> str:
    """Return what git prints for this input, or "" if it fails or is missing."""
    try:
        done = subprocess.run(
            command(top, *arguments), input=text.encode(), capture_output=True, env=environment(), timeout=_SECONDS
        )
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else done.stdout.decode(errors="replace")


class Repository:
    """One checkout's repository, for the length of a request."""

    def __init__(self, top: Path) -> None:
        self.top = top

    def ref(self, branch: str) -> Ref | None:
        """Return the local branch, or else the remote one of that name."""
        return self._refs.get(f"refs/heads/{branch}") or self._refs.get(f"refs/remotes/origin/{branch}")

    @cached_property
    def bases(self) -> list[Ref]:
        """The branches that work is merged into, here and on the remote."""
        names = [f"refs/{place}/{name}" for name in SHARED_BRANCHES for place in ("heads", "remotes/origin")]
        return [self._refs[name] for name in (*names, "refs/remotes/origin/HEAD") if name in self._refs]

    @property
    def tips(self) -> set[str]:
        """The last commits of the local branches and the bases. Other people's unmerged branches are left out."""
        return {ref.tip for ref in self._refs.values() if ref.name.startswith("refs/heads/") or ref in self.bases}

    def is_merged(self, ref: Ref) -> bool:
        """Return whether the branch has commits of its own, and a base has them all, even squashed or rebased."""
        if ref.name not in self._contained:
            return any(_is_copied(self.top, ref.tip, base) for base in {base.tip for base in self.bases})
        # A base also contains a branch that has no commit yet. The branch's log of moves tells the two apart.
        moves = run(self.top, "log", "--walk-reflogs", "--format=%gs", ref.name, "--").splitlines()
        is_new = bool(moves) and moves[-1].startswith("branch: Created") and ref.name.startswith("refs/heads/")
        return not is_new or any(move.startswith(("commit", "cherry-pick", "revert", "am:")) for move in moves)

    def unmerged_commits(self, ref: Ref) -> list[Commit]:
        """Return the branch's commits that no base has, oldest first."""
        return self._log("--no-merges", ref.tip, *(f"^{base.tip}" for base in self.bases)) if self.bases else []

    def own_commits(self, ref: Ref, since: float) -> list[Commit]:
        """Return what the user has committed to the branch since a time, oldest first."""
        found = self._log("--no-merges", f"--since=@{since:.0f} +0000", ref.tip)
        return [commit for commit in found if self._email in ("", commit.email.lower())]

    def arrivals(self, refs: Sequence[Ref], since: float) -> list[Commit]:
        """Return the commits and merges that have landed on these branches since a time, with their files."""
        options = "--first-parent", "-m", "--name-only", "--no-renames", f"--since=@{since + 1:.0f} +0000"
        return self._log(*options, *{ref.tip for ref in refs}) if refs else []

    def _log(self, *arguments: str) -> list[Commit]:
        form = "--format=%x00%H%n%at%n%an%n%ae%n%s"
        output = run(self.top, "log", form, f"--max-count={_MOST_COMMITS}", *arguments, "--")
        rows = (record.split("\n") for record in reversed(output.split("\0")[1:]))
        return [
            Commit(hash, float(at or 0), author, email, subject, list(filter(None, files)))
            for hash, at, author, email, subject, *files in rows
        ]

    @cached_property
    def _refs(self) -> dict[str, Ref]:
        form = "--format=%(refname)%00%(objectname)%00%(committerdate:unix)%00%(worktreepath)"
        lines = run(self.top, "for-each-ref", form, "refs/heads", "refs/remotes/origin").split("\n")
        rows = (fields for line in lines if len(fields := line.split("\0")) == len(Ref._fields))
        return {name: Ref(name, tip, float(at or 0), worktree) for name, tip, at, worktree in rows}

    @cached_property
    def _contained(self) -> Collection[str]:
        options = [f"--merged={base.tip}" for base in self.bases]
        return set(run(self.top, "for-each-ref", "--format=%(refname)", *options).split()) if options else ()

    @cached_property
    def _email(self) -> str:
        return run(self.top, "config", "user.email").strip().lower()


@lru_cache(maxsize=2048)
def _is_copied(top: Path, tip: str, base: str) -> bool:
    """Return whether the base has a branch's changes as new commits: all in one, or each in its own."""
    files = run(top, "diff", "--name-only", "--no-renames", "-z", f"{base}...{tip}", "--").split("\0")[:-1]
    if not files:
        return False
    log = "log", "--no-merges", "--format=commit %H", f"--max-count={_MOST_COMMITS}", *PATCH
    if not (landed := _patch_ids(top, *log, "--full-diff", f"{tip}..{base}", "--", *files[:_MOST_FILES])):
        return False
    forms = ("diff", *PATCH, f"{base}...{tip}", "--"), (*log, f"{base}..{tip}", "--")
    return any((ids := _patch_ids(top, *form)) and ids <= landed for form in forms)


def _patch_ids(top: Path, *arguments: str) -> set[str]:
    """Return an id for each change that a command prints. It is the same wherever the change is applied."""
    patches = run(top, *arguments)
    listed = run(top, "patch-id", "--stable", text=patches) if patches else ""
    return {line.partition(" ")[0] for line in listed.splitlines()}
