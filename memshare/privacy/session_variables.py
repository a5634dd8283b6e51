"""Read the variables that sessions' hooks have recorded."""

from collections.abc import Sequence
from pathlib import Path

from memshare import files, settings
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.hook import layout, variables

Variables = dict[str, str]

LLM, LLM_URL = "MEMSHARE_LLM", "MEMSHARE_LLM_URL"
SYNC = "MEMSHARE_SYNC_CONVERSATIONS"
# These can make text go somewhere, so one session's never count for another.
SENDING = (LLM, LLM_URL, "MEMSHARE_LLM_KEY", "MEMSHARE_LLM_MODEL", SYNC, "MEMSHARE_OPENCLAW_SESSIONS")
STRICTEST = {LLM: "none", SYNC: "false", "MEMSHARE_KEEP_COMMANDS": "false"}
_SESSIONS_THAT_AGREE = 5


def of_session(home: Home, session: str) -> list[dict[str, str]]:
    """Return each environment that the session has run in, oldest first."""
    return [_valid(recorded) for recorded in variables.read(str(home.root), session)] if session else []


def recorded_at(home: Home, session: str) -> float:
    return files.modified(variables.path_of(str(home.root), session))


def usual(home: Home) -> dict[str, str]:
    """Return the variables that the last sessions all had, as they do if the shell's profile sets them."""
    recent = [recorded for name in _latest(home.root / layout.VARIABLES) for recorded in of_session(home, name)]
    first, *others = recent or [{}]
    ours = {name: value for name, value in first.items() if name.startswith(variables.PREFIX)}
    return {name: value for name, value in ours.items() if all(other.get(name) == value for other in others)}


def of_command(environment: Variables, session: str) -> dict[str, str]:
    """Return a command's variables. If an agent runs it, they are its session's, and send no other session's text."""
    if not session:
        return dict(environment)
    return {name: value for name, value in environment.items() if name not in SENDING or value == STRICTEST.get(name)}


def _valid(environment: Variables) -> dict[str, str]:
    """Replace invalid values, so that they stop no work on other sessions. In doubt, nothing is sent."""
    valid = {name: value for name, value in environment.items() if not name.startswith(variables.PREFIX)}
    for name, value in environment.items():
        if name not in valid and value:
            try:
                settings.parse(name.removeprefix(variables.PREFIX).lower(), value, name)
                valid[name] = value
            except MemshareError:
                valid[name] = STRICTEST.get(name, "")
    return valid


@files.cached_until_changed(maxsize=1)
def _latest(folder: Path, version: object) -> Sequence[str]:
    paths = sorted(folder.iterdir(), key=files.modified) if version else []
    return [path.name for path in paths[-_SESSIONS_THAT_AGREE:]]
