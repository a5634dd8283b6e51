"""Read OpenClaw's config: JSON5, with `$include` and `${VARIABLE}`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from memshare import files
from memshare.errors import MemshareError
from memshare.hosts import NAMES
from memshare.hosts.openclaw.connection import Connection, in_home, reading
from memshare.lenient_json import dig

T = TypeVar("T")

INCLUDE = "$include"
_LARGEST_FILE = 2 << 20  # Both limits are OpenClaw's own.
_DEEPEST_INCLUDE = 10
_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)\}")


class Agent(NamedTuple):
    sessions: Path
    database: Path
    workspace: Path


@dataclass(frozen=True)
class Config:
    connection: Connection
    content: dict[str, Any]

    @classmethod
    def load(cls, connection: Connection) -> "Config":
        path = Path(connection.config)
        return cls(connection, _with_includes(read_file(path), path, 0))

    @property
    def state(self) -> Path:
        return Path(self.connection.state)

    def get(self, kind: type[T], *keys: str) -> T:
        return dig(self.content, kind, *keys)

    def is_off(self, *keys: str) -> bool:
        return self.get(dict, *keys[:-1]).get(keys[-1]) is False

    def agents(self) -> dict[str, Agent]:
        listed = {dig(entry, str, "id"): entry for entry in self.get(list, "agents", "list")}
        entries = {id.lower(): entry for id, entry in (listed | self.get(dict, "agents", "entries")).items() if id}
        marked = [id for id, entry in entries.items() if dig(entry, bool, "default")]
        default = next(iter(marked or entries), "main")
        on_disk = sorted(path.name for path in self.state.glob("agents/*/") if path.name != NAMES[0])
        ids = dict.fromkeys([default, *entries, *on_disk])
        return {id: self._agent(id, entries.get(id), id == default) for id in ids}

    def locate(self, *keys: str) -> tuple[Path, tuple[str, ...]]:
        """Return the file that holds a setting, which may be an included one, and the setting's keys in that file."""
        path, start = Path(self.connection.config), 0
        node = read_file(path)
        for number, key in enumerate(keys):
            while isinstance(node, dict) and len(node) == 1 and dig(node, str, INCLUDE):
                path, start = path.parent / node[INCLUDE], number
                node = read_file(path)
            node = dig(node, dict, key)
        return path, keys[start:]

    def path(self, text: str) -> Path:
        return self.state / in_home(self.expand(text), Path(self.connection.home))

    def expand(self, text: str, from_shell: Mapping[str, str] | None = None) -> str:
        def value(match: re.Match[str]) -> str:
            if match[1]:
                return match[0][1:]
            known = {"HOME": str(Path.home()), "OPENCLAW_STATE_DIR": str(self.state), **self._variables()}
            if found := (from_shell or {}).get(match[2]) or known.get(match[2]):
                return found
            raise MemshareError(f"OpenClaw's config needs {match[2]}. Set it in {self.state / '.env'}.")

        return _VARIABLE.sub(value, text)

    def _variables(self) -> dict[str, str]:
        from dotenv import dotenv_values

        with reading(self.state / ".env"):
            in_file = dotenv_values(self.state / ".env", interpolate=False, encoding="utf-8-sig")
        found = {**self.get(dict, "env"), **self.get(dict, "env", "vars"), **in_file}
        return {name: value for name, value in found.items() if isinstance(value, str)}

    def _agent(self, id: str, entry: object, is_default: bool) -> Agent:
        folder, shared = self.state / "agents" / id, self.get(str, "agents", "defaults", "workspace")
        if is_default:
            workspace = shared or self.connection.workspace or "workspace"
        else:
            workspace = f"{shared}/{id}" if shared and (self.path(shared) / id).is_dir() else f"workspace-{id}"
        database = self.path(dig(entry, str, "agentDir") or str(folder / "agent")) / "openclaw-agent.sqlite"
        return Agent(folder / "sessions", database, self.path(dig(entry, str, "workspace") or workspace))


def variables_in(value: object) -> set[str]:
    return {match[2] for match in _VARIABLE.finditer(str(value))}


@files.cached_until_changed(maxsize=64)
def read_file(path: Path, version: files.Version | None) -> Any:
    """Parse a config file. Do not change the result, which is shared. A missing file is empty, as it is to OpenClaw."""
    import json5

    if version and version[1] > _LARGEST_FILE:
        raise MemshareError(f"{path} is larger than {_LARGEST_FILE >> 20} MB, and was left as it is.")
    try:
        with reading(path):
            text = path.read_text("utf-8-sig") if version else ""
        return json5.loads(text if text.strip() else "{}")
    except UnicodeDecodeError:
        raise MemshareError(f"{path} is not UTF-8, and was left as it is. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        cause = str(error).replace("<string>:", "line ")
        raise MemshareError(f"{path} is not valid JSON5 ({cause}), and was left as it is. Correct it.") from None


def _with_includes(value: Any, path: Path, depth: int) -> Any:
    if isinstance(value, list):
        return [_with_includes(item, path, depth) for item in value]
    if not isinstance(value, dict):
        return value
    merged: Any = {}
    for name in dig(value, list, INCLUDE) or filter(None, [dig(value, str, INCLUDE)]):
        included = path.parent / str(name)
        if depth >= _DEEPEST_INCLUDE or not included.is_file():
            raise MemshareError(f"{path} includes {name}, which is missing or includes itself. Correct it.")
        merged = _merge(merged, _with_includes(read_file(included), included, depth + 1))
    own = {key: _with_includes(item, path, depth) for key, item in value.items() if key != INCLUDE}
    return _merge(merged, own) if own else merged


def _merge(first: Any, second: Any) -> Any:
    if isinstance(first, dict) and isinstance(second, dict):
        return first | {key: _merge(first.get(key), value) for key, value in second.items()}
    return first + second if isinstance(first, list) and isinstance(second, list) else second
