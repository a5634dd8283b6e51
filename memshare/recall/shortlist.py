"""Gather what a language model chooses from: the likeliest memories, discussions and commits for a prompt."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import islice

from memshare.index import memory_rows
from memshare.index.catalog import COMMIT, PASSAGE, Passage
from memshare.recall import query, search, select
from memshare.recall.query import Query
from memshare.recall.rank import rank
from memshare.recall.situation import Situation
from memshare.store import memory_queries

_MEMORIES, _DISCUSSIONS, _COMMITS = 30, 6, 3
_FUSION = 10  # The usual constant of reciprocal rank fusion is 60, which suits far longer lists.


def for_prompt(situation: Situation, prompt: str, may_show: Callable[[Passage], bool]) -> list[Passage]:
    """Return the rows that the session has not been given, and that the model may be shown."""
    asked = next(iter(query.of_each_part(prompt)), Query.of(prompt))
    last = situation.catalog.turns.up_to(situation.session, limit=2)
    topic = [Query.of(f"{turn.prompt[:300]}\n{turn.reply[:300]}") for turn in last if turn.reply][:1]

    def ranked(kinds: Sequence[str], queries: Sequence[Query]) -> list[list[Passage]]:
        pools = (search.for_prompt(situation, each, kinds) for each in queries)
        return [[each.row for each in rank(pool) if not each.row.role and not each.is_unrelated] for pool in pools]

    def best(rows: Sequence[Passage], limit: int) -> list[Passage]:
        return list(islice((row for row in rows if row.id not in situation.shown and may_show(row)), limit))

    # The prompt counts twice. Work that goes on from the newest memories often has no word in common with them.
    by_prompt, *by_topic = ranked(situation.memory_kinds, [asked, *topic])
    memories = best(_fused([by_prompt, by_prompt, *by_topic, _newest(situation)]), _MEMORIES)

    quoted = {source.quote for row in memories for source in situation.storage.memories.sources(row.id)} - {""}
    by_prompt, *by_topic = ranked([PASSAGE], [asked, *topic])
    uncovered = [
        row
        for row in _fused([by_prompt, by_prompt, *by_topic])
        if row.kind == PASSAGE and not any(each in row.text for each in quoted)
    ]
    discussions = best(list(select.one_per_discussion(uncovered)), _DISCUSSIONS)
    return [*memories, *discussions, *best(ranked([COMMIT], [asked])[0], _COMMITS)]


def _newest(situation: Situation) -> list[Passage]:
    """Return the newest memories, with those of this branch first."""
    ids = memory_queries.latest(situation.storage.database, situation.project.ids, _MEMORIES)
    found = situation.storage.memories.get({*ids, *situation.memories_of_branch}).values()
    current = [memory_rows.as_row(memory) for memory in found if not memory.until]
    return sorted(current, key=lambda row: (row.id not in situation.memories_of_branch, -row.time))


def _fused(rankings: Sequence[Sequence[Passage]]) -> list[Passage]:
    scores, rows = defaultdict[str, float](float), {row.id: row for ranking in rankings for row in ranking}
    for ranking in rankings:
        for place, row in enumerate(ranking):
            scores[row.id] += 1 / (_FUSION + place)
    return sorted(rows.values(), key=lambda row: -scores[row.id])
