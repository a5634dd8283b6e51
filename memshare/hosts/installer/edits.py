"""The kinds of change that a host can ask for. Each is a function of a file's content, None if it is missing."""

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from memshare.home import Home
from memshare.hosts.installer.syntax import JSON, Keys, Syntax, Unusable
from memshare.lenient_json import dig

NAME = "memshare"  # Of our MCP server, and of our entry wherever else one needs a name.
# The tools that only read, and only in the agent's own project. No other may be allowed to run unasked.
UNASKED_TOOLS = ("search", "show", "timeline", "sessions", "about")
_MCP_ARGUMENTS = ["-P", "-m", "memshare", "mcp"]


@dataclass(frozen=True, kw_only=True)
class Edit(ABC):
    what: str  # As the user is told, such as "the hooks".
    path: Path
    is_wanted: bool = True  # If not, installing takes it out too.
    is_required: bool = True  # If not, `doctor` does not miss it.
    is_backed_up: bool = True

    @property
    def place(self) -> Path:
        return self.path

    @abstractmethod
    def added(self, content: bytes | None) -> bytes: ...

    @abstractmethod
    def removed(self, content: bytes | None) -> bytes | None: ...

    def is_blocked(self, content: bytes | None) -> bool:
        """Tell whether something of the user's own is in its place. That is neither replaced nor removed."""
        return False

    def is_present(self, content: bytes | None) -> bool:
        return not self.is_blocked(content) and self.removed(content) != content

    def fault(self, content: bytes | None) -> str:
        """Say what is wrong with it, given that it is present, as the rest of a sentence about the file."""
        return "" if self.added(content) == content else f"has {self.what} in an outdated form"


@dataclass(frozen=True, kw_only=True)
class OwnFile(Edit):
    """A whole file of ours, such as a plugin or a slash command."""

    content: bytes
    is_ours: Callable[[bytes | None], bool] = lambda _content: True  # False where the name is the user's.
    is_portable: bool = True  # False if it holds paths, which another installation of memshare would spell otherwise.
    is_backed_up: bool = False

    @property
    def place(self) -> Path:
        return self.path.parent

    def added(self, content: bytes | None) -> bytes:
        return self.content

    def removed(self, content: bytes | None) -> None:
        return None

    def is_blocked(self, content: bytes | None) -> bool:
        return not self.is_ours(content)

    def fault(self, content: bytes | None) -> str:
        return super().fault(content) if self.is_portable else ""


@dataclass(frozen=True, kw_only=True)
class Setting(Edit):
    """A change to the value at some keys of a settings file. A value of None stands for a missing key."""

    keys: Keys
    syntax: Syntax = JSON
    kind: ClassVar[type] = object  # What the value must be, if there is one.

    @abstractmethod
    def with_ours(self, value: Any) -> Any: ...

    def without_ours(self, value: Any) -> Any:
        return None

    def added(self, content: bytes | None) -> bytes:
        return self._with_value(content or b"", self.with_ours(self.value_in(content)))

    def removed(self, content: bytes | None) -> bytes | None:
        old = self.value_in(content)
        return (
            content if old is None or old == (new := self.without_ours(old)) else self._with_value(content or b"", new)
        )

    def value_in(self, content: bytes | None) -> Any:
        value: Any = self.syntax.parse(content or b"")
        for number, key in enumerate(self.keys, start=1):
            if (value := value.get(key)) is None:
                return None
            if not isinstance(value, self.kind if number == len(self.keys) else dict):
                raise Unusable(f"has something unexpected at {'.'.join(self.keys[:number])}")
        return value

    def _with_value(self, content: bytes, value: Any) -> bytes:
        return self.syntax.patch(content, _replaced(self.syntax.parse(content), self.keys, value), self.keys)


@dataclass(frozen=True, kw_only=True)
class Value(Setting):
    """A value of ours. If it is an object, the keys that the user adds to it stay until it is removed."""

    value: Any
    is_ours: Callable[[Any], bool] = lambda _value: True

    def with_ours(self, value: Any) -> Any:
        return _merged(value, self.value)

    def is_blocked(self, content: bytes | None) -> bool:
        return bool(value := self.value_in(content)) and not self.is_ours(value)

    def fault(self, content: bytes | None) -> str:
        return super().fault(content) and f"does not have {'.'.join(self.keys)} set to {self.value}"


@dataclass(frozen=True, kw_only=True)
class Items(Setting):
    """Items of ours in a list."""

    items: Sequence[str]
    kind = list

    def with_ours(self, value: Any) -> Any:
        return [*(value or []), *(item for item in self.items if item not in (value or []))]

    def without_ours(self, value: Any) -> Any:
        return [item for item in value if item not in self.items] or (None if value else value)


@dataclass(frozen=True, kw_only=True)
class McpServer(Setting):
    """Our MCP server, in the usual form. One that was registered for another host, and copied, counts as ours too."""

    home: Home
    host: str
    defaults: Mapping[str, Any] = field(default_factory=dict)  # Further keys, which the user may change.
    what: str = "the MCP tools"
    is_required: bool = False

    def with_ours(self, value: Any) -> Any:
        program, *arguments = mcp_command(self.host)
        variables = {"env": {"MEMSHARE_HOME": str(self.home.root)}} if os.environ.get("MEMSHARE_HOME") else {}
        return _merged({**self.defaults, **(value or {})}, {"command": program, "args": arguments, **variables})

    def is_blocked(self, content: bytes | None) -> bool:
        server = self.value_in(content)
        return server is not None and dig(server, list, "args")[: len(_MCP_ARGUMENTS)] != _MCP_ARGUMENTS

    def fault(self, content: bytes | None) -> str:
        server = self.value_in(content)
        if not os.path.exists(program := dig(server, str, "command")):
            return f"has an MCP server that runs {program}, which is gone"
        is_current = server["args"] == mcp_command(self.host)[1:]
        return (
            ""
            if is_current
            else "has the MCP tools as they were registered by an earlier release, or for another agent"
        )


def mcp_command(host: str) -> list[str]:
    return [sys.executable, *_MCP_ARGUMENTS, f"--{host}"]


def _merged(theirs: Any, ours: Any) -> Any:
    if isinstance(theirs, dict) and isinstance(ours, dict):
        return theirs | {key: _merged(theirs.get(key), value) for key, value in ours.items()}
    return ours


def _replaced(settings: dict[str, Any], keys: Keys, value: Any) -> dict[str, Any]:
    """Return a copy with the value at the keys. Taking one out also takes the objects that this leaves empty."""
    if len(keys) > 1:
        value = _replaced(settings.get(keys[0]) or {}, keys[1:], value) or None
    return {key: each for key, each in {**settings, keys[0]: value}.items() if key != keys[0] or value is not None}
