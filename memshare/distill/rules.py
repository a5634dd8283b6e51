"""Distil with no language model: keep the user's own explicit orders to remember, word for word.

A memory is in every briefing, so a wrong one costs more than a missed one, which is still there as a passage.
"""

import re
from collections.abc import Iterator, Sequence

from memshare.capture import roles
from memshare.capture.entry import Entry
from memshare.memories.findings import Finding
from memshare.privacy.clean import one_line
from memshare.store.memories import EXPLICIT_IMPORTANCE, Source
from memshare.text import cues, sentences
from memshare.text.terms import terms

_LONGEST_MESSAGE = 1500  # A longer one is a plan, a review or a paste.
_LONGEST_ORDER = 300
_TERMS_OF_A_SUBJECT = 2
# After one of these, the rest of a message may be text that the user dictates for a file, a page or another program.
_OPENS_DICTATION = re.compile(r"[:：](?:\s|$)|：|[\"“「]")


def extract(session: str, entries: Sequence[Entry]) -> Iterator[Finding]:
    for entry in entries:
        own = roles.own_words(entry.text) if entry.kind == "user" and not entry.via else ""
        for sentence, statement in _orders(own) if len(own) <= _LONGEST_MESSAGE else ():
            if _stands_alone(statement):
                scope = _scope(statement)
                is_rule = scope == "core" or cues.FROM_NOW_ON.search(statement) or cues.RULE.search(statement)
                source = Source(session, entry.id, entry.kind, one_line(sentence), entry.time)
                type = "preference" if is_rule else "fact"
                yield Finding(one_line(statement), type, scope, EXPLICIT_IMPORTANCE, entry.time, True, source)


def _orders(text: str) -> Iterator[tuple[str, str]]:
    """Yield each order's sentence, and the statement in it."""
    said = iter(sentences.split(text))
    for sentence in said:
        dictation = _OPENS_DICTATION.search(sentence)
        if order := cues.REMEMBER.search(sentence):
            statement = sentence[order.end() :]
            yield (sentence, statement) if statement else (following := next(said, ""), following)
        elif (order := cues.FROM_NOW_ON.search(sentence)) and not (dictation and dictation.start() < order.start()):
            yield sentence, sentence
        elif dictation:
            return


def _stands_alone(statement: str) -> bool:
    """Return whether a statement lasts, and makes sense with no conversation around it."""
    text = cues.FROM_NOW_ON.remove_from(statement)
    if len(text) > _LONGEST_ORDER or not terms(text) or text.rstrip().endswith((":", "：")):
        return False
    leaning = cues.LEANING.search(text.strip(" ,，"))
    has_no_antecedent = leaning and len(terms(leaning.string[: leaning.start()])) < _TERMS_OF_A_SUBJECT
    return not (has_no_antecedent or cues.QUESTION.search(statement) or cues.NEXT_SESSION.search(text))


def _scope(statement: str) -> str:
    """Return the scope that the order itself names. With none, it holds in its own project."""
    if cues.THIS_PROJECT.search(statement):
        return "project"
    if cues.HOW_TO_ADDRESS.search(statement):
        return "core"
    return "user" if cues.EVERY_PROJECT.search(statement) or cues.THIS_MACHINE.search(statement) else "project"
