"""Which OpenClaw installation memshare is connected to, and what is wrong with the link."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from memshare import files
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.hosts import connections
from memshare.hosts.openclaw.transcript_lines import AGENT
from memshare.store.database import Database

PROJECT = "OpenClaw"  # All its conversations are filed under this. A folder's id is a path, or in lower case.
_PROBLEM = "openclaw:"


@dataclass(frozen=True)
class Connection:
    """Where OpenClaw keeps its files. `connect` records this, as the server does not inherit OpenClaw's variables."""

    state: str
    config: str
    home: str  # What `~` stands for in its config.
    workspace: str = ""
    publishes: bool = False
    links_sessions: bool = False


def read(home: Home) -> Connection | None:
    try:
        return Connection(**connections.read(home, AGENT))
    except TypeError:  # It is missing or damaged.
        return None


def save(home: Home, connection: Connection) -> None:
    connections.save(home, AGENT, asdict(connection))


def find(profile: str | None = None) -> Connection:
    """Find the installation where OpenClaw itself would look, in this environment."""
    home = files.from_variable("OPENCLAW_HOME", os.environ.get("OPENCLAW_HOME") or "~")

    def variable(name: str) -> str:
        value = os.environ.get(name, "").strip()
        return str(Path.cwd() / in_home(value, home)) if value else ""

    named = profile or os.environ.get("OPENCLAW_PROFILE", "")
    state = home / (".openclaw" if named.lower() in ("", "default") else f".openclaw-{named}")
    config = "" if profile else variable("OPENCLAW_CONFIG_PATH")
    if not profile and variable("OPENCLAW_STATE_DIR"):
        state = Path(variable("OPENCLAW_STATE_DIR"))
    elif not named and not config and not state.is_dir():
        profiles = sorted(path.parent for path in home.glob(".openclaw-*/openclaw.json"))
        if len(profiles) > 1:
            names = ", ".join(path.name.removeprefix(".openclaw-") for path in profiles)
            raise MemshareError(f"OpenClaw has several profiles: {names}. Choose one with --profile.")
        state = profiles[0] if profiles else state
    if not state.is_dir() and not (config and Path(config).is_file()):
        raise MemshareError(f"OpenClaw was not found in {state}. Give --profile, or set OPENCLAW_STATE_DIR.")
    return Connection(str(state), config or str(state / "openclaw.json"), str(home), variable("OPENCLAW_WORKSPACE_DIR"))


def in_home(path: str, home: Path) -> Path:
    return home / path[2:] if path == "~" or path.startswith("~/") else Path(path)


def problems(database: Database) -> dict[str, str]:
    return database.get_all(_PROBLEM)


def record_problem(database: Database, part: str, problem: str | None) -> None:
    if database.get(_PROBLEM + part) != problem:
        database.put(_PROBLEM + part, problem)


@contextmanager
def reading(source: Path) -> Iterator[None]:
    """Turn a read error into a MemshareError that names the file. Use it only for OpenClaw's files."""
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise MemshareError(f"{source} cannot be read: {getattr(error, 'strerror', None) or error}.") from None
