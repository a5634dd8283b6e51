"""The LanceDB tables that find candidates: one for keywords, one for vectors.

They are apart so that a row can be found by keyword long before it has a vector. Rows are copied in the catalog's
order, so a table's highest row number says what is still to be copied.

Each write makes a version and a fragment, which slows every search until it is compacted, and compacting is slow too.
So rows are copied and deleted in batches, and the newest are scanned until they fill one. A search gives a ranking of
each, since their scores do not compare.
"""

import hashlib
import heapq
import math
import sys
import threading
import warnings
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from memshare.index import checksums
from memshare.index.catalog import EVERY_ROW, Catalog, Partition
from memshare.index.embedding import vectors
from memshare.index.embedding.vectors import Vectors

BATCH = 500  # How many rows are worth a write to LanceDB.
_LARGEST_BATCH = 10_000
# Each batch adds a segment to an index. LanceDB's `optimize` seldom merges them, and each costs a search 0.4 ms.
_MOST_SEGMENTS, _MOST_SEGMENTS_AT_REST = 16, 2
_ROWS_PER_CLUSTER = 2048
_ROWS_PROBED = 16_384
_MOST_REPEATS = 8
_SEARCH_TIME = timedelta(seconds=5)  # A file that was damaged since it was verified can make a search hang.
# A prompt makes two searches. More at once are no faster, and each leaves LanceDB with more threads and memory.
_searches = threading.Semaphore(2)

Counts = Mapping[Partition, Counter[str]]  # The partitions to search, each with the counts of the query's terms.
Rankings = list[list[int]]  # Each has keys, best first.
_Row = tuple[int, int, str, str, Any]  # Its number in this table, its key, its kind, its project and its content.

# Only the server writes or reads these tables, and Index tries again if a version went away under it.
warnings.filterwarnings("ignore", message=r"optimize\(cleanup_older_than=0\)")


class _Table:
    name: str
    select_rows: str  # SQL that reads its rows from the catalog.

    def __init__(self, folder: Path, catalog: Catalog) -> None:
        self._catalog = catalog
        self._folder = folder / f"{self.name}.lance"
        self._table: Any = None
        self._last_number = self._segments = self._rows = 0
        if self._folder.exists():
            checksums.verify(self._folder)
            self._table = _connect(folder).open_table(self.name)
            numbers = self._table.search().select(["number"]).limit(None).to_arrow()["number"].to_numpy()
            self._last_number, self._rows = int(numbers.max(initial=0)), len(numbers)
            self._add_missing_indexes(self._table)
            self._segments = self._count_segments(self._table)

    def catch_up(self) -> None:
        """Copy the catalog's new rows. Call it before the first search."""
        table, before = self._table, self._rows
        while len(rows := self._rows_to_copy()) >= BATCH:
            if self._rows == before:
                checksums.verify(self._folder)
                checksums.record_source(self._folder.parent, self._catalog)
            if table is None:
                table = _connect(self._folder.parent).create_table(self.name, self._batch(rows), mode="overwrite")
            else:
                table.add(self._batch(rows))
            self._last_number = rows[-1][0]
            self._rows += len(rows)
        if self._rows > before:
            self._add_missing_indexes(table)
            self._compact(table, index_again=self._segments >= _MOST_SEGMENTS)
            self._table = table
        newest: dict[Partition, dict[int, Any]] = defaultdict(dict)
        for _, key, kind, project, content in rows:
            newest[Partition(kind, project)][key] = content
        self._newest = {partition: self._to_scan(contents) for partition, contents in newest.items()}

    def delete(self, keys: Sequence[int]) -> None:
        if self._table is not None:
            checksums.verify(self._folder)
            self._table.delete(f"key IN ({', '.join(map(str, keys))})")
            self._rows = self._table.count_rows()
            self._compact(self._table, index_again=False)

    def merge_segments(self) -> bool:
        if has_too_many := self._segments > _MOST_SEGMENTS_AT_REST:
            checksums.verify(self._folder)
            self._compact(self._table, index_again=True)
        return has_too_many

    def _compact(self, table: Any, index_again: bool) -> None:
        if index_again:
            table.create_index(self.name, config=self._indexes()[self.name], replace=True)
        table.optimize(cleanup_older_than=timedelta(0), delete_unverified=True)
        checksums.record(self._folder)
        self._segments = self._count_segments(table)

    def _count_segments(self, table: Any) -> int:
        return int(table.index_stats(f"{self.name}_idx").num_indices)

    def _rows_to_copy(self) -> list[_Row]:
        select = f"{self.select_rows} WHERE number > ? ORDER BY number LIMIT {_LARGEST_BATCH}"
        return self._catalog.run(select, self._last_number)

    def _add_missing_indexes(self, table: Any) -> None:
        indexed = {index.columns[0] for index in table.list_indices()}
        for column, config in self._indexes().items():
            if column not in indexed:
                table.create_index(column, config=config)

    def _batch(self, rows: Sequence[_Row]) -> Any:
        import pyarrow

        numbers, keys, kinds, projects, contents = zip(*rows, strict=True)
        tags = list(map(_tag, kinds, projects))
        return pyarrow.table(
            {"number": numbers, "key": keys, "partition": tags, self.name: self._column(tags, contents)}
        )

    def _fetch(self, query: Any, score: str, limit: int) -> list[int]:
        with _searches:
            return list(query.select(["key", score]).limit(limit).to_arrow(timeout=_SEARCH_TIME)["key"].to_pylist())

    def _to_scan(self, contents: Mapping[int, Any]) -> Any:
        """Return one partition's newest rows, given by their keys, in the form in which a search scans them."""
        raise NotImplementedError

    def _column(self, tags: Sequence[str], contents: Sequence[Any]) -> Any:
        raise NotImplementedError

    def _indexes(self) -> dict[str, Any]:
        raise NotImplementedError


class KeywordTable(_Table):
    """Each term is stored behind its partition's tag, so that no other partition's rows count against it."""

    name = "terms"
    select_rows = "SELECT key AS number, key, kind, project, terms FROM passages"

    def search(self, weights: Mapping[str, float], counts: Counts, limit: int) -> Rankings:
        wanted = set(weights)
        scores = (
            (sum([weights[term] for term in shared]), key)
            for partition in counts
            for key, terms in self._newest.get(partition, ())
            if (shared := wanted.intersection(terms))
        )
        rankings = [[key for _, key in heapq.nlargest(limit, scores)]]
        if self._table is not None and (text := self._query_text(weights, counts)):
            from lancedb.query import MatchQuery

            query = self._table.search(MatchQuery(text, self.name), query_type="fts")
            rankings.append(self._fetch(query, "_score", limit))
        return rankings

    def _query_text(self, weights: Mapping[str, float], counts: Counts) -> str:
        """Repeat each term so often that it has our weight. LanceDB's own depends on the size of the whole table."""
        boosts = {
            _tag(*partition) + term: weight / math.log(1 + (max(0, self._rows - rows) + 0.5) / (rows + 0.5))
            for partition, counted in counts.items()
            for term, weight in weights.items()
            if (rows := counted[term]) and weight > 0
        }
        highest = max(boosts.values(), default=1)
        return "".join(f"{term} " * math.ceil(_MOST_REPEATS * boost / highest) for term, boost in boosts.items())

    def _to_scan(self, contents: Mapping[int, str]) -> Any:
        return [(key, tuple(map(sys.intern, terms.split()))) for key, terms in contents.items()]

    def _column(self, tags: Sequence[str], contents: Sequence[str]) -> Any:
        return [tag + terms.replace(" ", f" {tag}") for tag, terms in zip(tags, contents, strict=True)]

    def _indexes(self) -> dict[str, Any]:
        from lancedb.index import FTS

        # The column holds finished terms, so LanceDB has only to split it.
        plain = {"lower_case": False, "stem": False, "remove_stop_words": False, "ascii_folding": False}
        return {self.name: FTS(base_tokenizer="whitespace", max_token_length=None, **plain)}


class VectorTable(_Table):
    name = "vector"
    select_rows = "SELECT number, key, kind, project, vector FROM vectors JOIN passages USING (key)"

    def search(self, vector: Vectors, counts: Counts, limit: int) -> Rankings:
        scores: list[tuple[float, int]] = []
        for newest, matrix in filter(None, map(self._newest.get, counts)):
            scores += zip((matrix @ vector).tolist(), newest, strict=True)
        rankings = [[key for _, key in heapq.nlargest(limit, scores)]]
        size = sum(counted[EVERY_ROW] for counted in counts.values())
        if self._table is not None and size > len(scores):
            # The smaller the partitions' share of the rows, the more clusters hold the same number of them.
            probes = math.ceil(_ROWS_PROBED / _ROWS_PER_CLUSTER * max(1, self._rows / size))
            tags = ", ".join(f"'{_tag(*partition)}'" for partition in counts)
            query = (
                self._table.search(vector, self.name).nprobes(probes).where(f"partition IN ({tags})", prefilter=True)
            )
            rankings.append(self._fetch(query, "_distance", limit))
        return rankings

    def _to_scan(self, contents: Mapping[int, bytes]) -> Any:
        return list(contents), vectors.unpack(list(contents.values()))

    def _column(self, tags: Sequence[str], contents: Sequence[bytes]) -> Any:
        import pyarrow

        matrix = vectors.unpack(contents)
        return pyarrow.FixedSizeListArray.from_arrays(np.ravel(matrix), matrix.shape[1])

    def _indexes(self) -> dict[str, Any]:
        from lancedb.index import Bitmap, IvfSq

        return {"partition": Bitmap(), self.name: IvfSq(num_partitions=max(1, self._rows // _ROWS_PER_CLUSTER))}


@lru_cache(maxsize=4096)
def _tag(kind: str, project: str) -> str:
    """Return a short name for a partition. Filters are SQL text, and this way no folder's name has to be quoted."""
    return hashlib.sha256(f"{kind} {project}".encode()).hexdigest()[:10]


def _connect(folder: Path) -> Any:
    import lancedb  # This takes over a second, which a store with too few rows for a batch never spends.

    session = lancedb.Session(index_cache_size_bytes=64 << 20, metadata_cache_size_bytes=8 << 20)
    return lancedb.connect(folder, session=session)
