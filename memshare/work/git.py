"""Ask git what a repository's branches hold. Nothing here changes a repository, or fetches from its remote.

Commits are given by their hashes. Their messages come from the index, where they are masked and can be forgotten.
"""

import os
import subprocess
import threading
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

SHARED_BRANCHES = ("main", "master", "trunk", "develop")  # Their sessions need have nothing in common.
MOST_COMMITS = 1000
_PLACES = ("refs/heads/", "refs/remotes/origin/", "refs/remotes/upstream/")
_MOST_FILES = 200
_SETTINGS = (
    # A repository's own settings could have git run a program, and a partial clone would fetch what it lacks.
    "core.fsmonitor=false",
    "log.showSignature=false",
    "protocol.allow=never",
    "i18n.logOutputEncoding=UTF-8",
    "log.follow=false",
    "log.showRoot=false",  # The oldest commit of a shallow clone would seem to add every file.
)
PATCH = ("--patch", "--unified=0", "--no-ext-diff", "--no-textconv", "--no-color", "--no-renames")


class Commit(NamedTuple):
    hash: str
    time: float  # When it was first written. An amendment or a rebase keeps that.
    email: str


class Ref(NamedTuple):
    name: str  # In full.
    tip: str
    time: float  # When its tip was committed.
    worktree: str  # Where it is checked out, if anywhere.
    target: str  # The ref that it stands for, if it is a remote's HEAD.

    @property
    def branch(self) -> str:
        name = self.target or self.name
        return next((name.removeprefix(place) for place in _PLACES if name.startswith(place)), name)


def is_repository(root: Path) -> bool:
    """Return whether a project's root is a repository itself, with or without a work tree."""
    return root.is_absolute() and any(os.path.exists(root / name) for name in (".git", "objects"))


def run(top: Path, *arguments: str, text: str = "", seconds: float = 4) -> str:
    """Return what git prints for this input, or "" if it fails, is missing or takes too long."""
    command, environment = _command(top, arguments), _environment(top)
    try:
        done = subprocess.run(command, input=text.encode(), capture_output=True, env=environment, timeout=seconds)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else done.stdout.decode(errors="replace")


def stream(top: Path, *arguments: str, seconds: float) -> Iterator[bytes]:
    """Yield the lines that git prints until it ends or the time is up."""
    command, nowhere = _command(top, arguments), subprocess.DEVNULL
    with (
        suppress(OSError),
        subprocess.Popen(command, stdin=nowhere, stdout=subprocess.PIPE, stderr=nowhere, env=_environment(top)) as git,
    ):
        (timer := threading.Timer(seconds, git.kill)).start()
        try:
            yield from git.stdout or ()
        finally:
            timer.cancel()


def _command(top: Path, arguments: Sequence[str]) -> list[str]:
    settings = (part for setting in _SETTINGS for part in ("-c", setting))
    return ["git", "-C", str(top), "--literal-pathspecs", "--no-optional-locks", *settings, *arguments]


def _environment(top: Path) -> dict[str, str]:
    """Keep git to this repository. A server that was started from a git hook has variables that name another."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("GIT_") or "CONFIG" in name}
    return kept | {"GIT_CEILING_DIRECTORIES": str(top.parent), "GIT_NO_LAZY_FETCH": "1", "GIT_TERMINAL_PROMPT": "0"}


class Repository:
    """One checkout's repository, for the length of a request."""

    def __init__(self, top: Path) -> None:
        self.top = top

    def ref(self, branch: str) -> Ref | None:
        """Return the local branch, or else a remote one of that name."""
        local, *remote = (place + branch for place in _PLACES)
        return self._refs.get(local) or next(filter(None, map(self._remote_refs.get, remote)), None)

    @cached_property
    def bases(self) -> list[Ref]:
        """The branches that work is merged into, here and on the remotes: the shared ones, and a remote's default."""
        names = {*SHARED_BRANCHES, *(ref.branch for ref in self._refs.values() if ref.target)}
        return [ref for ref in self._refs.values() if ref.branch in names]

    @property
    def tips(self) -> set[str]:
        """The last commits of the local branches and the bases. Other people's unmerged branches are left out."""
        return {ref.tip for ref in self._refs.values()} or set(run(self.top, "rev-parse", "--verify", "HEAD").split())

    def is_merged(self, ref: Ref, since: float) -> bool:
        """Return whether the branch has commits of its own, and a base has them all, even squashed or rebased.

        `since` is when the work on it is known to have begun.
        """
        if ref.name not in self._contained:
            return any(_is_copied(self.top, ref.tip, base) for base in {base.tip for base in self.bases})
        # A base also contains a branch that has no commit yet. The branch's log of moves tells the two apart.
        moves = run(self.top, "log", "--walk-reflogs", "--format=%gs", ref.name, "--").splitlines()
        if not moves or not moves[-1].startswith("branch: Created"):
            return ref.time >= since - 1 or not ref.name.startswith(_PLACES[0])
        is_from_remote = moves[-1].endswith(f"/{ref.branch}")
        return is_from_remote or any(move.startswith(("commit", "cherry-pick", "revert", "am:")) for move in moves)

    def unmerged_commits(self, ref: Ref) -> list[Commit]:
        """Return the branch's commits that no base has, oldest first."""
        return _unmerged(self.top, ref.tip, *(base.tip for base in self.bases)) if self.bases else []

    def own_commits(self, ref: Ref, since: float) -> list[Commit]:
        """Return what the user has committed to the branch since a time, oldest first."""
        found = _log(self.top, f"--since=@{since:.0f} +0000", ref.tip)
        return [commit for commit in found if self._email in ("", commit.email.lower())]

    def arrivals(self, refs: Iterable[Ref], since: float) -> list[Commit]:
        """Return the commits that have landed on these branches since a time, whenever they were written."""
        tips = sorted({ref.tip for ref in refs if ref.time > since})
        before = "rev-list", "--first-parent", "--max-count=1", f"--until=@{since:.0f} +0000"
        then = [f"^{hash}" for tip in tips for hash in run(self.top, *before, tip, "--").split()]
        return _log(self.top, *tips, *then) if tips else []

    @cached_property
    def _refs(self) -> dict[str, Ref]:
        """The local branches and the remotes' bases. A remote can have thousands of other branches."""
        return self._list(_PLACES[0], *(place + name for place in _PLACES[1:] for name in ("HEAD", *SHARED_BRANCHES)))

    @cached_property
    def _remote_refs(self) -> dict[str, Ref]:
        return self._list(*_PLACES[1:])

    def _list(self, *patterns: str) -> dict[str, Ref]:
        form = "--format=%(refname)%00%(objectname)%00%(committerdate:unix)%00%(worktreepath)%00%(symref)"
        lines = run(self.top, "for-each-ref", form, *patterns).split("\n")
        rows = (fields for line in lines if len(fields := line.split("\0")) == len(Ref._fields))
        return {name: Ref(name, tip, float(at or 0), worktree, target) for name, tip, at, worktree, target in rows}

    @cached_property
    def _contained(self) -> Collection[str]:
        options = [f"--merged={base.tip}" for base in self.bases]
        return set(run(self.top, "for-each-ref", "--format=%(refname)", *options, *_PLACES).split()) if options else ()

    @cached_property
    def _email(self) -> str:
        return run(self.top, "config", "user.email").strip().lower()


def has_uncommitted(worktree: Path, files: Sequence[str]) -> bool:
    """Return whether any of these files differs from its last commit, or has never been in one."""
    return bool(files) and bool(run(worktree, "status", "--porcelain", "-unormal", "--", *files[:_MOST_FILES]))


@lru_cache(maxsize=1024)
def _unmerged(top: Path, tip: str, *bases: str) -> list[Commit]:
    return _log(top, tip, *(f"^{base}" for base in bases))


def _log(top: Path, *arguments: str) -> list[Commit]:
    form = "--format=%H %at %ae", f"--max-count={MOST_COMMITS}"
    rows = (line.split(" ", 2) for line in run(top, "log", "--no-merges", *form, *arguments, "--").split("\n"))
    return [Commit(hash, float(at or 0), email) for hash, at, email in reversed(list(rows)[:-1])]


@lru_cache(maxsize=2048)
def _is_copied(top: Path, tip: str, base: str) -> bool:
    """Return whether the base has a branch's changes as new commits: all in one, or each in its own."""
    files = run(top, "diff", "--name-only", "--no-renames", "-z", f"{base}...{tip}", "--").split("\0")[:-1]
    if not files:
        return False
    log = "log", "--no-merges", "--format=commit %H", f"--max-count={MOST_COMMITS}", *PATCH
    if not (landed := _patch_ids(top, *log, "--full-diff", f"{tip}..{base}", "--", *files[:_MOST_FILES])):
        return False
    forms = ("diff", *PATCH, f"{base}...{tip}", "--"), (*log, f"{base}..{tip}", "--")
    return any((ids := _patch_ids(top, *form)) and ids <= landed for form in forms)


def _patch_ids(top: Path, *arguments: str) -> set[str]:
    """Return an id for each change that a command prints. It is the same wherever the change is applied."""
    patches = run(top, *arguments)
    listed = run(top, "patch-id", "--stable", text=patches) if patches else ""
    return {line.partition(" ")[0] for line in listed.splitlines()}
