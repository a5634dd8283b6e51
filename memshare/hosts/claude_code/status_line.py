"""Our command as Claude Code's status line. The setting holds one command, so the user's own is never replaced."""

import os
import shlex
import sys
from pathlib import Path
from typing import Any

from memshare.errors import MemshareError
from memshare.home import Home
from memshare.hosts.claude_code import settings_file
from memshare.hosts.installer import steps
from memshare.hosts.installer.edits import Value
from memshare.lenient_json import dig

_ARGUMENTS = ["-P", "-m", "memshare", "statusline"]


def edit_of(path: Path, home: Home) -> Value:
    value = {"type": "command", "command": _command(home)}
    return Value(
        what="the status line", path=path, keys=("statusLine",), value=value, is_ours=_is_ours, is_backed_up=False
    )


def switch(home: Home, is_on: bool) -> list[str]:
    edit = edit_of(settings_file.user_file(), home)
    said = list(steps.Plan([edit], is_removal=not is_on).apply())
    if is_on and not steps.present([edit]):
        advice = f" To show both, have yours pass its input on to: {_command(home)}"
        raise MemshareError("\n".join(said) + (advice if edit.is_blocked(steps.read(edit.path)) else ""))
    return said or ["memshare's status line was not on."]


def _command(home: Home) -> str:
    moved = ["env", f"MEMSHARE_HOME={home.root}"] if os.environ.get("MEMSHARE_HOME") else []
    return shlex.join([*moved, sys.executable, *_ARGUMENTS])


def _is_ours(setting: Any) -> bool:
    """Tell whether it is a command as memshare writes it. One of the user's that also runs ours is not."""
    command = dig(setting, str, "command")
    try:
        words = shlex.split(command)
    except ValueError:
        return False
    is_moved = len(words) > 2 and words[0] == "env" and words[1].startswith("MEMSHARE_HOME=")
    return words[3 if is_moved else 1 :] == _ARGUMENTS and shlex.join(words) == command
