"""An embedding model, with a scale for its cosines.

Raw cosines mean nothing by themselves: unrelated texts score 0.2 in one model and 0.8 in another. So each model embeds
the same everyday sentences, and a passage counts as near a prompt only as far as it is nearer than those are.
"""

import re
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from importlib import resources

import numpy as np

from memshare.index.embedding.embedder import Embedder
from memshare.index.embedding.vectors import Vectors
from memshare.text.terms import CJK

_NEAREST_EVERYDAY = 5
_STEERING = ("yes, please carry on", "continue", "ok, go ahead", "thanks, that's good", "try again", "yes, do that")
_LONGEST_STEERING, _STEERING_NEARNESS = 24, 0.35

_threads = ThreadPoolExecutor(4)


class Model:
    def __init__(self, embedder: Embedder) -> None:
        self.embedder = embedder
        # The futures are kept, since one prompt is searched for among several kinds of row.
        self.start_embedding = lru_cache(64)(lambda text: _threads.submit(embedder.query, text))
        sentences = resources.files("memshare.recall").joinpath("everyday.txt").read_text("utf-8").splitlines()
        self._everyday = embedder.cached(embedder.passage, sentences)
        self._steering = embedder.cached(embedder.query, _STEERING)
        pairs = np.triu_indices(len(sentences), 1)
        self._spread = float((self._everyday @ self._everyday.T)[pairs].std())

    def embed_query(self, text: str) -> Vectors:
        return self.start_embedding(text).result()

    def margins(self, query: Vectors, passages: Vectors) -> list[float]:
        """Return how much nearer each passage is to the query than everyday sentences are, in standard deviations."""
        everyday = self._everyday_cosine(query)
        return [(cosine - everyday) / self._spread for cosine in (passages @ query).tolist()]

    def nearness(self, query: Vectors, other: Vectors) -> float:
        """Return a similarity from 0, for a text no nearer than everyday sentences are, to 1 for the same text."""
        everyday = self._everyday_cosine(query)
        return (float(other @ query) - everyday) / (1 - everyday)

    def only_steers(self, prompt: str) -> bool:
        """Recognise "carry on" in the scripts that steering.py lacks. It would take "retry logic" and "缓存" too."""
        if len(prompt) > _LONGEST_STEERING or re.search(f"[A-Za-z{CJK}]", prompt):
            return False
        vector = self.embed_query(prompt)
        return any(self.nearness(vector, each) > _STEERING_NEARNESS for each in self._steering)

    def _everyday_cosine(self, query: Vectors) -> float:
        return float(np.sort(self._everyday @ query)[-_NEAREST_EVERYDAY:].mean())
