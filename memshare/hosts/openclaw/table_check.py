"""Keep a damaged file in memory-lancedb-pro's table from reaching the server.

On such a file LanceDB can hang, abort, or take all of the machine's memory. So the table is first read in a process
that may die. That takes a second, and is skipped if the only new files are those that the plugin has just written.
"""

import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from memshare import files
from memshare.errors import MemshareError
from memshare.hosts.openclaw import table
from memshare.index import checksums
from memshare.store.database import CHECKED_TABLE, Database
from memshare.system import processes

_FRESH_SECONDS = 60
_TRIAL_SECONDS, _TRIAL_BYTES = 20, 3 << 30


def require_intact(database: Database, folder: Path) -> None:
    written = _data_files(folder)
    newest = max(written.values(), default=0)
    checked_until, checked_sum = database.get_json(CHECKED_TABLE, [0, 0])
    is_unchanged = bool(checked_sum) and checked_sum == _sum(written, checked_until)
    is_rest_fresh = all(each <= checked_until or each > time.time() - _FRESH_SECONDS for each in written.values())
    if written and not (is_unchanged and is_rest_fresh) and not _survives_reading(folder, _sum(written, newest)):
        raise MemshareError(f"The table in {folder} is damaged, so it is left alone. Restore it from a backup.")
    database.put_json(CHECKED_TABLE, [newest, _sum(written, newest)])


def _data_files(folder: Path) -> dict[Path, float]:
    """Return the table's data files, with the mtime of each. LanceDB never modifies one."""
    paths = folder.glob(f"{table.NAME}.lance/data/*.lance")
    return {path: version[2] / 1e9 for path in paths if (version := files.version(path))}


def _sum(written: Mapping[Path, float], until: float) -> int:
    return sum(_checksum(path, moment) for path, moment in written.items() if moment <= until)


@lru_cache(maxsize=50_000)
def _checksum(path: Path, _written: float) -> int:
    try:
        return checksums.of(path)
    except OSError:  # The plugin has removed it, or LanceDB will fail on it too.
        return 0


@lru_cache(maxsize=1)
def _survives_reading(folder: Path, _content: int) -> bool:
    command = [sys.executable, "-P", "-m", __name__, str(folder)]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).returncode == 0


if __name__ == "__main__":
    processes.limit(_TRIAL_BYTES, _TRIAL_SECONDS)
    with suppress(MemshareError), table.opened(Path(sys.argv[1])) as opened:  # The server can report that itself.
        table.rows(opened)
