"""Write files so that they survive a crash, and handle paths that are broken or not UTF-8."""

import os
import shutil
import tempfile
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import orjson

from memshare.errors import MemshareError

T = TypeVar("T")
Version = tuple[int, int, int]
_DRAFT = ".memshare-"


def replace(path: Path, content: bytes, only_if: Callable[[], bool] = lambda: True) -> Version | None:
    """Write all of the content or none of it. A symlink stays a symlink, and the file keeps its mode.

    Return the new version, or None if `only_if`, which is called just before the rename, returns False.
    """
    target = real(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=_DRAFT) as folder:
        draft = Path(folder) / target.name
        append(draft, content)
        if target.exists() and target.stat().st_mode != draft.stat().st_mode:  # Some drives refuse any chmod.
            shutil.copymode(target, draft)
        written = version(draft)
        if not only_if():
            return None
        draft.replace(target)
        return written


def drafts_in(folder: Path) -> list[Path]:
    """Return the temporary folders left by a process that was killed during `replace`."""
    return list(folder.rglob(f"{_DRAFT}*"))


def append(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def json_line(value: object) -> bytes:
    """Return a line of a JSON Lines file."""
    line = orjson.dumps(value)
    for separator in "\x85\u2028\u2029":  # Readers that use str.splitlines() would cut the line at these.
        line = line.replace(separator.encode(), b"\\u%04x" % ord(separator))
    return line + b"\n"


def remove(path: Path) -> None:
    """Remove a file, folder or symlink. A symlink's target stays."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def real(path: Path | str) -> Path:
    """Resolve symlinks. Unlike Path.resolve, this raises no error for a loop."""
    return Path(os.path.realpath(path))


def from_variable(name: str, value: str) -> Path:
    """Return the absolute path in an environment variable, expanding a ~ that was quoted in the shell."""
    try:
        return Path(value).expanduser().absolute()
    except RuntimeError:
        raise MemshareError(f"{name} is {value}, and no such home folder is known. Give the full path.") from None


def as_utf8(text: str) -> str:
    """Replace the bytes in a name or argument that are not UTF-8, which neither JSON nor SQLite can carry."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def is_utf8(path: Path | str) -> bool:
    return as_utf8(str(path)) == str(path)


def require_utf8(path: Path | str) -> None:
    if not is_utf8(path):
        raise MemshareError(f"The name of {as_utf8(str(path))} is not UTF-8. Rename it.")


def version(path: Path | str) -> Version | None:
    """Return a value that changes when the file does, or None if there is no such file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):  # A path that was read from a file may hold a NUL.
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def modified(path: Path | str) -> float:
    """Return when the file was last changed, or 0 if there is no such file."""
    return found[2] / 1e9 if (found := version(path)) else 0


def cached_until_changed(maxsize: int) -> Callable[[Callable[[Path, Version | None], T]], Callable[[Path], T]]:
    """Cache a function that reads a file. Callers pass the path alone, and the function also gets the version."""

    def decorate(read: Callable[[Path, Version | None], T]) -> Callable[[Path], T]:
        cached = lru_cache(maxsize)(read)
        return lambda path: cached(path, version(path))

    return decorate
