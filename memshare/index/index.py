"""The index folder: the catalog, and the current generation of the search tables."""

import logging
import sqlite3
import threading
from collections.abc import Callable, Mapping, Set
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from memshare import files
from memshare.index import checksums
from memshare.index.catalog import FORMAT, Catalog

if TYPE_CHECKING:  # Commands import this module for its types, and must not pay for NumPy.
    from memshare.index.embedding.vectors import Vectors
    from memshare.index.tables import Counts, KeywordTable, Rankings, VectorTable

_MOST_APART = 500
_MOST_REMOVED = 40  # Until this many rows are gone from the catalog, a search asks the tables for that many more.

_log = logging.getLogger(__name__)


class _Tables(NamedTuple):
    folder: Path
    keywords: "KeywordTable"
    vectors: "VectorTable"


def clear(folder: Path) -> None:
    """Delete the index. The folder itself stays, since it may be a link to another disk."""
    for path in [*folder.glob("passages.db*"), *folder.glob("tables-*")] if folder.is_dir() else [folder]:
        files.remove(path)


class Index:
    """The catalog and the search tables. Any thread may search, and the first search waits for the tables to open."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.is_damaged = False
        try:
            self.catalog = _open_catalog(folder)
        except (sqlite3.Error, OSError):
            _log.warning("The index is damaged or of another format, and is being rebuilt")
            clear(folder)
            self.catalog = _open_catalog(folder)
        self.searchable_model = self.catalog.model()
        self._tables: _Tables | None = None
        self._removed = 0
        self._writing = threading.Lock()
        current = self._tables_folder()
        self._remove_tables(but=None if checksums.is_ahead_of(current, self.catalog) else current)

    def refresh(self) -> _Tables:
        """Make all that is in the catalog searchable, and nothing else."""
        with self._writing:
            folder, model, removed = self._tables_folder(), self.catalog.model(), self.catalog.removed()
            tables = self._tables if self._tables and self._tables.folder == folder else self._open_tables(folder)
            for table in (tables.keywords, tables.vectors):
                if len(removed) > _MOST_REMOVED:
                    table.delete(removed)
                table.catch_up()
            if len(removed) > _MOST_REMOVED:
                self.catalog.clear_removed(removed)
                removed = []
            if tables is not self._tables:
                self._tables = tables
                self._remove_tables(but=folder)
            self._removed, self.searchable_model = len(removed), model
            return tables

    def merge_segments(self) -> bool:
        """Make searches quick again, and return whether that was needed. In a large store it takes seconds."""
        with self._writing:
            return bool(self._tables and self._tables.keywords.merge_segments() | self._tables.vectors.merge_segments())

    def by_keyword(self, weights: Mapping[str, float], counts: "Counts", limit: int, apart: Set[int]) -> set[int]:
        """Return the keys of at least `limit` rows whose terms weigh the most, and as many of those set `apart`."""
        return self._best(lambda tables, most: tables.keywords.search(weights, counts, most), limit, apart)

    def by_vector(self, vector: "Vectors", counts: "Counts", limit: int, apart: Set[int]) -> set[int]:
        """Return the keys of at least `limit` rows that are nearest to the vector, and as many of those set `apart`."""
        return self._best(lambda tables, most: tables.vectors.search(vector, counts, most), limit, apart)

    def _best(self, search: Callable[[_Tables, int], "Rankings"], limit: int, apart: Set[int]) -> set[int]:
        keys, sought = set[int](), limit + min(len(apart), _MOST_APART)
        for ranking in self._search(lambda tables: search(tables, sought + self._removed)):
            keys.update([key for key in ranking if key not in apart][: limit + self._removed])
            keys.update([key for key in ranking if key in apart][:limit])
        return keys

    def _search(self, search: Callable[[_Tables], "Rankings"]) -> "Rankings":
        # A compaction can remove the version that a search has begun on. A second failure is real damage.
        with suppress(Exception):
            return search(self._tables or self.refresh())
        try:
            return search(self._tables or self.refresh())
        except Exception as error:
            _log.warning("A search failed with %s", type(error).__name__)
            self.is_damaged = True
            return []

    def _open_tables(self, folder: Path) -> _Tables:
        from memshare.index.tables import KeywordTable, VectorTable

        try:
            return _Tables(folder, KeywordTable(folder, self.catalog), VectorTable(folder, self.catalog))
        except Exception:  # LanceDB raises whatever its Rust core met.
            _log.warning("The search tables are damaged, and are being rebuilt")
            files.remove(folder)
            return _Tables(folder, KeywordTable(folder, self.catalog), VectorTable(folder, self.catalog))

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
    catalog.select("1 ORDER BY key DESC LIMIT 500")  # A file that was cut short fails here.
    return catalog
