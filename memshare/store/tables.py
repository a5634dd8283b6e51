"""The LanceDB tables that find candidates: one for keywords, one for vectors.

They are apart so that a passage can be found by keyword long before it has a vector. Both are only appended to, in
the catalog's order, so their highest row number says what is still to be copied.
"""

import hashlib
import math
import warnings
from collections.abc import Sequence
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any

import lancedb
import pyarrow as pa
from lancedb.index import FTS, Bitmap, IvfSq
from lancedb.query import MatchQuery

from memshare.store import vectors
from memshare.store.catalog import Catalog
from memshare.store.vectors import Vectors

_COPY_BATCH = 10_000
# Each append is a new version and a new fragment, which a search has to scan until it has been indexed.
_APPENDS_BETWEEN_COMPACTIONS = 6
_UNINDEXED_ROWS = 500
_ROWS_PER_PARTITION = 2048
_ROWS_PROBED = 16_384

# Only the server writes or reads these tables, and Index tries again if a version went away under it.
warnings.filterwarnings("ignore", message=r"optimize\(cleanup_older_than=0\)")


@lru_cache(maxsize=1024)
def _project_number(project: str) -> int:
    """Filters are SQL text. With a number in them, no folder name ever has to be quoted."""
    return int.from_bytes(hashlib.sha256(project.encode()).digest()[:7])


class _Table:
    name: str
    rows_after: str  # SQL for (number, key, project, content) from the catalog.

    def __init__(self, database: Any) -> None:
        self._database = database
        self._table: Any = None
        self._last_number = self._appends = self._unindexed = self.rows = 0
        if self.name in database.list_tables().tables:
            self._table = database.open_table(self.name)
            numbers = self._table.search().select(["number"]).limit(None).to_arrow()["number"].to_numpy()
            self._last_number, self.rows = int(numbers.max()), len(numbers)
            self._appends = len(self._table.list_versions()) - 1
            self._index_if_needed(self._table)

    def copy_from(self, catalog: Catalog) -> None:
        table = self._table
        while rows := catalog.run(f"{self.rows_after} LIMIT {_COPY_BATCH}", self._last_number):
            numbers, keys, projects, contents = zip(*rows, strict=True)
            projects = tuple(map(_project_number, projects))
            batch = pa.table({"number": numbers, "key": keys, "project": projects, self.name: self._column(contents)})
            if table is None:
                table = self._database.create_table(self.name, batch, mode="overwrite")
            else:
                table.add(batch)
            self._last_number = numbers[-1]
            self.rows += len(rows)
            self._unindexed += len(rows)
            self._appends += 1
        if table is not None and self._unindexed:
            if self._appends >= _APPENDS_BETWEEN_COMPACTIONS or self._unindexed >= _UNINDEXED_ROWS:
                self._index_if_needed(table)
                table.optimize(cleanup_older_than=timedelta(0), delete_unverified=True)
                self._appends = self._unindexed = 0
            elif self._table is None:
                self._index_if_needed(table)
        self._table = table

    def _index_if_needed(self, table: Any) -> None:
        indexed = {index.columns[0] for index in table.list_indices()}
        if "project" not in indexed:
            table.create_index("project", config=Bitmap())
        if config := self._index_config(table, self.name in indexed):
            table.create_index(self.name, config=config, replace=True)

    def _keys(self, query: Any, projects: Sequence[str], limit: int, score: str) -> list[int]:
        numbers = ", ".join(str(_project_number(project)) for project in projects)
        found = query.where(f"project IN ({numbers})", prefilter=True).select(["key", score]).limit(limit).to_arrow()
        return list(found["key"].to_pylist())

    def _column(self, contents: Sequence[Any]) -> Any:
        raise NotImplementedError

    def _index_config(self, table: Any, has_index: bool) -> Any:
        raise NotImplementedError


class KeywordTable(_Table):
    name = "terms"
    rows_after = "SELECT key, key, project, terms FROM passages WHERE key > ? ORDER BY key"

    def search(self, terms: Sequence[str], projects: Sequence[str], limit: int) -> list[int]:
        if self._table is None or not terms:
            return []
        query = self._table.search(MatchQuery(" ".join(terms), self.name), query_type="fts")
        return self._keys(query, projects, limit, "_score")

    def _column(self, contents: Sequence[str]) -> Any:
        return pa.array(contents, pa.string())

    def _index_config(self, table: Any, has_index: bool) -> Any:
        # The column holds finished terms, so LanceDB has only to split it.
        plain = {"lower_case": False, "stem": False, "remove_stop_words": False, "ascii_folding": False}
        return None if has_index else FTS(base_tokenizer="whitespace", max_token_length=None, **plain)


class VectorTable(_Table):
    name = "vector"
    rows_after = (
        "SELECT number, key, project, vector FROM vectors JOIN passages USING (key) WHERE number > ? ORDER BY number"
    )

    def search(self, vector: Vectors, projects: Sequence[str], limit: int, rows_in_projects: int) -> list[int]:
        if self._table is None:
            return []
        # The smaller a project's share of the rows, the more partitions hold the same number of them.
        probes = math.ceil(_ROWS_PROBED / _ROWS_PER_PARTITION * max(1, self.rows / max(1, rows_in_projects)))
        return self._keys(self._table.search(vector).nprobes(probes), projects, limit, "_distance")

    def _column(self, contents: Sequence[bytes]) -> Any:
        matrix = vectors.unpack(contents)
        return pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1])

    def _index_config(self, table: Any, has_index: bool) -> Any:
        """Partitions are trained again whenever the table has doubled."""
        marker = Path(table.uri) / "trained-on"
        trained_on = int(marker.read_text() or 0) if has_index and marker.exists() else 0
        if self.rows < max(_UNINDEXED_ROWS, 2 * trained_on):
            return None
        marker.write_text(str(self.rows))
        return IvfSq(num_partitions=max(1, self.rows // _ROWS_PER_PARTITION))


class Tables:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        session = lancedb.Session(index_cache_size_bytes=96 << 20, metadata_cache_size_bytes=16 << 20)
        database = lancedb.connect(folder, session=session)
        self.keywords = KeywordTable(database)
        self.vectors = VectorTable(database)

    def copy_from(self, catalog: Catalog) -> None:
        self.keywords.copy_from(catalog)
        self.vectors.copy_from(catalog)
