"""Let LanceDB use a table in a folder hub, through a local draft that links to the table's files.

LanceDB commits with a hard link, which many drives lack, and cannot list a folder that holds a name such as macOS's
`Icon\\r`. In the draft it meets neither. What it writes there is copied to the hub, which is safe without a lock
because each table has one writer.
"""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memshare import files
from memshare.index import checksums

_CHECKSUMS = "checksums.json"
# Drives add files of their own, such as `._NAME` and `NAME (conflicted copy)`, with the same suffixes.
_TABLE_FILE = re.compile(r"data/[\w-]+\.lance|_transactions/[\w-]+\.txn|_versions/\d+\.manifest")


def names_in(hub: Path) -> list[str]:
    return [path.stem for path in hub.iterdir() if path.suffix == ".lance" and path.is_dir()]


@contextmanager
def reading(table: Path, drafts: Path) -> Iterator[None]:
    """Make the table appear in `drafts`. Raise ValueError if it is damaged."""
    with _draft(table, drafts) as draft:
        if (table / _CHECKSUMS).exists():
            (draft / _CHECKSUMS).symlink_to(table / _CHECKSUMS)
        checksums.verify(draft)
        yield


@contextmanager
def writing(table: Path, drafts: Path) -> Iterator[None]:
    """Make the table appear in `drafts`, and afterwards make the same changes in the hub."""
    with _draft(table, drafts) as draft:
        before = _table_files(draft)
        yield
        checksums.record(draft)
        written = [path.relative_to(draft) for path in draft.rglob("*") if path.is_file() and not path.is_symlink()]
        # A manifest makes a version visible, so it comes after the files that it names.
        for name in sorted(written, key=lambda name: (name.parts[0] == "_versions", name)):
            files.replace(table / name, (draft / name).read_bytes())
        for path in [*(table / name for name in before - _table_files(draft)), *files.drafts_in(table)]:
            files.remove(path)


def remove(table: Path) -> None:
    # macOS deletes `._NAME` together with NAME, so the first pass can meet files that are gone.
    shutil.rmtree(table, ignore_errors=True)
    files.remove(table)


@contextmanager
def _draft(table: Path, drafts: Path) -> Iterator[Path]:
    files.remove(drafts)  # A server that was killed leaves one.
    draft = drafts / table.name
    try:
        draft.mkdir(parents=True)
        for name in _table_files(table):
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).symlink_to(table / name)
        yield draft
    finally:
        files.remove(drafts)


def _table_files(table: Path) -> set[str]:
    # Unlike `glob`, `iterdir` reports a folder that may not be read.
    folders = [path for path in table.iterdir() if path.is_dir()] if table.exists() else []
    names = (f"{folder.name}/{path.name}" for folder in folders for path in folder.iterdir())
    return set(filter(_TABLE_FILE.fullmatch, names))
