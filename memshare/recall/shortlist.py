"""Gather what a language model chooses from: the likeliest memories, discussions and commits for a prompt."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from memshare.index import memory_rows
from memshare.index.catalog import COMMIT, PASSAGE, Passage
from memshare.recall import query, search, select
from memshare.recall.query import Query
from memshare.recall.rank import rank
from memshare.recall.situation import Situation
from memshare.store import memory_queries

LONGEST_NOTE = 360
# Room in bytes, which track tokens in any script. With the rest of a request, it fits a local model's 8,192 tokens.
_FOR_MEMORIES, _FOR_DISCUSSIONS, _FOR_COMMITS = 10_000, 2800, 800
_LABELS_BYTES = 70
_NEWEST = 30
_FUSION = 10  # The usual constant of reciprocal rank fusion is 60, which suits far longer lists.


def for_prompt(situation: Situation, prompt: str, may_show: Callable[[Passage], bool]) -> list[Passage]:
    """Return the rows that the session has not been given, and that the model may be shown."""
    asked = next(iter(query.of_each_part(prompt)), Query.of(prompt))
    last = situation.catalog.turns.up_to(situation.session, limit=2)
    topic = [Query.of(f"{turn.prompt[:300]}\n{turn.reply[:300]}") for turn in last if turn.reply][:1]

    def ranked(kinds: Sequence[str], queries: Sequence[Query]) -> list[list[Passage]]:
        pools = (search.for_prompt(situation, each, kinds) for each in queries)
        return [[each.row for each in rank(pool) if not each.row.role and not each.is_unrelated] for pool in pools]

    def best(rows: Sequence[Passage], room: int) -> list[Passage]:
        taken = []
        for row in (row for row in rows if row.id not in situation.shown and may_show(row)):
            taken.append(row)
            if (room := room - len(row.text[:LONGEST_NOTE].encode()) - _LABELS_BYTES) <= 0:
                break
        return taken

    # The prompt counts twice. Work that goes on from the newest memories often has no word in common with them.
    by_prompt, *by_topic = ranked(situation.memory_kinds, [asked, *topic])
    memories = best(_fused([by_prompt, by_prompt, *by_topic, _newest(situation)]), _FOR_MEMORIES)

    quoted = {source.quote for row in memories for source in situation.storage.memories.sources(row.id)} - {""}
    by_prompt, *by_topic = ranked([PASSAGE], [asked, *topic])
    uncovered = [
        row
        for row in _fused([by_prompt, by_prompt, *by_topic])
        if row.kind == PASSAGE and not any(each in row.text for each in quoted)
    ]
    discussions = best([group[0] for group in select.by_discussion(uncovered)], _FOR_DISCUSSIONS)
    return [*memories, *discussions, *best(ranked([COMMIT], [asked])[0], _FOR_COMMITS)]


def _newest(situation: Situation) -> list[Passage]:
    """Return the newest memories, with those of this branch first."""
    ids = memory_queries.latest(situation.storage.database, situation.project.ids, _NEWEST)
    found = situation.storage.memories.get({*ids, *situation.memories_of_branch}).values()
    current = [memory_rows.as_row(memory) for memory in found if not memory.until]
    return sorted(current, key=lambda row: (row.id not in situation.memories_of_branch, -row.time))


def _fused(rankings: Sequence[Sequence[Passage]]) -> list[Passage]:
    scores, rows = defaultdict[str, float](float), {row.id: row for ranking in rankings for row in ranking}
    for ranking in rankings:
        for place, row in enumerate(ranking):
            scores[row.id] += 1 / (_FUSION + place)
    return sorted(rows.values(), key=lambda row: -scores[row.id])
