"""The LanceDB tables that find passages: one for keywords, one for vectors.

They are apart so that a passage can be found by keyword long before it has a vector. Both are only appended to, in
the catalog's order, so their highest row number says what is still to be copied.

Each append makes a version and a fragment, which slows every search until it is compacted, and compacting is slow too.
So rows are appended in batches, and the newest are searched in memory until they fill one. A search gives the best of
each part, in no order, since their scores do not compare.

Each batch also adds a segment to the vector index. LanceDB's `optimize` seldom merges these, and each costs a search
0.4 ms, so an index is built again when it has too many.
"""

import hashlib
import math
import threading
import warnings
from collections.abc import Mapping, Sequence
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any

import lancedb
import pyarrow as pa
from lancedb.index import FTS, Bitmap, IvfSq
from lancedb.query import MatchQuery

from memshare.index import checksums, scan
from memshare.index.catalog import Catalog
from memshare.index.embedding import vectors
from memshare.index.embedding.vectors import Vectors
from memshare.index.index import BATCH

_LARGEST_BATCH = 10_000
_MOST_SEGMENTS, _MOST_SEGMENTS_AT_REST = 16, 2
_ROWS_PER_CLUSTER = 2048
_ROWS_PROBED = 16_384
# A query costs LanceDB 3 ms, in which NumPy compares 40,000 vectors. So those of small projects are read and kept.
_MOST_VECTORS_KEPT = 20_000
_SEARCH_TIME = timedelta(seconds=5)  # A file that was damaged since it was verified can make a search hang.
# A prompt makes two searches. More at once are no faster, and each leaves LanceDB with more threads and memory.
_searches = threading.Semaphore(2)

_Row = tuple[int, int, str, Any]  # Its number in this table, its key, its project and its content.

# Only the server writes or reads these tables, and Index tries again if a version went away under it.
warnings.filterwarnings("ignore", message=r"optimize\(cleanup_older_than=0\)")


@lru_cache(maxsize=1024)
def _project_number(project: str) -> int:
    """Filters are SQL text. With a number in them, no folder name ever has to be quoted."""
    return int.from_bytes(hashlib.sha256(project.encode()).digest()[:7])


class _Table:
    name: str
    select_rows: str  # SQL that reads its rows from the catalog.

    def __init__(self, database: Any, catalog: Catalog) -> None:
        self._database = database
        self._catalog = catalog
        self._folder = Path(database.uri, f"{self.name}.lance")
        self._table: Any = None
        self._last_number = self._segments = self.rows = 0
        self._kept: dict[tuple[str, ...], Any] = {}  # Rows that were read from the table, by their projects.
        if self.name in database.list_tables().tables:
            checksums.verify(self._folder)
            self._table = database.open_table(self.name)
            numbers = self._table.search().select(["number"]).limit(None).to_arrow()["number"].to_numpy()
            self._last_number, self.rows = int(numbers.max()), len(numbers)
            self._add_missing_indexes(self._table)
            self._segments = self._count_segments(self._table)

    def catch_up(self) -> None:
        table, before = self._table, self.rows
        while len(rows := self._rows_to_copy(_LARGEST_BATCH)) >= BATCH:
            if self.rows == before:
                checksums.verify(self._folder)
                checksums.record_source(self._folder.parent, self._catalog)
            numbers, keys, projects, contents = zip(*rows, strict=True)
            projects = tuple(map(_project_number, projects))
            batch = pa.table({"number": numbers, "key": keys, "project": projects, self.name: self._column(contents)})
            if table is None:
                table = self._database.create_table(self.name, batch, mode="overwrite")
            else:
                table.add(batch)
            self._last_number = numbers[-1]
            self.rows += len(rows)
        if self.rows > before:
            self._add_missing_indexes(table)
            self._compact(table, index_again=self._segments >= _MOST_SEGMENTS)
            self._table, self._kept = table, {}
        self._keep_in_memory(rows)

    def merge_segments(self) -> bool:
        if has_too_many := self._segments > _MOST_SEGMENTS_AT_REST:
            checksums.verify(self._folder)
            self._compact(self._table, index_again=True)
        return has_too_many

    def _compact(self, table: Any, index_again: bool) -> None:
        if index_again:
            table.create_index(self.name, config=self._index_config(), replace=True)
        table.optimize(cleanup_older_than=timedelta(0), delete_unverified=True)
        checksums.record(self._folder)
        self._segments = self._count_segments(table)

    def _count_segments(self, table: Any) -> int:
        return int(table.index_stats(f"{self.name}_idx").num_indices)

    def _rows_to_copy(self, limit: int) -> list[_Row]:
        select = f"{self.select_rows} WHERE number > ? AND +id GLOB 'p*' ORDER BY number LIMIT ?"
        return self._catalog.run(select, self._last_number, limit)

    def _add_missing_indexes(self, table: Any) -> None:
        indexed = {index.columns[0] for index in table.list_indices()}
        if "project" not in indexed:
            table.create_index("project", config=Bitmap())
        if self.name not in indexed:
            table.create_index(self.name, config=self._index_config())

    def _fetch(self, query: Any, projects: Sequence[str], column: str, limit: int | None) -> Any:
        """Run the query within the projects, and return the keys and one more column."""
        numbers = ", ".join(str(_project_number(project)) for project in projects)
        query = query.where(f"project IN ({numbers})", prefilter=True).select(["key", column]).limit(limit)
        with _searches:
            return query.to_arrow(timeout=_SEARCH_TIME)

    def _keep_in_memory(self, rows: Sequence[_Row]) -> None:
        """Keep the rows that do not fill a batch. A search reads them first, so it misses none being copied."""
        raise NotImplementedError

    def _column(self, contents: Sequence[Any]) -> Any:
        raise NotImplementedError

    def _index_config(self) -> Any:
        raise NotImplementedError


class KeywordTable(_Table):
    name = "terms"
    select_rows = "SELECT key AS number, key, project, terms FROM passages"

    def search(self, weights: Mapping[str, float], projects: Sequence[str], limit: int) -> set[int]:
        keys = scan.by_keyword(filter(None, map(self._newest.get, projects)), weights, limit)
        if self._table is not None and weights:
            query = self._table.search(MatchQuery(" ".join(weights), self.name), query_type="fts")
            keys.update(self._fetch(query, projects, "_score", limit)["key"].to_pylist())
        return keys

    def _keep_in_memory(self, rows: Sequence[_Row]) -> None:
        self._newest = scan.terms_by_project(row[1:] for row in rows)

    def _column(self, contents: Sequence[str]) -> Any:
        return pa.array(contents, pa.string())

    def _index_config(self) -> Any:
        # The column holds finished terms, so LanceDB has only to split it.
        plain = {"lower_case": False, "stem": False, "remove_stop_words": False, "ascii_folding": False}
        return FTS(base_tokenizer="whitespace", max_token_length=None, **plain)


class VectorTable(_Table):
    name = "vector"
    select_rows = "SELECT number, key, project, vector FROM vectors JOIN passages USING (key)"

    def search(self, vector: Vectors, projects: Sequence[str], limit: int, rows_in_projects: int) -> set[int]:
        groups = [rows for project in projects if (rows := self._newest.get(project))]
        if self._table is None:
            return scan.by_vector(groups, vector, limit)
        if kept := self._kept_rows(tuple(projects), rows_in_projects, len(vector)):
            return scan.by_vector([kept, *groups], vector, limit)
        # The smaller a project's share of the rows, the more clusters hold the same number of them.
        probes = math.ceil(_ROWS_PROBED / _ROWS_PER_CLUSTER * max(1, self.rows / max(1, rows_in_projects)))
        found = self._fetch(self._table.search(vector, self.name).nprobes(probes), projects, "_distance", limit)
        return scan.by_vector(groups, vector, limit).union(found["key"].to_pylist())

    def _kept_rows(self, projects: tuple[str, ...], count: int, dimensions: int) -> scan.VectorRows | None:
        """Return the projects' rows in the table, unless there is no room to keep them."""
        kept = self._kept
        if projects not in kept and count + sum(len(rows.keys) for rows in list(kept.values())) <= _MOST_VECTORS_KEPT:
            found = self._fetch(self._table.search(), projects, self.name, None)
            matrix = found[self.name].combine_chunks().flatten().to_numpy().reshape(-1, dimensions)
            kept[projects] = scan.VectorRows(found["key"].to_pylist(), matrix)
        return kept.get(projects)

    def _keep_in_memory(self, rows: Sequence[_Row]) -> None:
        self._newest = scan.vectors_by_project(row[1:] for row in rows)

    def _column(self, contents: Sequence[bytes]) -> Any:
        matrix = vectors.unpack(contents)
        return pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1])

    def _index_config(self) -> Any:
        return IvfSq(num_partitions=max(1, self.rows // _ROWS_PER_CLUSTER))


class Tables:
    def __init__(self, folder: Path, catalog: Catalog) -> None:
        self.folder = folder
        session = lancedb.Session(index_cache_size_bytes=96 << 20, metadata_cache_size_bytes=16 << 20)
        database = lancedb.connect(folder, session=session)
        self._keywords, self._vectors = KeywordTable(database, catalog), VectorTable(database, catalog)
        self.by_keyword, self.by_vector = self._keywords.search, self._vectors.search

    def catch_up(self) -> None:
        """Copy the catalog's new rows. Call it before the first search."""
        self._keywords.catch_up()
        self._vectors.catch_up()

    def merge_segments(self) -> bool:
        return self._keywords.merge_segments() | self._vectors.merge_segments()
