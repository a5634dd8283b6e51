"""The index folder: the catalog, and the current generation of the search tables."""

import logging
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from memshare import files
from memshare.index import checksums
from memshare.index.catalog import EVERY_PASSAGE, FORMAT, Catalog, is_partition

if TYPE_CHECKING:  # Commands import this module for its types, and must not pay for LanceDB or NumPy.
    from memshare.index.embedding.vectors import Vectors
    from memshare.index.scan import Passages
    from memshare.index.tables import Tables

BATCH = 500  # How many rows are worth a write to LanceDB.
_MOST_SCANNED = 25_000  # Scanning more rows than this takes longer than importing LanceDB.

_log = logging.getLogger(__name__)


def clear(folder: Path) -> None:
    """Delete the index. The folder itself stays, since it may be a link to another disk."""
    for path in [*folder.glob("passages.db*"), *folder.glob("tables-*")] if folder.is_dir() else [folder]:
        files.remove(path)


class Index:
    """The catalog and the search tables. Any thread may search, and only one may write.

    Importing LanceDB takes longer than all else in a start. So `refresh` opens the tables, once they have a batch to
    hold, and until then a search scans the catalog.
    """

    def __init__(self, folder: Path) -> None:
        from memshare.index import scan

        self.folder = folder
        self.is_damaged = False
        try:
            self.catalog = _open_catalog(folder)
        except (sqlite3.Error, OSError):
            _log.warning("The index is damaged or of another format, and is being rebuilt")
            clear(folder)
            self.catalog = _open_catalog(folder)
        self.searchable_model = self.catalog.model()
        self._tables: Tables | None = None
        self._scan, self._partitions = scan.Passages(self.catalog), scan.Partitions(self.catalog)
        current = self._tables_folder()
        self._remove_tables(but=None if checksums.is_ahead_of(current, self.catalog) else current)

    def refresh(self, may_open_tables: bool = True) -> bool:
        """Make all that is in the catalog searchable. Return False if the tables are needed, and still closed."""
        from memshare.index import scan

        folder = self._tables_folder()
        if self._tables and self._tables.folder == folder:
            self._tables.catch_up()
        elif self._tables or (may_open_tables and self._needs_tables()):
            self._tables = self._open_tables(folder)
            self._remove_tables(but=folder)
        else:
            self._remove_tables(but=folder)
        if self._partitions.is_outdated():
            self._partitions = scan.Partitions(self.catalog)
        self.searchable_model = self.catalog.model()
        return bool(self._tables) or not self._needs_tables()

    def is_slow_to_scan(self, projects: Sequence[str]) -> bool:
        """Tell whether a search of the projects had better wait for the tables to be opened."""
        return not self._tables and self.catalog.term_counts(projects, [])[EVERY_PASSAGE] > _MOST_SCANNED

    def merge_segments(self) -> bool:
        """Make searches quick again, and return whether that was needed. In a large store it takes seconds."""
        return self._tables.merge_segments() if self._tables else False

    def by_keyword(self, weights: Mapping[str, float], projects: Sequence[str], limit: int) -> set[int]:
        """Return the keys of the rows that best match the terms, each of which comes with its weight.

        There are up to `limit` from each of several sources, in no order, since their scores do not compare.
        """
        names, projects = _split(projects)
        keys = self._with_retry(lambda rows: rows.by_keyword(weights, projects, limit)) if projects else set()
        return keys | self._partitions.by_keyword(weights, names, limit)

    def by_vector(self, vector: "Vectors", projects: Sequence[str], limit: int, size: int) -> set[int]:
        """Return the keys of the nearest rows, in the same way. `size` is how many rows the projects have."""
        names, projects = _split(projects)
        keys = self._with_retry(lambda rows: rows.by_vector(vector, projects, limit, size)) if projects else set()
        return keys | self._partitions.by_vector(vector, names, limit)

    def _with_retry(self, search: Callable[["Tables | Passages"], set[int]]) -> set[int]:
        # A compaction can remove the version that a search has begun on. A second failure is real damage.
        with suppress(Exception):
            return search(self._tables or self._scan)
        try:
            return search(self._tables or self._scan)
        except Exception as error:
            _log.warning("A search failed with %s", type(error).__name__)
            self.is_damaged = True
            return set()

    def _needs_tables(self) -> bool:
        return sum(self.catalog.projects().values()) >= BATCH

    def _open_tables(self, folder: Path) -> "Tables":
        from memshare.index.tables import Tables

        try:
            tables = Tables(folder, self.catalog)
        except Exception:  # LanceDB raises whatever its Rust core met.
            _log.warning("The search tables are damaged, and are being rebuilt")
            files.remove(folder)
            tables = Tables(folder, self.catalog)
        tables.catch_up()
        return tables

    def _tables_folder(self) -> Path:
        return self.folder / f"tables-{self.catalog.generation()}"

    def _remove_tables(self, but: Path | None) -> None:
        for folder in self.folder.glob("tables-*"):
            if folder != but:
                files.remove(folder)


def _open_catalog(folder: Path) -> Catalog:
    catalog = Catalog(folder)
    if catalog.version() != FORMAT:
        raise sqlite3.DatabaseError("another format")
    catalog.select("1 ORDER BY key DESC LIMIT ?", BATCH)  # A file that was cut short fails here.
    return catalog


def _split(projects: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return the partitions among them, and the rest."""
    return [name for name in projects if is_partition(name)], [name for name in projects if not is_partition(name)]
