"""Read the git checkout around a folder. This runs on every prompt, so it starts no git."""

import re
from pathlib import Path
from typing import NamedTuple

_BRANCH_PREFIX = "ref: refs/heads/"
_SUBMODULE_PATH = re.compile(r'^\s*path\s*=\s*"?(.+?)/?"?\s*$', re.MULTILINE)


class Checkout(NamedTuple):
    top: Path
    git: Path  # The folder that holds its HEAD. That of a worktree or a submodule lies elsewhere.

    @property
    def branch(self) -> str:
        """The branch that is checked out, or "HEAD" if none is, as the hosts record it."""
        try:
            head = (self.git / "HEAD").read_text("utf-8", "replace").strip()
        except OSError:
            return ""
        if head == f"{_BRANCH_PREFIX}.invalid":  # The repository keeps its refs in a reftable, which only git reads.
            return ""
        return head.removeprefix(_BRANCH_PREFIX) if head.startswith(_BRANCH_PREFIX) else "HEAD"


def around(path: Path) -> Checkout | None:
    for folder in (path, *path.parents):
        # A repository of dotfiles does not make everything in the home folder one project.
        if folder != path and folder == Path.home():
            break
        git = folder / ".git"
        try:
            if git.is_file():
                return Checkout(folder, folder / git.read_text().removeprefix("gitdir:").strip())
            if git.is_dir():
                return Checkout(folder, git)
        except (OSError, ValueError):
            break
    return None


def superproject(path: Path) -> Path | None:
    """Return the top of the checkout that has the one around the path as a submodule, if any does."""
    inner = around(path)
    outer = around(inner.top.parent) if inner else None
    if not inner or not outer or outer.top in (inner.top, Path.home()):
        return None
    try:
        listed = _SUBMODULE_PATH.findall((outer.top / ".gitmodules").read_text("utf-8", "replace"))
    except OSError:
        return None
    return outer.top if inner.top.relative_to(outer.top).as_posix() in listed else None
