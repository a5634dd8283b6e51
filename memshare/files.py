"""Writes that survive a crash."""

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

Version = tuple[int, int, int]


def replace(path: Path, content: bytes, only_if: Callable[[], bool] = lambda: True) -> Version | None:
    """Write all of the content or none of it. A symlink stays a symlink, and the file keeps its mode.

    `only_if` is asked at the last moment. Return the version of what was written, if it was.
    """
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".memshare-") as folder:
        draft = Path(folder) / target.name
        append(draft, content)
        if target.exists():
            shutil.copymode(target, draft)
        written = version(draft)
        if not only_if():
            return None
        draft.replace(target)
        return written


def append(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def version(path: Path | str) -> Version | None:
    """A value that changes when the file does, for caches."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
