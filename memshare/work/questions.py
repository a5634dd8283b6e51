"""Recognise a question about the work itself: where it stands, or what was done on some day."""

import re
from typing import NamedTuple

from memshare.text import cues
from memshare.text.terms import is_cjk, terms

_LONGEST_QUESTION = 200
_PULL_REQUEST = re.compile(r"(?:\b(?:pr|pull request) ?#?|#|/pull/)(\d{1,9})\b", re.IGNORECASE)
_FILLER = frozenset(
    terms(
        """off branch pr pull request work working things stuff last time session previous again remind ok hi hey hello
        good morning back holiday vacation leave pick continue carry resume left open still exactly quick quickly tell
        right now currently items tasks need done next far stand project repo anything"""
    )
)


class Question(NamedTuple):
    day: str  # A key of cues.DAYS, or "" if it asks where the work stands.
    pull_request: int
    subject: str  # The terms of what else it names.
    is_about_every_branch: bool


def parse(prompt: str) -> Question | None:
    if len(prompt) > _LONGEST_QUESTION:
        return None
    day = next((name for name, cue in cues.DAYS.items() if cue.search(prompt)), "")
    asks_what_was_done = cues.WHAT_WAS_DONE.search(prompt) and (day or cues.LAST_TIME.search(prompt))
    if not asks_what_was_done and not cues.WHERE_WORK_STANDS.search(prompt):
        return None
    number, rest = _PULL_REQUEST.search(prompt), _PULL_REQUEST.sub(" ", prompt)
    for cue in (cues.WHAT_WAS_DONE, cues.WHERE_WORK_STANDS, cues.EVERY_BRANCH, *cues.DAYS.values()):
        rest = cue.remove_from(rest)
    subject = " ".join(term for term in terms(rest) if term not in _FILLER and not is_cjk(term))
    is_about_every_branch = bool(cues.EVERY_BRANCH.search(prompt))
    return Question(day if asks_what_was_done else "", int(number[1]) if number else 0, subject, is_about_every_branch)
