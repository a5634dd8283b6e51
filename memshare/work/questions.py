"""Recognise a question about the work itself: where it stands, or what was done on some day."""

import re
from typing import NamedTuple

from memshare.text import statements
from memshare.text.terms import is_cjk, simplified

_LONGEST_QUESTION = 200
_WHERE = re.compile(
    r"\bwhere (?:did|had|have|do) (?:we|i|you) (?:leave|left|stop|stopped|get to|got to|end up|stand)\b"
    r"|\bwhere (?:were we|was i|are we)\b(?! \w+ing)|\bwhere (?:we|i|you) (?:left|stopped)\b"
    r"|\bwhere (?:do|does) .{1,40} stand\b|\bcatch me up\b|\bbring me up to (?:speed|date)\b"
    r"|\bwhat(?:['’]?s| is| are| was)?(?: \w+)? (?:still (?:open|left|to do|outstanding|pending|unfinished)"
    r"|left(?= to do| on| for| here|\W*$)|remain(?:s|ing)(?= to| on| for| here|\W*$)|outstanding|unfinished)\b"
    r"|\b(?:what(?:['’]?s| is| are)|any(?:thing)?)(?: the| still)? open(?: items| tasks| points"
    r"| work|(?= on| here|\W*$))"
    r"|\bwhat(?:['’]?s| is) the (?:status|state) of (?=(?:this|the|my|our) (?:branch|pr|pull request|work)\b|pr\b|#\d)"
    r"|\bwhat (?:were we|was i) (?:doing|working on)\b"
    r"|(?:做|干|写|改|进行|进展|弄|搞|聊|说)到(?:哪|什么)|还(?:有|剩)下?(?:什么|哪些|啥)(?:事|任务|工作)?(?:没|要做|[？?]|$)"
    r"|进[度展](?:如何|怎么?样)",
    re.IGNORECASE,
)
_WHAT_WAS_DONE = re.compile(
    r"\bwhat (?:did|have|had) (?:we|i|you) (?:do|done|work(?:ed)? on|get done|got done|finish(?:ed)?|ship(?:ped)?"
    r"|accomplish(?:ed)?|been (?:doing|working on))\b|\bwhat (?:were we|was i) (?:doing|working on)\b"
    r"|\b(?:recap|summari[sz]e|remind me(?: of)?) (?:what (?:we|i) (?:did|worked on)|(?:our|my|the) work)\b"
    r"|\bwhat (?:got|was) done\b|(?:做|干|忙|完成)[了过]些?(?:什么|啥|哪些)",
    re.IGNORECASE,
)
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAYS = {
    "yesterday": r"\byesterday\b|\blast night\b|昨[天晚日]",
    "today": r"\btoday\b|\bthis (?:morning|afternoon)\b|今[天早]",
    "week": r"\b(?:(?:this|last|past) week|recently|lately|last few days)\b"
    r"|[这本上]个?(?:周|星期)(?![一二三四五六日天])|最近",
    **{
        name: rf"\b{name}\b|(?:周|星期)[{mark}]"
        for name, mark in zip(_WEEKDAYS, [*"一二三四五六", "日天"], strict=True)
    },
}
_LAST_TIME = re.compile(r"\b(?:last|previous) (?:time|session)\b|上一?[次回]", re.IGNORECASE)
_PULL_REQUEST = re.compile(r"(?:\b(?:pr|pull request) ?#?|#|/pull/)(\d{1,9})\b", re.IGNORECASE)
_FILLER = statements.subject(
    """off branch pr pull request work working things stuff last time session previous again remind ok okay hi hey hello
    good morning back holiday vacation leave pick continue carry resume let lets left open still exactly quick quickly
    tell please right currently items tasks task need done next far"""
)


class Question(NamedTuple):
    day: str  # A key of _DAYS, or "" if it asks where the work stands.
    pull_request: int | None
    subject: frozenset[str]  # What else it names.

    @property
    def weekday(self) -> int | None:
        return _WEEKDAYS.index(self.day) if self.day in _WEEKDAYS else None


def parse(prompt: str) -> Question | None:
    text = simplified(prompt.strip()) if len(prompt) <= _LONGEST_QUESTION else ""
    day = next((name for name, pattern in _DAYS.items() if re.search(pattern, text, re.IGNORECASE)), "")
    asks_what_was_done = _WHAT_WAS_DONE.search(text) and (day or _LAST_TIME.search(text))
    if not asks_what_was_done and not _WHERE.search(text):
        return None
    number = _PULL_REQUEST.search(text)
    rest = re.sub(_DAYS[day], " ", text, flags=re.IGNORECASE) if day else text
    for pattern in (_WHAT_WAS_DONE, _WHERE, _PULL_REQUEST):
        rest = pattern.sub(" ", rest)
    subject = frozenset(term for term in statements.subject(rest) - _FILLER if not is_cjk(term))
    return Question(day if asks_what_was_done else "", int(number[1]) if number else None, subject)
