"""Find the rows that might bear on a query, and measure how each one matches it."""

import heapq
import math
import statistics
from collections import Counter
from collections.abc import Collection, Iterable, Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from memshare.index.catalog import CJK_ROW, EVERY_ROW, PASSAGE, Passage
from memshare.index.embedding import vectors
from memshare.index.embedding.vectors import Vectors
from memshare.index.index import Index
from memshare.recall.model import Model
from memshare.recall.query import Query
from memshare.text.terms import is_cjk

POOL = 60
_SEEDS = 12
_MOST_TERMS = 24
_OWN_COMPARED, _OWN_IN_TOPIC = 40, 12
_BM25_K1, _BM25_B, _TYPICAL_TERMS = 1.2, 0.75, 28
# Rarity is judged as if a project had this many more passages, or no word would be rare in a new one.
_IMAGINED_ROWS = 500

_threads = ThreadPoolExecutor(4)


@dataclass(slots=True)
class Candidate:
    row: Passage
    bm25: float = 0
    vector: Vectors | None = None
    margin: float | None = None  # See Model.margins. None until the row has a vector.
    topic: float = 0  # Its margin to the session's last turns.
    is_on_branch: bool = False
    importance: int = 0  # Of a memory.


@dataclass(frozen=True)
class Pool:
    query: Query
    candidates: list[Candidate]
    counts: Counter[str]  # How many of the searched rows hold each of the query's terms.
    weights: dict[str, float]  # From 0 for a term that is everywhere to 1 for one that is nowhere.
    is_follow_up: bool = False  # The session that asks has turns of its own in its context.
    own: list[Candidate] = field(default_factory=list)  # The latest of those, and those that match.

    @property
    def size(self) -> int:
        return self.counts[EVERY_ROW]


def gather(
    index: Index,
    model: Model | None,
    query: Query,
    kinds: Collection[str],
    projects: Collection[str],
    hidden: Set[int] = frozenset(),
    limit: int = POOL,
    among: set[int] | None = None,
) -> Pool:
    """Search rows of these kinds by keyword and by meaning, in these projects and in the core and user memories.

    The keys in `hidden` are left out. Given `among`, just those keys are compared.
    """
    catalog = index.catalog
    partitions = catalog.term_counts(kinds, ["", *projects], query.terms)
    counts = sum(partitions.values(), Counter[str]())
    pool = Pool(query, [], counts, _weights(query, counts), bool(hidden))
    if not pool.size:
        return pool
    rarest = sorted((term for term in query.terms if counts[term]), key=counts.__getitem__)[:_MOST_TERMS]

    def read(keys: Iterable[int]) -> list[tuple[Candidate, bytes | None]]:
        return [(Candidate(row, _bm25(row, pool)), packed) for row, packed in catalog.with_vectors(keys)]

    def search_by_keyword() -> tuple[set[int], list[tuple[Candidate, bytes | None]]]:
        weights = {term: pool.weights[term] for term in rarest}
        keys = index.by_keyword(weights, partitions, limit, hidden) if among is None else among
        return keys, read(keys.difference(hidden))

    searching = _threads.submit(search_by_keyword)  # It is done by the time that the query is embedded.
    vector = model.embed_query(query.words) if model else None
    near = index.by_vector(vector, partitions, limit, hidden) if vector is not None and among is None else set()
    keys, rows = searching.result()
    found = _measure(rows + read(near.difference(keys, hidden)), model, vector)

    by_meaning = sorted((each for each in found if each.margin is not None), key=lambda each: -(each.margin or 0))
    by_words = sorted((each for each in found if each.bm25), key=lambda each: -each.bm25)
    best = {each.row.key: each for each in by_meaning[:limit] + by_words[:limit]}
    # An answer seldom repeats the words of its question, so what follows a good match is a candidate too.
    seeds = [each.row.key for each in by_meaning[:_SEEDS] + by_words[:_SEEDS] if each.row.kind == PASSAGE]
    around = catalog.keys_around(seeds, 1, 2).difference(best, hidden)
    pool.candidates.extend([*best.values(), *_measure(read(around), model, vector)])
    if hidden and model:
        own = {*heapq.nlargest(_OWN_COMPARED, hidden), *(keys | near).intersection(hidden)}
        pool.own.extend(_measure(read(own), model, vector))
        _measure_topic(pool, model)
    return pool


def _measure_topic(pool: Pool, model: Model) -> None:
    """Measure how near each candidate is to the running conversation, whose vectors are known already."""
    latest = sorted(pool.own, key=lambda each: each.row.key)[-_OWN_IN_TOPIC:]
    own = [each.vector for each in latest if each.vector is not None]
    embedded = [each for each in pool.candidates if each.vector is not None]
    if own and embedded:
        margins = model.margins(vectors.unit(np.sum(own, axis=0)), np.array([each.vector for each in embedded]))
        typical = statistics.median(margins)
        for candidate, margin in zip(embedded, margins, strict=True):
            candidate.topic = margin - typical


def _measure(
    rows: Sequence[tuple[Candidate, bytes | None]], model: Model | None, vector: Vectors | None
) -> list[Candidate]:
    """Measure how near each candidate is to the query, given its packed vector."""
    embedded = [(candidate, packed) for candidate, packed in rows if packed]
    if model and vector is not None and embedded:
        matrix = vectors.unpack([packed for _, packed in embedded])
        for (candidate, _), row, margin in zip(embedded, matrix, model.margins(vector, matrix), strict=True):
            candidate.vector, candidate.margin = row, margin
    return [candidate for candidate, _ in rows]


def _weights(query: Query, counts: Counter[str]) -> dict[str, float]:
    size = counts[EVERY_ROW] + _IMAGINED_ROWS
    # That a Chinese word is missing from an English history says nothing about the subject.
    has_cjk = counts[CJK_ROW] > 0.05 * counts[EVERY_ROW]
    known_characters = "".join(term for term in query.terms if counts[term])
    weights = {}
    for term in query.terms:
        weight = math.log(size / (counts[term] + 1)) / math.log(size)
        if not is_cjk(term) or counts[term]:
            weights[term] = weight
        elif has_cjk:
            # Pairs overlap, and half of them straddle two words. Each character that no known pair has counts once.
            weights[term] = weight * sum(character not in known_characters for character in term) / 4
    return weights


def _bm25(row: Passage, pool: Pool) -> float:
    """Score a row with the counts of the partitions that were searched, whether LanceDB or the scan found it."""
    terms = row.terms.split()
    # Only a passage is cut to size. A long memory or commit would be damped out of reach.
    length = len(terms) if row.kind == PASSAGE else min(len(terms), 4 * _TYPICAL_TERMS)
    damping = _BM25_K1 * (1 - _BM25_B + _BM25_B * length / _TYPICAL_TERMS)
    shared = pool.weights.keys() & terms
    return sum([pool.weights[term] * (_BM25_K1 + 1) / (1 + damping / terms.count(term)) for term in shared])
