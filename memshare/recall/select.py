"""Turn a ranking into lines, with no language model: which candidates are worth saying, and in what form.

A fragment of a discussion may be the proposal that was turned down. So a passage is quoted only if it stands alone or
the prompt asks about the past. Otherwise the agent gets a pointer, and can read the discussion whole.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import islice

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
_MOST_OFFERS = 3
_SAME_SUBJECT = 0.2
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
    """Quote each row. Where an objection followed, quote that and the reply to it too, as they were said."""
    for row in rows:
        # What came later goes first, so that the claim is the one to be left out if room runs short.
        yield from (lines.of_row(situation, each) for each in (*_sequel(situation, row)[::-1], row))


def as_offer(situation: Situation, rows: Sequence[Passage]) -> Iterator[Line]:
    """Offer a few memories and discussions that nobody asked for."""
    # A memory has the upshot of the turn that it came from, and `show` leads from it to the discussion.
    sources = (source for row in rows if row.is_memory for source in situation.storage.memories.sources(row.id))
    told = {(row.session, row.turn) for row in situation.catalog.of_messages(source.message for source in sources)}
    rows = [row for row in rows if (row.session, row.turn) not in told]
    for row in islice(one_per_discussion(rows), _MOST_OFFERS):
        if row.kind != PASSAGE:
            yield lines.of_row(situation, row)
        elif _stands_alone(situation, row):
            same_turn = (each for each in rows if (each.session, each.turn) == (row.session, row.turn))
            yield from (lines.of_passage(situation, each) for each in same_turn if _stands_alone(situation, each))
        else:
            yield pointers.to(situation, row)


def one_per_discussion(rows: Sequence[Passage]) -> Iterator[Passage]:
    taken: list[Passage] = []
    for row in rows:
        if not any(row.session == other.session and abs(row.turn - other.turn) <= _SAME_DISCUSSION for other in taken):
            taken.append(row)
            yield row


def _stands_alone(situation: Situation, row: Passage) -> bool:
    """Return whether a passage is a whole message of a short exchange, to whose subject the session did not return."""
    catalog = situation.catalog
    turns = catalog.turns.following(row.session, row.turn - 1, 1 + _TURNS_FOLLOWED)
    if not turns or any(each.place for each in catalog.of_messages([row.message, turns[0].reply_message])):
        return False
    if row.speaker == "user":  # What the agent then acted on was a request, however it was put.
        if turns[0].has_changes or (row.turn > 1 and cues.LEANING.search(row.text)):
            return False
    elif not row.is_final:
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
