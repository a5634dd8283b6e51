"""Search rows by going through all of them, which is exact and, for a few thousand, faster than LanceDB."""

import heapq
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from memshare.index.catalog import MEMORY_CURSOR, Catalog
from memshare.index.embedding import vectors
from memshare.index.embedding.vectors import Vectors
from memshare.store.sqlite import LIST, as_list

_PAGE = 4000

TermRows = Iterable[tuple[int, Sequence[str]]]  # Each is a key and its terms.


class VectorRows(NamedTuple):
    keys: Sequence[int]
    matrix: Vectors


def by_keyword(groups: Iterable[TermRows], weights: Mapping[str, float], limit: int) -> set[int]:
    """Return the keys of the rows whose terms weigh the most."""
    wanted = set(weights)
    scores = (
        (sum([weights[term] for term in shared]), key)
        for rows in groups
        for key, terms in rows
        if (shared := wanted.intersection(terms))
    )
    return {key for _, key in heapq.nlargest(limit, scores)}


def by_vector(groups: Iterable[VectorRows], vector: Vectors, limit: int) -> set[int]:
    """Return the keys of the rows that are nearest to the vector."""
    scores: list[tuple[float, int]] = []
    for keys, matrix in groups:
        cosines = matrix @ vector
        best = np.argpartition(cosines, -limit)[-limit:] if len(keys) > limit else np.arange(len(keys))
        scores += zip(cosines[best].tolist(), (keys[row] for row in best.tolist()), strict=True)
    return {key for _, key in heapq.nlargest(limit, scores)}


def terms_by_project(rows: Iterable[tuple[int, str, str]]) -> dict[str, TermRows]:
    """Group rows of a key, a project and terms, in a form that is small enough to keep."""
    groups = defaultdict(list)
    for key, project, terms in rows:
        groups[project].append((key, tuple(map(sys.intern, terms.split()))))
    return dict(groups)


def vectors_by_project(rows: Iterable[tuple[int, str, bytes]]) -> dict[str, VectorRows]:
    """Group rows of a key, a project and a packed vector."""
    groups: dict[str, dict[int, bytes]] = defaultdict(dict)
    for key, project, packed in rows:
        groups[project][key] = packed
    return {project: VectorRows(list(group), vectors.unpack(list(group.values()))) for project, group in groups.items()}


class Passages:
    """Searches the catalog's passages and keeps none. It stands in for the tables while those are not open."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def by_keyword(self, weights: Mapping[str, float], projects: Sequence[str], limit: int) -> set[int]:
        pages = self._pages("SELECT key, terms FROM passages", projects)
        return by_keyword([((key, terms.split()) for page in pages for key, terms in page)], weights, limit)

    def by_vector(self, vector: Vectors, projects: Sequence[str], limit: int, _rows_in_projects: int) -> set[int]:
        pages = self._pages("SELECT key, project, vector FROM passages JOIN vectors USING (key)", projects)
        return by_vector((rows for page in pages for rows in vectors_by_project(page).values()), vector, limit)

    def _pages(self, select: str, projects: Sequence[str]) -> Iterator[list[Any]]:
        statement, last = f"{select} WHERE key > ? AND +project IN {LIST} ORDER BY key LIMIT {_PAGE}", 0
        while page := self._catalog.run(statement, last, as_list(projects)):
            yield page
            last = page[-1][0]


class Partitions:
    """Searches the memories. Each partition is read when it is first searched, and kept until a memory changes.

    Memories stay out of LanceDB, so that forgetting one does not write its tables again.
    """

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._revision = self._revision_now()
        self._last_numbers = self._last_numbers_now()
        self._terms: dict[str, TermRows | None] = {}
        self._vectors: dict[str, VectorRows | None] = {}

    def is_outdated(self) -> bool:
        """Return whether a memory has changed, or got its vector, since the last call."""
        (last_key, last_vector), self._last_numbers = self._last_numbers, self._last_numbers_now()
        new_row = "SELECT 1 FROM passages WHERE key > ? AND +id GLOB 'm*'"
        new_vector = "SELECT 1 FROM vectors CROSS JOIN passages USING (key) WHERE number > ? AND id GLOB 'm*'"
        has_grown = self._catalog.value(f"{new_row} UNION ALL {new_vector} LIMIT 1", last_key, last_vector)
        return bool(has_grown) or self._revision != self._revision_now()

    def by_keyword(self, weights: Mapping[str, float], names: Sequence[str], limit: int) -> set[int]:
        if unread := [name for name in names if name not in self._terms]:
            rows = self._read("SELECT key, project, terms FROM passages", unread)
            self._terms.update(dict.fromkeys(unread) | terms_by_project(rows))
        return by_keyword(filter(None, map(self._terms.get, names)), weights, limit)

    def by_vector(self, vector: Vectors, names: Sequence[str], limit: int) -> set[int]:
        if unread := [name for name in names if name not in self._vectors]:
            rows = self._read("SELECT key, project, vector FROM passages CROSS JOIN vectors USING (key)", unread)
            self._vectors.update(dict.fromkeys(unread) | vectors_by_project(rows))
        return by_vector(filter(None, map(self._vectors.get, names)), vector, limit)

    def _read(self, select: str, names: Sequence[str]) -> list[Any]:
        return self._catalog.run(f"{select} WHERE id >= 'm' AND id < 'n' AND project IN {LIST}", as_list(names))

    def _revision_now(self) -> tuple[int, int]:
        return self._catalog.cursor(MEMORY_CURSOR), self._catalog.generation()

    def _last_numbers_now(self) -> tuple[int, int]:
        return self._catalog.last_number("passages"), self._catalog.last_number("vectors")
