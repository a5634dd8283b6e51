"""Where memshare keeps its files."""

import errno
import os
import shutil
from pathlib import Path

from memshare import files
from memshare.hook import layout

_LEAST_FREE_BYTES = 1 << 20


class Home:
    """The data folder, and the paths in it."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.config = root / "config.toml"
        self.database = root / "memory.db"
        self.forgotten = root / "forgotten.jsonl"
        self.fallback = root / "fallback.sh"
        self.hub = root / "hub.json"
        self.hub_drafts = root / "hub-drafts"
        self.index = root / "index"
        self.memories = root / "memories"
        self.promoted = self.memories / "MEMORY.md"
        self.dreams = root / "dreams"
        self.backups = self.dreams / "backup"
        self.placeholders = root / "spares"
        self.session_ended = root / layout.SESSION_ENDED
        self.inbox = root / layout.INBOX
        self.log = root / layout.LOGS / layout.SERVER_LOG
        self.command_log = root / layout.LOGS / "command.log"
        self.server_lock = root / layout.SERVER_LOCK
        self.server_pid = root / layout.SERVER_PID

    @classmethod
    def from_environment(cls) -> "Home":
        return cls(Path(layout.data_folder()))

    def create(self) -> None:
        layout.create_data_folder(str(self.root))

    def disk_full_notice(self) -> str:
        """Return a warning if the disk is full. That makes many things fail, and leaves no room to log why."""
        is_full = self.root.exists() and shutil.disk_usage(self.root).free < _LEAST_FREE_BYTES
        return f"The disk that holds {self.root} is full. Make room; nothing is lost meanwhile." if is_full else ""

    def explained(self, error: Exception) -> str:
        """Return an error's message, with the cause and the way out if the data folder or the socket is barred."""
        is_barred = getattr(error, "sqlite_errorname", "").startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN"))
        if isinstance(error, OSError) and error.errno in (errno.EPERM, errno.EACCES, errno.EROFS):
            is_barred = str(error.filename or self.root).startswith(str(self.root))
        if not is_barred:
            cause = f"{error.filename}: {error.strerror}." if isinstance(error, OSError) and error.filename else error
            return f"{cause} {self.disk_full_notice()}".rstrip()
        return (
            f"This command may not write to {self.root} or reach the server ({getattr(error, 'strerror', error)}). "
            "An agent's sandbox forbids that: use memshare's MCP tools there, or run the command outside the sandbox. "
            "Otherwise check the folder's permissions."
        )

    def dream_pages(self) -> list[Path]:
        return [path for name in ("DREAMS", "PROPOSAL", "????-??-??") for path in self.dreams.glob(f"{name}.md")]

    def is_disabled(self, session: str) -> bool:
        return bool(session) and (self.root / layout.DISABLED / layout.file_name(session)).exists()

    def session_file(self, agent: str, session: str) -> Path:
        return self.root / "agents" / agent / "sessions" / f"{layout.file_name(session)}.jsonl"

    def session_folders(self) -> list[Path]:
        return list(self.root.glob("agents/*/sessions/"))

    def session_files(self) -> list[Path]:
        found = []
        for folder in sorted(self.session_folders()):
            with os.scandir(folder) as entries:  # Unlike glob, this needs no system call for each file.
                names = [each.name for each in entries if each.name.endswith(".jsonl") and _is_file(each)]
            found += [folder / name for name in sorted(names) if files.is_utf8(name)]
        return found


def _is_file(entry: os.DirEntry[str]) -> bool:
    return os.path.isfile(entry) if entry.is_symlink() else entry.is_file()  # The second raises for a loop of links.


def shipped(folder: str) -> Path:
    """Return a folder that is at the top of a checkout, and inside the package in a wheel."""
    package = Path(__file__).parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


def hook_script() -> Path:
    return shipped("hooks") / "memshare_hook.py"


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "memshare"
