"""Search the index for a prompt or an explicit query, and return candidates that are current and in view."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from memshare.capture import roles
from memshare.index.catalog import COMMIT, MEMORY, PASSAGE
from memshare.recall import candidates, current
from memshare.recall.candidates import Pool
from memshare.recall.model import Model
from memshare.recall.query import Query
from memshare.recall.rank import Ranked, rank
from memshare.recall.situation import MEMORY_KINDS, Situation
from memshare.storage import Storage
from memshare.store import sessions
from memshare.text import similarity
from memshare.text.terms import is_cjk
from memshare.work.when import Period

_KEYWORDS, _KEYWORD_BONUS = 3, 8
_OWN_MESSAGES = 400


def for_prompt(situation: Situation, query: Query, kinds: Collection[str]) -> Pool:
    """Return the candidates of these kinds, without what the session said itself and still has in its context."""
    storage, hidden = situation.storage, own_keys(situation) if PASSAGE in kinds else set()
    pool = candidates.gather(storage.index, situation.model, query, kinds, situation.view, hidden)
    found = _current(storage, pool, situation.view, situation.project.ids, merge=True)
    for candidate in found.candidates:
        candidate.is_on_branch = situation.is_from_branch(candidate.row)
    said = (each.row for each in found.candidates if each.row.kind == PASSAGE)
    recent = (row.message for row in said if row.time > situation.context_start)
    known = sessions.seen_among(storage.database, situation.session, recent)
    others = (each for each in found.candidates if each.row.kind != PASSAGE or each.row.message not in known)
    return replace(found, candidates=[each for each in others if each.row.role != roles.DENIAL])


def explicit(
    situation: Situation,
    text: str,
    view: Mapping[str, float],
    limit: int,
    period: Period | None = None,
    kinds: Collection[str] = (PASSAGE, COMMIT, *MEMORY_KINDS),
) -> list[Ranked]:
    """Rank rows with no gate. Old requests and denials go behind what could answer."""
    storage, query = situation.storage, _widened(situation, Query.of(text), view)
    among = storage.catalog.keys_between(["", *view], *period) if period else None
    wanted = max(limit, candidates.POOL)
    pool = candidates.gather(storage.index, situation.model, query, kinds, view, limit=wanted, among=among)
    pool = _current(storage, pool, view, situation.project.ids, merge=False)
    if period:  # Neighbours and successors may be from another time.
        pool.candidates[:] = [each for each in pool.candidates if period.holds(each.row.time)]
    ranking = rank(pool, is_question=True)
    # Whoever types a word or two wants the lines that have them, however short those are.
    for ranked in ranking if 0 < len(query.terms) <= _KEYWORDS else ():
        ranked.score += _KEYWORD_BONUS * set(query.terms).issubset(ranked.row.terms.split())
    return sorted(ranking, key=lambda ranked: (_cannot_answer(situation, text, ranked), -ranked.score))[:limit]


def nearest_memories(storage: Storage, model: Model | None, projects: Sequence[str], text: str) -> list[str]:
    """Return the ids of the memories nearest to the text, in any status."""
    pool = candidates.gather(storage.index, model, Query.of(text), [MEMORY], projects)
    return [ranked.row.id for ranked in rank(pool)]


def own_keys(situation: Situation) -> set[int]:
    """Return the keys of the last passages that the session said, or inherited as a fork, and has in its context."""
    if not situation.session:
        return set()
    last = situation.catalog.keys_of_session(situation.session, situation.context_start, _OWN_MESSAGES)
    return last or situation.catalog.keys_of_messages(
        sessions.messages(situation.storage.database, situation.session), situation.context_start
    )


def _current(storage: Storage, pool: Pool, view: Mapping[str, float], here: Sequence[str], merge: bool) -> Pool:
    found = current.revised(storage, pool.candidates, view, here, merge)
    return replace(pool, candidates=[each for each in found if each.row.time <= view.get(each.row.project, math.inf)])


def _cannot_answer(situation: Situation, text: str, ranked: Ranked) -> bool:
    row = ranked.row
    is_own_prompt = row.session == situation.session or similarity.key(row.text) == similarity.key(text)
    is_idle = row.role in (roles.REQUEST, roles.DENIAL) or (
        row.speaker == "user" and is_own_prompt and bool(situation.session)
    )
    return is_idle or ranked.is_unrelated


def _widened(situation: Situation, query: Query, projects: Collection[str]) -> Query:
    """Add the pairs that hold each lone Chinese character of the query, since Chinese is indexed in pairs."""
    lone = [term for term in query.terms if len(term) == 1 and is_cjk(term)][:_KEYWORDS]
    pairs = [pair for character in lone for pair in situation.catalog.terms_holding(["", *projects], character)]
    return replace(query, terms=tuple(dict.fromkeys([*query.terms, *pairs])))
