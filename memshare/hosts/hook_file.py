"""Our entries in a host's JSON file of hooks. Each host describes its hooks in a table, and this installs them."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson

from memshare import files
from memshare.home import Home, hook_script
from memshare.hook.transport import PROBE_SESSION
from memshare.hosts.json_file import JsonFile
from memshare.lenient_json import dig

# Longer than the hook's own deadline: a client that times a hook out also kills the server that it was starting.
_TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class HookTable:
    arguments: Mapping[str, str]  # The hook script's argument for each of the host's events. See hook.HOOKS.
    matchers: Mapping[str, str] = field(default_factory=dict)  # The tool that an event is limited to.
    timeouts: Mapping[str, int] = field(default_factory=dict)  # Where the host allows less than the usual.
    trusts_by_position: bool = False  # A hook of the user's that moves in the file loses their approval.

    def command(self, event: str, home: Home) -> str:
        words = [_quote(sys.executable), "-I", "-S", _quote(hook_script()), self.arguments[event]]
        if os.environ.get("MEMSHARE_HOME"):
            words.append(_quote(home.root))
        # With the script gone, Python exits 2, and the client takes that as an order to block the prompt.
        return f"{' '.join(words)} 2>/dev/null || /bin/sh {_quote(home.fallback)} 2>/dev/null || true"

    def group(self, event: str, home: Home) -> dict[str, Any]:
        timeout = self.timeouts.get(event, _TIMEOUT_SECONDS)
        matcher = {"matcher": self.matchers[event]} if event in self.matchers else {}
        return {**matcher, "hooks": [{"type": "command", "command": self.command(event, home), "timeout": timeout}]}

    def settings(self, home: Home) -> dict[str, Any]:
        """Return settings that hold our hooks and nothing else."""
        return {"hooks": {event: [self.group(event, home)] for event in self.arguments}}

    def is_ours(self, hook: Any) -> bool:
        """Recognise a hook by its command, since a client may delete keys that it does not know."""
        ours = rf" -I -S '.*/hooks/memshare_hook\.py' (?:{'|'.join(self.arguments.values())})\b"
        return isinstance(hook, dict) and bool(re.search(ours, str(hook.get("command"))))


class HookFile(JsonFile):
    table: HookTable  # Set by each host's subclass.

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        if not isinstance(hooks := self.content.get("hooks", {}), dict):
            raise self.invalid('has a "hooks" that is not an object')
        for event in self.table.arguments:
            if not isinstance(hooks.get(event, []), list):
                raise self.invalid(f'has a "hooks.{event}" that is not a list')

    def our_commands(self, event: str) -> list[str]:
        groups = self._groups(event)
        return [groups[group]["hooks"][place]["command"] for group, place in self.our_positions(event)]

    def our_positions(self, event: str) -> list[tuple[int, int]]:
        """Return the number of the group, and the number within it, of each of our hooks."""
        groups, is_ours = enumerate(dig(group, list, "hooks") for group in self._groups(event)), self.table.is_ours
        return [(group, place) for group, hooks in groups for place, hook in enumerate(hooks) if is_ours(hook)]

    def add_hooks(self, home: Home) -> None:
        for event in self.table.arguments:
            if self.our_commands(event) != [self.table.command(event, home)]:
                self._remove_from(event)
                self.content.setdefault("hooks", {}).setdefault(event, []).append(self.table.group(event, home))

    def remove_hooks(self) -> None:
        for event in [event for event in self.table.arguments if self.our_commands(event)]:
            self._remove_from(event)
            if not self._groups(event):
                del self.content["hooks"][event]
            if not self.content["hooks"]:
                del self.content["hooks"]

    def _groups(self, event: str) -> list[Any]:
        return dig(self.content, list, "hooks", event)

    def _remove_from(self, event: str) -> None:
        """Take our hooks out. Where positions count, an emptied group stays if any comes after it."""
        groups = self._groups(event)
        for number in sorted({group for group, _ in self.our_positions(event)}, reverse=True):
            group = groups[number]
            group["hooks"] = [hook for hook in group["hooks"] if not self.table.is_ours(hook)]
            if not group["hooks"] and (number == len(groups) - 1 or not self.table.trusts_by_position):
                del groups[number]


def install_fallback(home: Home) -> None:
    """Copy into the data folder the script that a hook's command runs if Python cannot run ours."""
    files.replace(home.fallback, hook_script().with_name(home.fallback.name).read_bytes())


def missing_program(command: str) -> str | None:
    """Return the interpreter or the script of one of our hooks' commands, if it no longer exists."""
    python, _, _, script, *_ = shlex.split(command)
    return next((path for path in (python, script) if not Path(path).exists()), None)


def is_answered(command: str, environment: Mapping[str, str], **fields: str) -> bool:
    """Run a prompt hook as its host would, with these further fields, and tell whether the server answered."""
    event = {"session_id": PROBE_SESSION, "prompt": "why does the deployment time out?", **fields}
    done = subprocess.run(command, shell=True, input=orjson.dumps(event), env=environment, capture_output=True)
    return done.stdout == PROBE_SESSION.encode()


def _quote(path: object) -> str:
    # Unlike shlex.quote, always add quotes, so that `is_ours` has one form to match.
    return "'" + str(path).replace("'", "'\"'\"'") + "'"
