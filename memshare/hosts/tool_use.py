"""What a tool call means, whichever coding agent made it."""

import re
from typing import Literal

from memshare.lenient_json import dig

_FORGET_TOOL = re.compile(r"(?:mcp__)?[\w-]*memshare[\w-]*[_-]forget")
_FORGET_IN_SHELL = re.compile(r"(?:^|[;&|/] *)memshare forget\b", re.MULTILINE)
_CREATES_PULL_REQUEST = re.compile(r"\b(?:gh pr|glab mr) create\b")
_PULL_REQUEST = re.compile(r"^https://\S+/(?:pull|merge_requests)/(\d{1,9})\s*$", re.MULTILINE)
_GIT_HERE = re.compile(r"(?:^|[;&] *)git (?:checkout|switch|commit|status)\b")
_LEAVES_FOLDER = re.compile(r"\b(?:cd|pushd) ")
_NAMES_BRANCH = re.compile(
    r"^(?:Switched to (?:a new |and reset )?branch '(\S+)'|\[(\S+) [0-9a-f]{7,}\] |On branch (\S+)$)", re.MULTILINE
)
_MARKS = {"completed": "x", "deleted": "-", "cancelled": "-"}


def forgetting(tool: str, arguments: object = None, command: str = "") -> Literal["forget", "skip"] | None:
    """Return the kind of entry that marks a call of our `forget`, as a tool or in a shell command."""
    if not (_FORGET_TOOL.fullmatch(tool) or _FORGET_IN_SHELL.search(command)):
        return None
    return "skip" if dig(arguments, bool, "dry_run") or "--dry-run" in command else "forget"


def created_pull_request(command: str, output: str) -> str | None:
    """Return the number of the pull request that a command opened."""
    link = _PULL_REQUEST.search(output) if _CREATES_PULL_REQUEST.search(command) else None
    return link[1] if link else None


def branch_shown(command: str, output: str) -> str:
    """Return the branch that a git command shows to be checked out in the folder where it started."""
    named = _NAMES_BRANCH.findall(output) if _GIT_HERE.search(command) and not _LEAVES_FOLDER.search(command) else []
    return "".join(named[-1]) if named else ""


def task_line(status: str, id: str, text: str) -> str:
    """Return a line of an entry of the kind "tasks"."""
    return " ".join(filter(None, [f"[{_MARKS.get(status, ' ')}]", id and f"#{id}", *text.split()]))
