"""Turn a ranking into lines, with no language model: which candidates are worth saying, and in what form.

A fragment of a discussion may be the proposal that was turned down. So a passage is quoted only if it stands alone or
the prompt is a question. Otherwise the agent gets a pointer. Either way, it can read the discussion whole.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from memshare.capture import roles
from memshare.index.catalog import PASSAGE, Passage
from memshare.recall import lines, pointers
from memshare.recall.pack import Line
from memshare.recall.query import Query
from memshare.recall.rank import Ranked
from memshare.recall.situation import Situation
from memshare.text import cues, similarity

BEHIND = "too far behind the best"
_ROLES = {roles.REQUEST: "an old request", roles.NARRATION: "narration", roles.PASTE: "pasted text"}
LEAST_SHARE = 0.008  # Of the odds of being the useful line.
_CONSIDERED = 25
_MOST_DISCUSSIONS, _MOST_QUOTED = 3, 2
_SAME_SUBJECT = 0.2
_TERMS_OF_A_STATEMENT = 4  # A shorter reply, such as "Two euros an hour", needs its question.
_TURNS_FOLLOWED = 3
_SAME_DISCUSSION = 6  # Turns.


def worth_saying(query: Query, ranking: Sequence[Ranked], fates: dict[str, str]) -> list[Passage]:
    """Return the rows with a large enough share of the odds, best first. `fates` gets why the others are left out."""
    fates |= {each.row.id: f"it is {_ROLES[each.row.role]}" for each in ranking[:_CONSIDERED] if each.row.role}
    considered = [ranked for ranked in ranking if not ranked.row.role]
    odds = [math.exp(ranked.score - considered[0].score) for ranked in considered]
    # A question can have all the words of its answer.
    said, least_odds = "" if cues.QUESTION.search(query.text) else query.text, LEAST_SHARE * sum(odds)
    rows: list[Passage] = []
    for ranked, own_odds in zip(considered[:_CONSIDERED], odds, strict=False):
        if similarity.says_all_of(said, ranked.row.text):
            fates[ranked.row.id] = "adds nothing to the prompt"
        elif ranked.is_unrelated or (rows and own_odds < least_odds):
            fates[ranked.row.id] = BEHIND
        else:
            rows.append(ranked.row)
    return rows


def as_answer(situation: Situation, rows: Sequence[Passage]) -> Iterator[Line]:
    """Quote every memory, and the best passages of a few discussions, for a prompt that asks for them."""
    memories = [row.text for row in rows if row.is_memory]  # Each stands in for a passage that has it word for word.
    passages = [row for row in rows if row.kind == PASSAGE and not any(text in row.text for text in memories)]
    kept = {row for discussion in by_discussion(passages)[:_MOST_DISCUSSIONS] for row in discussion[:_MOST_QUOTED]}
    for row in rows:
        if row.kind != PASSAGE or (row in kept and _stands_alone(situation, row)):
            yield lines.of_row(situation, row)
        elif row in kept:
            # What came later goes first, so that the claim is the one to be left out if room runs short.
            for each in (*_sequel(situation, row)[::-1], row):
                yield replace(lines.of_passage(situation, each), heading=pointers.HEADING)


def as_offer(situation: Situation, rows: Sequence[Passage]) -> Iterator[Line]:
    """Offer a few memories and discussions that nobody asked for."""
    # A memory has the upshot of the turn that it came from, and `show` leads from it to the discussion.
    sources = (source for row in rows if row.is_memory for source in situation.storage.memories.sources(row.id))
    told = {(row.session, row.turn) for row in situation.catalog.of_messages(source.message for source in sources)}
    untold = [row for row in rows if (row.session, row.turn) not in told]
    for best, *others in by_discussion(untold)[:_MOST_DISCUSSIONS]:
        if best.kind != PASSAGE:
            yield lines.of_row(situation, best)
        elif _stands_alone(situation, best):
            yield from (lines.of_passage(situation, row) for row in (best, *others) if _stands_alone(situation, row))
        else:
            yield pointers.to(situation, best)


def by_discussion(rows: Sequence[Passage]) -> list[list[Passage]]:
    """Group the rows that are within a few turns of a better one, in their order. A memory is a group of its own."""
    groups: list[list[Passage]] = []
    for row in rows:
        same_session = (group for group in groups if group[0].session == row.session)
        if near := next((group for group in same_session if abs(group[0].turn - row.turn) <= _SAME_DISCUSSION), None):
            near.append(row)
        else:
            groups.append([row])
    return groups


def _stands_alone(situation: Situation, row: Passage) -> bool:
    """Return whether a passage is a whole message of a session's first exchange, which was short and final."""
    catalog = situation.catalog
    turns = catalog.turns.following(row.session, 0, 1 + _TURNS_FOLLOWED)
    if not turns or turns[0].number != row.turn:
        return False
    if any(each.place for each in catalog.of_messages([row.message, turns[0].reply_message])):
        return False
    if row.speaker == "user" and turns[0].has_changes:  # It was a request, however it was put.
        return False
    if row.speaker != "user" and (not row.is_final or len(row.terms.split()) < _TERMS_OF_A_STATEMENT):
        return False
    said = [f"{turn.prompt} {turn.reply}" for turn in turns[1:]]
    return not any(cues.OBJECTION.search(text) or similarity.coverage(text, row.text) > _SAME_SUBJECT for text in said)


def _sequel(situation: Situation, row: Passage) -> list[Passage]:
    """Return the last objection in the turns right after the assistant's passage, and the reply that ended it."""
    if row.kind != PASSAGE or row.speaker != "assistant":
        return []
    catalog, messages = situation.catalog, list[str]()
    for turn in catalog.turns.following(row.session, row.turn - 1, 1 + _TURNS_FOLLOWED):
        objects = turn.number > row.turn and cues.OBJECTION.search(turn.prompt[:300])
        retracts = turn.reply_message != row.message and cues.OBJECTION.search(f" {turn.reply[:300]}")
        if turn.project == row.project and (objects or retracts):
            messages = [turn.message, turn.reply_message] if objects else [turn.reply_message]
        elif turn.number > row.turn:
            break
    return [each for each in catalog.of_messages(messages) if each.place == 0] if messages else []
