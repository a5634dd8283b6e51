"""What each session already has in its context, and the log of recalls."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from memshare.display import two_ends
from memshare.privacy.clean import clean
from memshare.recall import gate
from memshare.recall.pack import INJECTED, Block
from memshare.recall.recall import MATCHED, Recall
from memshare.storage import Storage
from memshare.store import matches, recall_log, shown
from memshare.store.memories import BY_RECALL, Memories
from memshare.store.recall_log import LoggedLine, LoggedRecall
from memshare.text.terms import terms

_ENDS_OF_A_PROMPT = 2000
OMISSION = "\n[…]\n"  # In place of the middle of a long prompt.
_LOGGED_LOSERS = 5
_INHERITED_PASSAGES = 2000
_CLOCK_SLACK_SECONDS = 6  # A cold start may lie between the client's clock reading and ours.


class Asked(NamedTuple):
    time: float
    session: str
    project: str
    prompt: str
    host: str = ""


def empty_context(storage: Storage, session: str) -> None:
    """Record that the session no longer has what it said or was shown. Its own times count, since clocks can differ."""
    ends = [turn.end for turn in storage.catalog.turns.up_to(session)]
    shown.reset(storage.database, session, max(ends, default=0))


def parent_at(storage: Storage, projects: Sequence[str], last_response: float) -> str:
    """Return the parent of a fork whose host names none: the session that spoke at the time of its last response."""
    nearest = storage.catalog.turns.nearest_in_time(projects, last_response, _CLOCK_SLACK_SECONDS)
    return nearest[0].session if nearest else ""


def inherit(storage: Storage, fork: str, parent: str) -> None:
    """Count what a fork's parent had in its context as shown to the fork."""
    database, catalog = storage.database, storage.catalog
    own = catalog.by_keys(catalog.keys_of_session(parent, shown.last_reset(database, parent), _INHERITED_PASSAGES))
    shown.add(database, fork, [*shown.ids(database, parent), *(row.id for row in own)])


def log(memories: Memories, asked: Asked, seconds: float, recall: Recall) -> None:
    # Cleaned before it is cut, since the masking rules might not recognise part of a secret.
    prompt, block = two_ends(clean(asked.prompt), _ENDS_OF_A_PROMPT, OMISSION), recall.block
    details = {**why(recall), "host": asked.host or None}
    outcome = block.ids, len(block.text), recall.outcome, seconds, details, logged_lines(block, False)
    recall_log.add(memories.database, LoggedRecall(0, asked.time, asked.session, asked.project, prompt, *outcome))
    _log_matches(memories, asked, _relevances(recall))


def log_choice(memories: Memories, asked: Asked, block: Block) -> None:
    """Add what was delivered a little later, as a language model chose it, to the prompt's row in the log."""
    recall_log.extend(memories.database, asked.session, asked.time, logged_lines(block, True), len(block.text))
    _log_matches(memories, asked, dict.fromkeys(block.ids, 1.0))


def why(recall: Recall) -> dict[str, Any]:
    """Explain a recall: each signal's share of the gate's score, and the fate of the injected and next best lines."""
    fates = [(ranked.row.id, recall.fate_of(ranked.row.id), round(ranked.score, 2)) for ranked in recall.ranking]
    left_out = [fate for fate in fates if fate[1] != INJECTED][:_LOGGED_LOSERS]
    scores = {id: score for id, _, score in fates}
    shares = recall.verdict.shares if recall.verdict else {}
    return {
        "gate": {name: round(share, 2) for name, share in shares.items()},
        "candidates": [(id, INJECTED, scores.get(id, 0)) for id in recall.block.ids] + left_out,
    }


def logged_lines(block: Block, is_chosen: bool) -> list[LoggedLine]:
    return [
        LoggedLine(line.id, line.heading, line.text, list(line.sources), is_chosen, line.cause) for line in block.lines
    ]


def _relevances(recall: Recall) -> dict[str, float]:
    """Return the gate's score for each matched memory alone, mapped from 0 to 0.5, and from 2 to near 1."""
    pool = recall.pool
    return {
        ranked.row.id: (1 + math.tanh(gate.judge(replace(pool, candidates=[ranked.candidate]), [ranked]).score)) / 2
        for ranked in recall.ranking
        if pool and ranked.row.is_memory and recall.fate_of(ranked.row.id) in MATCHED
    }


def _log_matches(memories: Memories, asked: Asked, relevances: dict[str, float]) -> None:
    query = hashlib.sha256(" ".join(sorted(set(terms(asked.prompt[:_ENDS_OF_A_PROMPT])))).encode()).hexdigest()[:12]
    with memories.database.transaction():
        for id, memory in memories.get(relevances).items():
            matches.add(memories.database, matches.Match(id, asked.time, asked.session, query, relevances[id]))
            memories.change(memory, "recalled", BY_RECALL, stale=0)
