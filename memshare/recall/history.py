"""What each session already has in its context, and the log of recalls."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from memshare.display import two_ends
from memshare.index.catalog import Catalog
from memshare.privacy.clean import clean
from memshare.recall import gate
from memshare.recall.choice import Recall
from memshare.recall.pack import INJECTED, MATCHED
from memshare.store import matches, recall_log, sessions, shown
from memshare.store.database import Database
from memshare.store.memories import BY_RECALL, Memories
from memshare.text.terms import terms

_LOGGED_CHARACTERS = 1000
OMISSION = "\n[…]\n"  # In place of the middle of a long prompt.
_LOGGED_LOSERS = 5
_CLOCK_SLACK_SECONDS = 6  # A cold start may lie between the client's clock reading and ours.


class Asked(NamedTuple):
    time: float
    session: str
    project: str
    prompt: str
    host: str = ""


def own_passages(database: Database, catalog: Catalog, session: str) -> set[int]:
    """Return the keys of what the session said, or inherited by a fork, since its context was last emptied."""
    messages = sessions.messages(database, session)
    return catalog.keys_of_messages(messages, shown.last_reset(database, session)) if messages else set()


def empty_context(database: Database, catalog: Catalog, session: str) -> None:
    """Record that the session no longer has what it said or was shown. Its own times count, since clocks can differ."""
    said = catalog.of_messages(sessions.messages(database, session))
    shown.reset(database, session, max((passage.time for passage in said), default=0))


def inherit(database: Database, catalog: Catalog, fork: str, projects: Sequence[str], last_response: float) -> None:
    """Count what a fork's parent had in its context as shown to the fork.

    The host names no parent, and may write the fork's transcript only after its first prompt. It does say when the
    last response was, and the parent is the session that spoke then.
    """
    for last in catalog.nearest_in_time(projects, last_response, _CLOCK_SLACK_SECONDS):
        inherit_from(database, catalog, fork, last.session)


def inherit_from(database: Database, catalog: Catalog, fork: str, parent: str) -> None:
    own = catalog.by_keys(own_passages(database, catalog, parent))
    items = [*shown.ids(database, parent), *(passage.id for passage in own)]
    shown.add(database, fork, items, shown.characters(database, parent))


def log(memories: Memories, asked: Asked, seconds: float, recall: Recall) -> None:
    # Cleaned before it is cut, since the masking rules might not recognise part of a secret.
    cleaned = asked.time, asked.session, asked.project, _shortened(clean(asked.prompt))
    # The lines' text is not logged, since it would outlive a forget. The revision tells how each memory was worded.
    details = {**why(recall), "host": asked.host or None, "revision": memories.revision()}
    result = recall.packing.injected, len(recall.packing.block), recall.outcome, seconds
    recall_log.add(memories.database, recall_log.LoggedRecall(0, *cleaned, *result, details))
    _log_matches(memories, asked, recall)


def why(recall: Recall) -> dict[str, Any]:
    """Explain a recall: each signal's share of the gate's score, and the fate of the injected and next best lines."""
    fates = [
        (ranked.candidate.passage.id, recall.fate_of(ranked), round(ranked.score, 2))
        for ranked in (*recall.set_aside, *recall.ranking)
    ]
    left_out = [fate for fate in fates if fate[1] != INJECTED][:_LOGGED_LOSERS]
    shares = recall.verdict.shares if recall.verdict else {}
    return {
        "gate": {name: round(share, 2) for name, share in shares.items()},
        "candidates": [fate for fate in fates if fate[1] == INJECTED] + left_out,
    }


def _shortened(prompt: str) -> str:
    """Shorten a long prompt to its two ends. Those are what is searched, so a mark on its recall needs both."""
    end = (_LOGGED_CHARACTERS - len(OMISSION)) // 2
    return prompt if len(prompt) <= _LOGGED_CHARACTERS else two_ends(prompt, end, OMISSION)


def _log_matches(memories: Memories, asked: Asked, recall: Recall) -> None:
    """Log each matched memory. Relevance is the gate's score for it alone, mapped from 0 to 0.5 and 2 to near 1."""
    if not (pool := recall.pool):
        return
    query = hashlib.sha256(" ".join(sorted(set(terms(pool.query.text)))).encode()).hexdigest()[:12]
    scores = {
        row.id: gate.judge(replace(pool, candidates=[ranked.candidate]), [ranked]).score
        for ranked in recall.ranking
        if (row := ranked.candidate.passage).is_memory and recall.packing.reasons.get(row.id) in MATCHED
    }
    with memories.database.transaction():
        for id, memory in memories.get(scores).items():
            relevance = (1 + math.tanh(scores[id])) / 2
            matches.add(memories.database, matches.Match(id, asked.time, asked.session, query, relevance))
            memories.change(memory, "recalled", BY_RECALL, stale=0)
