"""Find the git or Jujutsu checkout around a folder. This runs on every prompt, so it starts no process."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from memshare import files

_BRANCH_PREFIX = "ref: refs/heads/"
_SUBMODULE_PATH = re.compile(r'^\s*path\s*=\s*"?(.+?)/?"?\s*$', re.MULTILINE)


class Checkout(NamedTuple):
    top: Path
    root: Path  # The top of the repository's main checkout, or the repository itself if it is bare.
    git: Path  # The folder that holds this checkout's HEAD. A Jujutsu workspace has no HEAD in it.
    common: Path  # The folder that holds the config, refs and objects, which all worktrees share.

    @property
    def branch(self) -> str:
        """The branch that is checked out, or "HEAD" if none is, as the hosts record it. Empty if it is not known."""
        head = _text(self.git / "HEAD")
        if head in ("", f"{_BRANCH_PREFIX}.invalid"):  # The second means a reftable, which only git reads.
            return ""
        return head.removeprefix(_BRANCH_PREFIX) if head.startswith(_BRANCH_PREFIX) else "HEAD"


def around(path: Path) -> Checkout | None:
    """Return the nearest checkout that holds the path."""
    for folder in (path, *path.parents) if path.is_absolute() else ():
        # A repository of dotfiles does not make everything in the home folder one project.
        if folder != path and folder == Path.home():
            break
        if checkout := at(folder):
            return checkout
    return None


def at(top: Path) -> Checkout | None:
    """Return the checkout that has this folder as its top."""
    if git := _folder_or_pointer(top / ".git"):
        if not (common := _folder_or_pointer(git / "commondir")):  # Only a worktree has that file.
            return Checkout(top, top, git, git)
        return Checkout(top, common.parent if common.name == ".git" else common, git, common)
    if repository := _folder_or_pointer(top / ".jj" / "repo"):
        common = _folder_or_pointer(repository / "store" / "git_target") or repository
        return Checkout(top, repository.parent.parent, top / ".jj", common)
    return None


def superproject(path: Path) -> Path | None:
    """Return the top of the checkout that has the one around the path as a submodule, if any does."""
    inner = around(path)
    outer = around(inner.top.parent) if inner else None
    if not inner or not outer or outer.top in (inner.top, Path.home()):
        return None
    listed = _SUBMODULE_PATH.findall(_text(outer.top / ".gitmodules"))
    return outer.top if inner.top.relative_to(outer.top).as_posix() in listed else None


def _folder_or_pointer(path: Path) -> Path | None:
    """Return the path if it is a folder, or else the folder that the file at this path names."""
    if os.path.isdir(path):
        return path
    target = _text(path).removeprefix("gitdir:").strip()
    return files.real(path.parent / target) if target and "\0" not in target else None


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8", "replace").strip() if os.path.isfile(path) else ""
    except OSError:
        return ""
