"""Find the passages that might bear on a query, and measure how each one matches it."""

import heapq
import math
import statistics
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from memshare.index.catalog import CJK_PASSAGE, EVERY_PASSAGE, Passage
from memshare.index.embedding import vectors
from memshare.index.embedding.vectors import Vectors
from memshare.index.index import Index
from memshare.recall.model import Model
from memshare.recall.query import Query
from memshare.text.terms import is_cjk

_POOL = 60
_SEEDS = 12
_MOST_TERMS = 24
_MOST_HIDDEN = 500
_OWN_COMPARED, _OWN_IN_TOPIC = 40, 12
_MEMORIES = 30
_BM25_K1, _BM25_B, _TYPICAL_TERMS = 1.2, 0.75, 28
# Rarity is judged as if a project had this many more passages, or no word would be rare in a new one.
_IMAGINED_PASSAGES = 500

_threads = ThreadPoolExecutor(4)


@dataclass(slots=True)
class Candidate:
    passage: Passage
    vector: Vectors | None
    margin: float | None  # See Model.margins. None until the passage has a vector.
    bm25: float
    topic: float = 0  # Its margin to the session's last turns.
    is_on_branch: bool = False
    importance: int = 0  # Of a memory.


@dataclass(frozen=True)
class Pool:
    query: Query
    candidates: list[Candidate]
    counts: Counter[str]  # How many of the project's passages hold each of the query's terms.
    weights: dict[str, float]  # From 0 for a term that is everywhere to 1 for one that is nowhere.
    is_follow_up: bool = False  # The session that asks has turns of its own in its context.
    own: list[Candidate] = field(default_factory=list)  # The latest of those, and those that match.

    @property
    def project_size(self) -> int:
        return self.counts[EVERY_PASSAGE]


def gather(
    index: Index,
    model: Model | None,
    query: Query,
    projects: Sequence[str],
    hidden: Collection[int] = (),
    limit: int = _POOL,
    among: set[int] | None = None,
    besides: Collection[int] = (),
) -> Pool:
    """Search by keyword and by meaning, leaving out the keys in `hidden`.

    Given `among`, compare just those keys. Those in `besides` are candidates however they match.
    """
    catalog = index.catalog
    counts = catalog.term_counts(projects, query.terms)
    pool = Pool(query, [], counts, _weights(query, counts), bool(hidden))
    if not pool.project_size:
        return pool
    limit = max(limit, _POOL)
    sought = limit + min(len(hidden), _MOST_HIDDEN)
    known = sorted((term for term in query.terms if counts[term]), key=counts.__getitem__)[:_MOST_TERMS]

    def read(keys: Iterable[int]) -> list[tuple[Candidate, bytes | None]]:
        return [(_match_words(passage, pool), packed) for passage, packed in catalog.with_vectors(keys)]

    def search_by_keyword() -> tuple[set[int], list[tuple[Candidate, bytes | None]]]:
        weights = {term: pool.weights[term] for term in known}
        keys = index.by_keyword(weights, projects, sought) if among is None else among
        return keys, read(keys.difference(hidden))

    def measure(keys: set[int]) -> list[Candidate]:
        return _measure(read(keys), model, vector)

    searching = _threads.submit(search_by_keyword)  # It is done by the time that the query is embedded.
    vector = model.embedder.query(query.text) if model else None
    near = index.by_vector(vector, projects, sought, pool.project_size) if vector is not None and among is None else ()
    keys, rows = searching.result()
    found = _measure(rows + read(set(near).difference(keys, hidden)), model, vector)
    keys = keys.union(near)
    by_meaning = sorted((each for each in found if each.margin is not None), key=lambda each: -(each.margin or 0))
    by_words = sorted((each for each in found if each.bm25), key=lambda each: -each.bm25)
    memories = [each for each in by_meaning if each.passage.is_memory][:_MEMORIES]
    best = {each.passage.key: each for each in by_meaning[:limit] + by_words[:limit] + memories}
    # An answer seldom repeats the words of its question, so what follows a good match is a candidate too.
    around = catalog.keys_around((each.passage.key for each in by_meaning[:_SEEDS] + by_words[:_SEEDS]), 1, 2)
    pool.candidates.extend([*best.values(), *measure(around.union(besides).difference(best, hidden))])
    if hidden and model:
        pool.own.extend(measure({*heapq.nlargest(_OWN_COMPARED, hidden), *keys.intersection(hidden)}))
        _measure_topic(pool, model)
    return pool


def _measure_topic(pool: Pool, model: Model) -> None:
    """Measure how near each candidate is to the running conversation, whose vectors are known already."""
    latest = sorted(pool.own, key=lambda each: each.passage.key)[-_OWN_IN_TOPIC:]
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
    size = counts[EVERY_PASSAGE] + _IMAGINED_PASSAGES
    # That a Chinese word is missing from an English history says nothing about the subject.
    has_cjk = counts[CJK_PASSAGE] > 0.05 * counts[EVERY_PASSAGE]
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


def _match_words(passage: Passage, pool: Pool) -> Candidate:
    """Score a passage by BM25 with the project's own counts. LanceDB's score would depend on other projects."""
    terms = passage.terms.split()
    shared = pool.weights.keys() & terms
    # A memory is not cut into passages, and a long one would be damped out of reach.
    length = min(len(terms), 4 * _TYPICAL_TERMS) if passage.is_memory else len(terms)
    damping = _BM25_K1 * (1 - _BM25_B + _BM25_B * length / _TYPICAL_TERMS)
    bm25 = sum(pool.weights[term] * (_BM25_K1 + 1) / (1 + damping / terms.count(term)) for term in shared)
    return Candidate(passage, None, None, bm25)
