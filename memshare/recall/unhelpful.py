"""Items that the user has marked as no help for a prompt. They are kept out of the blocks of similar prompts."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from memshare.index.embedding.vectors import Vectors
from memshare.recall.model import Model
from memshare.recall.query import Query, of_each_part
from memshare.store import recall_log
from memshare.store.database import Database

REASON = "you marked it unhelpful for a similar prompt"
# About one pair in a thousand of a project's different prompts is this near. Most rewordings are nearer.
_NEAR = 0.35
_SHARED_TERMS = 0.5
_MOST_COMPARED = 10


def among(database: Database, model: Model | None, query: Query, items: Iterable[str]) -> set[str]:
    """Return those of the items that the user marked unhelpful for a prompt similar to the query."""
    by_prompt = defaultdict(set)
    for prompt, item in recall_log.marked_prompts(database, items):
        by_prompt[prompt].add(item)
    unhelpful: set[str] = set()
    for place, (prompt, marked) in enumerate(by_prompt.items()):
        # Embedding is what takes time, so the older prompts are compared by their words alone.
        embedding = model if place < _MOST_COMPARED else None
        if any(_are_similar(embedding, query, other) for other in {Query.of(prompt), *of_each_part(prompt)}):
            unhelpful |= marked
    return unhelpful


def _are_similar(model: Model | None, one: Query, other: Query) -> bool:
    if 2 * len(set(one.terms) & set(other.terms)) >= _SHARED_TERMS * (len(one.terms) + len(other.terms)):
        return True
    return model is not None and model.nearness(_vector(model, one.text), _vector(model, other.text)) > _NEAR


@lru_cache(maxsize=256)
def _vector(model: Model, text: str) -> Vectors:
    return model.embedder.query(text)
