"""The commands of our hooks, and the table of hooks that several agents have in their settings."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import orjson

from memshare.home import Home, hook_script
from memshare.hook.transport import PROBE_SESSION
from memshare.hosts.installer import steps
from memshare.hosts.installer.edits import Setting
from memshare.hosts.installer.syntax import Keys, Unusable
from memshare.lenient_json import dig

_NAME_IN_COMMAND = re.compile(r" -I -S '.*/hooks/memshare_hook\.py' ([\w-]+)")


class Hook(NamedTuple):
    event: str  # As the host calls it.
    name: str  # The hook script's argument.
    matcher: str = ""  # The tool that it is limited to.
    # Longer than the hook's own deadline: a client that times a hook out also kills the server that it was starting.
    timeout: int = 10
    is_async: bool = False


@dataclass(frozen=True, kw_only=True)
class Hooks(Setting):
    """Our hooks, in a table of events, groups and handlers. Ours for another host are copies, and are taken out."""

    home: Home
    hooks: Sequence[Hook]
    trusts_by_position: bool = False  # A hook of the user's that moves in the file loses their approval.
    what: str = "the hooks"
    keys: Keys = ("hooks",)
    kind = dict

    def with_ours(self, value: Any) -> Any:
        table, wanted = dict(value or {}), self._groups()
        for event in [*wanted, *table.keys() - wanted]:
            if not isinstance(groups := table.get(event, []), list) and event in wanted:
                raise Unusable(f"has something unexpected at hooks.{event}")
            commands = [handler["command"] for handler in dig(wanted, list, event, "hooks")]
            if [command for _, _, command in _ours_in(groups)] != commands:
                table[event] = self._others(groups) + ([wanted[event]] if commands else [])
        return {event: groups for event, groups in table.items() if groups or groups == (value or {}).get(event)}

    def without_ours(self, value: Any) -> Any:
        changed = {event: self._others(groups) for event, groups in value.items() if any(_ours_in(groups))}
        table = {event: groups for event, groups in (value | changed).items() if groups or event not in changed}
        return table or (None if changed else table)

    def fault(self, content: bytes | None) -> str:
        found = [(event, command) for event, _, _, command in self.located(content)]
        names, wanted = [(event, name_in(command)) for event, command in found], [hook[:2] for hook in self.hooks]
        if gone := next(filter(None, (missing_program(command) for _, command in found)), None):
            return f"has hooks that run {gone}, which is gone"
        if extra := [name for name in names if name not in wanted or names.count(name) > 1]:
            return f"has a copy of our hook `{extra[0][1]}` that does not belong there"
        missing = [name for event, name in wanted if (event, name) not in names]
        return f"lacks hooks of this release ({', '.join(missing)})" if missing else ""

    def located(self, content: bytes | None) -> list[tuple[str, int, int, str]]:
        """Return each hook of ours: its event, the number of its group, its number in that, and its command."""
        return [
            (event, *found) for event, groups in (self.value_in(content) or {}).items() for found in _ours_in(groups)
        ]

    def installed_command(self, name: str) -> str:
        return next((command for *_, command in self.located(steps.read(self.path)) if name_in(command) == name), "")

    def _groups(self) -> dict[str, Any]:
        groups: dict[str, Any] = {}
        for hook in self.hooks:
            group = groups.setdefault(hook.event, ({"matcher": hook.matcher} if hook.matcher else {}) | {"hooks": []})
            handler = {"type": "command", "command": shell_command(self.home, hook.name), "timeout": hook.timeout}
            group["hooks"].append(handler | ({"async": True} if hook.is_async else {}))
        return groups

    def _others(self, groups: list[Any]) -> list[Any]:
        """Take our hooks out. Where positions count, an emptied group stays if any comes after it."""
        kept: list[Any] = []
        for group in reversed(groups):
            if not any(_ours_in([group])):
                kept.insert(0, group)
            elif (rest := [each for each in group["hooks"] if not name_in(dig(each, str, "command"))]) or (
                kept and self.trusts_by_position
            ):
                kept.insert(0, group | {"hooks": rest})
        return kept


def shell_command(home: Home, name: str) -> str:
    words = [_quote(sys.executable), "-I", "-S", _quote(hook_script()), name]
    if os.environ.get("MEMSHARE_HOME"):
        words.append(_quote(home.root))
    # With the script gone, Python exits 2, and the client takes that as an order to block the prompt.
    return f"{' '.join(words)} 2>/dev/null || /bin/sh {_quote(home.fallback)} 2>/dev/null || true"


def plugin_command(home: Home, name: str) -> list[str]:
    """Return a hook's command for a plugin, which runs it without a shell."""
    return [sys.executable, "-I", "-S", str(hook_script()), name, str(home.root)]


def name_in(command: str) -> str:
    """Return the hook's name, if the command is one of ours. No marker would do: clients delete unknown keys."""
    return found[1] if (found := _NAME_IN_COMMAND.search(command)) else ""


def missing_program(command: str) -> str | None:
    """Return the interpreter or the script of one of our commands, if it no longer exists."""
    words = shlex.split(command)
    python, _, _, script = words[words.index("-I") - 1 :][:4]
    return next((path for path in (python, script) if not os.path.exists(path)), None)


def is_answered(command: str, environment: Mapping[str, str]) -> bool:
    """Run a prompt hook, and tell whether the server answered."""
    event = orjson.dumps({"session_id": PROBE_SESSION, "prompt": "why does the deployment time out?"})
    done = subprocess.run(command, shell=True, input=event, env=environment, capture_output=True)
    return done.stdout == PROBE_SESSION.encode()


def _ours_in(groups: Any) -> Iterator[tuple[int, int, str]]:
    for number, group in enumerate(dig(groups, list)):
        for place, handler in enumerate(dig(group, list, "hooks")):
            if name_in(command := dig(handler, str, "command")):
                yield number, place, command


def _quote(path: object) -> str:
    # Unlike shlex.quote, always add quotes, so that `name_in` has one form to match.
    return "'" + str(path).replace("'", "'\"'\"'") + "'"
