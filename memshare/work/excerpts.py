"""Pick the words of a turn that show where it leaves the work. They are quoted, and nothing is concluded from them."""

import re
from collections.abc import Iterator

from memshare.capture import roles
from memshare.display import shortened
from memshare.index.turns import Turn
from memshare.text import cues, sentences
from memshare.text.steering import names_no_subject, only_steers
from memshare.work import questions

LONGEST_ITEM = 160
_LONGEST_GOAL = 200
_LONGEST_CONCLUSION = 420
_LONGEST_RULE = 300
_FENCE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_LIST_MARK = re.compile(r"\s*(?:[-*+•]|\d{1,2}[.)])\s+(?:\[[ x]\] )?")
_HEADING = re.compile(r"#{1,6} |\*\*[^*]+\*\*$")
_PLAN_TITLE = re.compile(r"^#+ +(?:Plan: *)?(.+)", re.MULTILINE)


def goal(turn: Turn) -> str:
    """Return the title of the turn's plan, or the start of its request. A prompt with no subject gives nothing."""
    text = turn.plan or turn.prompt
    if title := _PLAN_TITLE.search(text[:200]):
        text = title[1]
    text = " ".join(text.strip().partition("```")[0][: 2 * _LONGEST_GOAL].split())
    return "" if names_no_subject(text) or questions.parse(text) else shortened(text, _LONGEST_GOAL)


def only_asks(turn: Turn) -> bool:
    """Return whether the turn is a question, after which nothing was changed."""
    return not turn.has_changes and bool(cues.QUESTION.search(turn.prompt.strip()) or questions.parse(turn.prompt))


def conclusion(reply: str) -> str:
    """Return the opening sentences of a reply's prose, which is where it states its result."""
    kept = ""
    for line in _lines(reply):
        if kept and cues.OPEN_LABEL.search(line):  # The rest is listed as open.
            break
        for sentence in () if _HEADING.match(line) else sentences.split(_without_marks(line)):
            if kept and len(kept) + len(sentence) > _LONGEST_CONCLUSION:
                return kept.strip(" :：;")
            if kept or not only_steers(sentence):
                kept += f"{sentence}; " if _LIST_MARK.match(line) and sentence[-1:].isalnum() else f"{sentence} "
    return shortened(kept.strip(" ;"), _LONGEST_CONCLUSION)


def open_items(reply: str) -> Iterator[str]:
    """Yield what a reply itself calls open: the items under such a label, and the sentences that say so."""
    is_open_list = False
    for line in _lines(reply):
        said = sentences.split(_without_marks(line))
        if is_open_list and _LIST_MARK.match(line):
            items = [] if line[0].isspace() else said[:1]
        else:
            labels = [(sentence, cues.OPEN_LABEL.search(sentence)) for sentence in said]
            items = [
                text[label.end() :] if label else text for text, label in labels if label or cues.OPEN.search(text)
            ]
            is_open_list = items[-1:] == [""]
        yield from (shortened(item, LONGEST_ITEM) for item in items if roles.is_statement(item, "assistant"))


def rules(prompt: str) -> Iterator[str]:
    """Yield the sentences of a prompt that lay something down, such as "Don't touch docs/"."""
    for sentence in sentences.split(roles.own_words(prompt)):
        if len(sentence) <= _LONGEST_RULE and cues.RULE.search(sentence) and roles.is_statement(sentence, "user"):
            yield sentence


def notes_for_next_session(prompt: str) -> list[str]:
    said = sentences.split(roles.own_words(prompt))
    return [shortened(sentence, LONGEST_ITEM) for sentence in said if cues.NEXT_SESSION.search(sentence)]


def _lines(reply: str) -> list[str]:
    """Return the lines of prose, without code, tables, quotations and rules."""
    lines = (line.rstrip() for line in _FENCE.sub("", reply).splitlines())
    return [line for line in lines if any(map(str.isalnum, line)) and not line.lstrip().startswith(("|", ">"))]


def _without_marks(line: str) -> str:
    mark = _LIST_MARK.match(line)
    return " ".join(line[mark.end() if mark else 0 :].replace("**", "").lstrip("# ").split())
