"""Read a reply for where it leaves the work: its conclusion, what it calls open, and what it reports as finished."""

import re
from collections.abc import Iterator

from memshare.display import shortened
from memshare.text import statements
from memshare.text.terms import simplified

LONGEST_ITEM = 160
_LONGEST_CONCLUSION = 420
_COVERED = 0.6
_LONGEST_COMMIT_REPORT = 200
_COMMIT_REPORT = re.compile(r".{0,30}(?:committed|pushed|commit (?:succeeded|created)|已提交|已推送)", re.I)
_FENCE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_LIST_MARK = re.compile(r"\s*(?:[-*+•]|\d{1,2}[.)])\s+(?:\[[ x]\] )?")
_HEADING = re.compile(r"#{1,6} |\*\*[^*]+\*\*:?$|.{0,60}[:：]\**$")
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+(?=[A-Z`*(])|(?<=[。！？])")
_CLAUSE_BREAK = re.compile(r"[;；]\s*|[,，:：]\s*(?:but|and|though|但是?|不过)\s*|\s+but\s+")
_CHEER = re.compile(r"(?:perfect|great|excellent|good|sure|ok(?:ay)?|got it|you're (?:absolutely )?right)[.!]$", re.I)
_OPEN_LABEL = (
    r"(?:what(?:'s| is) )?(?:still (?:open|to do|missing|pending)|open(?: items| questions"
    r"| points)?|next(?: steps?| up)?"
    r"|remaining(?: work| items| steps| tasks)?|to-?dos?|to do|not (?:yet )?done(?: yet)?|left(?: to do)?|outstanding"
    r"|follow-?ups?|pending|unfinished|下一步|接下来|待办|待完成|未完成|剩余(?:工作)?|还剩)"
)
_OPEN_HEADING = re.compile(rf"[#*\s]*{_OPEN_LABEL}[*\s]*(?:[:：][*\s]*(.*))?", re.IGNORECASE)
_OPEN_CUE = re.compile(
    r"\bstill (?:needs?|open|to (?:do|be)|ha(?:s|ve) to|missing|pending|fail(?:s|ing)?|broken)\b"
    r"|(?:\bnot|n't) (?:\w+ ){0,3}yet\b"
    r"|\b(?:remains? (?:open|to be)|left to do|(?:the )?next step is|what remains is|is left for)\b"
    r"|还没|尚未|还需要?|仍需|还差|下一步|待办",
    re.IGNORECASE,
)
_DONE_CUE = re.compile(
    r"\b(?:\w{3,}ed|done|now|complete|pass(?:es|ing)?|works?|wrote|written|built|made|in place"
    r"|green)\b|已|完成|好了|通过",
    re.I,
)
_ALL_DONE = re.compile(
    r"\b(?:nothing (?:else )?(?:is )?(?:left|remains|remaining|open|outstanding)|no (?:open|remaining) (?:items|work)"
    r"|(?:everything|all(?: \w+){0,3} (?:items|tasks|steps|work)) (?:is|are) (?:now )?(?:done|finished|complete)"
    r"|(?:PR|pull request|branch)(?: #?\d+)? (?:is|was|has been) (?:now )?merged)|全部完成"
    r"|都(?:已经?)?(?:完成|做完)|已合并",
    re.IGNORECASE,
)
_CUE_TERMS = statements.subject("still need open yet left remain next step missing pending todo run make")


def conclusion(reply: str) -> str:
    """Return the opening sentences of a reply's prose, which is where it states its result."""
    kept = ""
    for line in _lines(reply):
        if _HEADING.match(line) and not line.endswith((":", "：")):
            continue
        for sentence in _SENTENCE_BREAK.split(_without_marks(line)):
            if kept and len(kept) + len(sentence) > _LONGEST_CONCLUSION:
                return kept.strip(" :：")
            if not _CHEER.match(sentence):
                kept += f"{sentence}; " if _LIST_MARK.match(line) and sentence[-1:].isalnum() else f"{sentence} "
    return shortened(kept.strip(" ;"), _LONGEST_CONCLUSION)


def only_reports_a_commit(reply: str) -> bool:
    return len(reply) < _LONGEST_COMMIT_REPORT and bool(_COMMIT_REPORT.match(reply))


def open_items(reply: str) -> list[str]:
    return [shortened(text, LONGEST_ITEM) for text, is_open in _statements(reply) if is_open and _subject(text)]


def finishes(text: str, item: str) -> bool:
    """Tell whether a reply or a prompt reports an open item as done."""
    closed = [sentence for sentence, is_open in _statements(text) if not is_open and not sentence.endswith(("?", "？"))]
    return any(_ALL_DONE.search(each) or (_DONE_CUE.search(each) and covers(each, item)) for each in closed)


def covers(text: str, item: str) -> bool:
    """Tell whether a text is about the same thing as an item."""
    subject = _subject(item)
    return len(subject & statements.subject(text)) >= _COVERED * len(subject) > 0


def _subject(item: str) -> frozenset[str]:
    return statements.subject(_OPEN_CUE.sub(" ", simplified(item))) - _CUE_TERMS


def _statements(reply: str) -> Iterator[tuple[str, bool]]:
    """Yield each statement of a reply, and whether it names something that is open."""
    is_open_list = False
    for line in _lines(reply):
        if is_open_list and _LIST_MARK.match(line):
            if not line[0].isspace():
                yield _SENTENCE_BREAK.split(_without_marks(line))[0], True
            continue
        is_open_list = False
        for sentence in _SENTENCE_BREAK.split(_without_marks(line)):
            if heading := _OPEN_HEADING.fullmatch(simplified(sentence)):
                is_open_list = not heading[1]
                items = [] if re.match(r"(?:none|nothing|无|没有)\b", heading[1] or "none", re.I) else [heading[1]]
                yield from ((item, True) for item in items)
                continue
            for clause in _CLAUSE_BREAK.split(sentence):
                is_statement = not clause.endswith(("?", "？", ":"))
                yield clause, is_statement and bool(_OPEN_CUE.search(simplified(clause)))


def _lines(reply: str) -> list[str]:
    """Return the lines of prose, without code, tables, quotations and rules."""
    lines = (line.rstrip() for line in _FENCE.sub("", reply).splitlines())
    return [line for line in lines if any(map(str.isalnum, line)) and not line.lstrip().startswith(("|", ">"))]


def _without_marks(line: str) -> str:
    mark = _LIST_MARK.match(line)
    return " ".join(line[mark.end() if mark else 0 :].replace("**", "").lstrip("# ").split())
