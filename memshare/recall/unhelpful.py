"""Lines that the user has marked as no help for a prompt. Their words are kept out of the blocks of similar prompts."""

from collections import defaultdict
from collections.abc import Sequence

from memshare.index.catalog import Passage
from memshare.recall.model import Model
from memshare.recall.query import Query, of_each_part
from memshare.recall.situation import Situation
from memshare.store import recall_log
from memshare.text import similarity

# About one pair in a thousand of a project's different prompts is this near. Most rewordings are nearer.
_NEAR = 0.35
_SIMILAR_PROMPT, _SAME_WORDS = 0.45, 0.8
_MOST_EMBEDDED = 10


def among(situation: Situation, query: Query, rows: Sequence[Passage]) -> set[str]:
    """Return the ids of the rows that say what a line said which was marked for a prompt similar to the query."""
    marks = recall_log.marks(situation.storage.database) if rows else []
    texts = {row.id: row.text for row in situation.catalog.by_ids(item for _, item in marks)} if marks else {}
    by_prompt: dict[str, set[str]] = defaultdict(set)
    for prompt, item in marks:
        same = (
            row for row in rows if row.id == item or similarity.likeness(row.text, texts.get(item, "")) >= _SAME_WORDS
        )
        by_prompt[prompt].update(row.id for row in same)
    unhelpful: set[str] = set()
    for place, (prompt, ids) in enumerate(each for each in by_prompt.items() if each[1]):
        # Embedding is what takes time, so the older prompts are compared by their words alone.
        model = situation.model if place < _MOST_EMBEDDED else None
        if any(_are_similar(model, query, other) for other in {Query.of(prompt), *of_each_part(prompt)}):
            unhelpful |= ids
    return unhelpful


def _are_similar(model: Model | None, one: Query, other: Query) -> bool:
    if similarity.likeness(one.text, other.text) >= _SIMILAR_PROMPT:
        return True
    return model is not None and model.nearness(model.embed_query(one.text), model.embed_query(other.text)) > _NEAR
