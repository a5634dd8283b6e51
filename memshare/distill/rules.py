"""Distil with no language model: keep the user's own explicit orders to remember, word for word.

A memory is in every briefing, so a wrong one costs more than a missed one, which is still there as a passage.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from memshare.capture import roles
from memshare.capture.entry import Entry
from memshare.memories.findings import Finding
from memshare.privacy.clean import one_line
from memshare.store.memories import EXPLICIT_IMPORTANCE, Source
from memshare.text import cues, sentences
from memshare.text.steering import only_steers
from memshare.text.terms import terms

_LONGEST_MESSAGE = 1500  # A longer one is a plan, a review or a paste.
_LONGEST_ORDER = 300
_FEWEST_TERMS = 2
_BULLET = re.compile(r"^[-*•] +")
# After a colon or an open quotation, a message may go on with text for a file, a page or another program.
_OPENS_DICTATION = re.compile(r""":(?:\s|$)|：|^[^"]*(?:"[^"]*"[^"]*)*"[^"]*$|“[^”]*$|「[^」]*$|(?:^|\s)['‘][^'’]*$""")
_CODE = re.compile(r"`[^`]*`")


def extract(session: str, entries: Sequence[Entry]) -> Iterator[Finding]:
    for entry in entries:
        own = roles.own_words(entry.text) if entry.kind == "user" and not entry.via else ""
        for quote, statement, is_rule in _orders(sentences.split(own)) if len(own) <= _LONGEST_MESSAGE else ():
            plain = cues.FROM_NOW_ON.remove_from(statement).strip(" ,，")
            if _stands_alone(plain) and not (is_rule and cues.REPORT.search(plain)):
                scope, source = _scope(plain), Source(session, entry.id, entry.kind, one_line(quote), entry.time)
                type = "preference" if is_rule or scope == "core" or cues.RULE.search(statement) else "fact"
                yield Finding(one_line(statement), type, scope, EXPLICIT_IMPORTANCE, entry.time, True, source)


def _orders(said: Sequence[str]) -> Iterator[tuple[str, str, bool]]:
    """Yield the words of each order in a message, the statement in them, and whether it says how to act from now on."""
    if any(cues.DICTATION.search(sentence) for sentence in said if not _marker(sentence)):
        return
    for place, sentence in enumerate(said):
        later = said[place + 1 :]
        if not (marker := _marker(sentence)) or _OPENS_DICTATION.search(marker.string[: marker.start()]):
            if _OPENS_DICTATION.search(sentence) or sentence[-1].isalnum():  # A line with no full stop leads in too.
                return
        elif not any(map(cues.RETRACTION.search, later)):
            is_rule = not cues.REMEMBER.search(sentence)
            if marker.start() == 0 and sentence[marker.end() :].strip() in ("", ":", "："):
                items = [_BULLET.sub("", each) for each in takewhile(_BULLET.match, later)]
                statements = (items or later[:1]) if sentence.endswith((":", "：")) else ()
                yield from ((statement, statement, is_rule) for statement in statements)
                return
            whole = " ".join([sentence, *takewhile(cues.QUALIFIER.search, later)])
            yield whole, _BULLET.sub("", whole) if is_rule else whole[marker.end() :], is_rule
            if _OPENS_DICTATION.search(sentence[marker.end() :]):
                return


def _marker(sentence: str) -> re.Match[str] | None:
    return cues.REMEMBER.search(sentence) or cues.FROM_NOW_ON.search(sentence)


def _stands_alone(statement: str) -> bool:
    """Return whether a statement lasts, and makes sense with no conversation around it."""
    prose = _CODE.sub("code", statement)
    says_little = len(terms(statement)) + bool(cues.NEGATION.search(statement)) < _FEWEST_TERMS or only_steers(
        statement
    )
    if says_little or len(statement) > _LONGEST_ORDER or "[REDACTED]" in statement:
        return False
    pronoun = cues.PRONOUN.search(prose)
    if pronoun and len(terms(prose[: pronoun.start()])) < _FEWEST_TERMS:
        return False
    doubts = cues.POINTING, cues.UNFINISHED, cues.QUESTION, cues.HEDGE, cues.NEXT_SESSION
    return not any(cue.search(prose) for cue in doubts)


def _scope(statement: str) -> str:
    """Return the scope that the order itself names. With none, it holds in its own project."""
    if cues.THIS_PROJECT.search(statement):
        return "project"
    if cues.HOW_TO_ADDRESS.search(statement):
        return "core"
    machine = cues.THIS_MACHINE.search(statement)
    is_about_machine = machine and not terms(statement[: machine.start()])
    return "user" if is_about_machine or cues.EVERY_PROJECT.search(statement) else "project"
