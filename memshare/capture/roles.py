"""Recognise the part that a passage plays in its conversation.

Requests, narration, pasted text and denials tell a later session nothing. They stay searchable, and a request that
matches still leads to its answer, but they are never injected. A correction goes along with the claim that it corrects.
"""

import re
from functools import lru_cache

from memshare.capture.entry import Entry
from memshare.text.passages import LONGEST_INDEXED
from memshare.text.steering import only_steers
from memshare.text.terms import simplified

REQUEST, NARRATION, PASTE, DENIAL = "request", "narration", "paste", "denial"

_LONGEST_TYPED = 1500
_LONGEST_DENIAL = 600
_SENTENCE_BREAK = re.compile(r"(?<=[.!?:])\s+|(?<=[。！？：])")
_HEADING = re.compile(r"^#{1,4} \S", re.MULTILINE)
_QUESTION = re.compile(r"\S[?？]\W*$|[吗呢]\W*$")  # A lone "?" is what half an emoji is stored as.
_ASKS = re.compile(
    r"(?:(?:ok(?:ay)?|so|and|also|but|now|then|next|first|yes|yeah|please|pls|just)\W+)*"
    r"(?:(?:can|could|would|will|should) (?:you|we|i)|let['’]?s|i(?: want|['’]d like| need) (?:you )?to|help me"
    r"|what|why|how|where|which|is there|do we|fix|add|implement|review|update|check|look|take a look|have a look|run"
    r"|create|write|remove|delete|change|rename|refactor|investigate|find|show|tell|give|explain|try|rebase|install"
    r"|commit|push|open|move|make(?! sure)|(?!keep|use|if|when)\w+ (?:it"
    r"|them)(?: \w+)?(?=\W*$))\b(?! (?:is|are|was|were|has|have|means?)\b)"
    r"|[请帮]|能不能|麻烦|把|看[看一下]|为什么|怎么",
    re.IGNORECASE,
)
_ASKS_WITHIN = re.compile(
    r"\b(?:(?:can|could|would) (?:you|we)|you can|we (?:need to|should|could)|why (?:is|are|do|does)|maybe|please)\b",
    re.I,
)
_LASTS = re.compile(r"\b(?:always|never|from now on|instead|because|before (?:you )?\w+ing)\b|以后|因为|不要", re.I)
_ANNOUNCES = re.compile(
    r"(?:(?:now|ok(?:ay)?|good|great|perfect|first|next|then|so|and)\W+)*"
    r"(?:let me|let['’]?s|i['’]ll|i will|i['’]m going to|i (?:also )?need to|i should|i see\W*$|want me to|let me know)"
    # "I'm running it" announces a step, but "I'm seeing this" reports a finding.
    r"|i['’]m (?:now |also |first |\w+ly )?(?!seeing|getting|finding|noticing|hitting|missing|assuming)\w+ing\b"
    r"|now\b[^.]*:$|让我|现在我?来|我来|我先",
    re.IGNORECASE,
)
_LOG = re.compile(
    r"\d\d:\d\d:\d\d\b.*\d\d:\d\d:\d\d\b|Traceback \(most|goroutine \d+ \[|(?:\bat \S+ \(\S+:\d+\S*\).*){2}"
    r"|^(?:error|fatal|panic):|(?:^| )[❯➜] |=== RUN\b.*---|(?:\b(?:INFO|WARN|ERROR|DEBUG)\b.*){2}"
)
_FENCED = re.compile(r"```.*?(?:```|\Z)|<pasted_content\b.*?(?:</pasted_content|\Z)", re.DOTALL)
_DENIES = re.compile(
    r"\bI (?:do not|don['’]t|can['’]?t|cannot|could not|couldn['’]t|did not|didn['’]t|was unable to) "
    r"(?:(?:have|see|find) (?:any(?:thing)?|a|that|this|access to|enough)\b[^.]{0,40}?"
    r"\b(?:records?|memor(?:y|ies)|information|context|notes?|history|conversations?|sessions?)|recall|remember)\b"
    r"|\b(?:I have|there(?: is|['’]s)) no (?:record|memory|recollection|information)\b"
    r"|\bnothing in (?:my|our) (?:memory|notes)"
    r"|我?(?:没有|找不到|没找到|查不到)[^。]{0,20}(?:记录|记忆|信息|印象)|我不记得",
    re.IGNORECASE,
)
_OBJECTS = re.compile(
    r"(?:no|nope|nah)\s*[,.!—-]|no (?:that|it|we|i|don|use|not)\b|wrong\b|not quite|not that|stop\b"
    r"|don['’]?t (?:do|use)\b"
    r"|(?:\w+\W+){0,3}(?:that|this|it)(?:['’]s| is| was)(?: still)? (?:wrong|incorrect|not (?:right"
    r"|true|correct|it|the))"
    r"|(?:\w+\W+){0,3}(?:did|does)(?: not|n['’]?t) (?:work|help|fix)|(?:\w+\W+){0,3}still (?:fail"
    r"|broken|happen|the same)"
    r"|(?:actually|wait)\W.{0,60}\b(?:instead|not|don['’]?t)\b|(?:revert|undo|scrap) (?:that|it"
    r"|this)|we (?:won['’]t|can['’]t)\b"
    r"|不对|不是|不行|错了|不[，,]|别这样|还是(?:不行|失败|报错)",
    re.IGNORECASE,
)
_RETRACTS = re.compile(
    r"\bI was wrong\b|\bmy (?:mistake|error|bad)\b|\bI (?:misread|misdiagnosed|misunderstood"
    r"|take that back|got that wrong)"
    r"|\b(?:my )?(?:earlier|previous|original|first) \w+ was (?:wrong|incorrect)|^correction\b|\bscratch that\b"
    r"|我(?:之前|刚才)?(?:说|搞|弄|判断)错了|更正",
    re.IGNORECASE,
)


def of_passage(entry: Entry, start: int, text: str) -> str:
    """Return the role of the passage at an offset of a message, or "" if it may be worth recalling."""
    text = simplified(text)
    sentences = [each for each in _SENTENCE_BREAK.split(text) if each.strip()]
    if entry.kind == "user":
        if is_document(entry.text) or _LOG.search(text) or any(start in span for span in _fenced(entry.text)):
            return PASTE
        return REQUEST if all(map(_asks, sentences)) else ""
    if len(entry.text) < _LONGEST_DENIAL and _DENIES.search(text):
        return DENIAL
    is_talk = all(_ANNOUNCES.match(each) or _QUESTION.search(each) or only_steers(each) for each in sentences)
    return NARRATION if is_talk else ""


def corrects(entry: Entry, opening: str) -> bool:
    """Tell whether a message that opens so objects to the reply before it, or takes one back."""
    opening = simplified(opening)
    return bool(_OBJECTS.match(opening) if entry.kind == "user" else not entry.via and _RETRACTS.search(opening))


@lru_cache(maxsize=1)  # It is asked for each passage of a message.
def is_document(prompt: str) -> bool:
    """Tell whether a prompt is a plan, a report or the like, which its sender did not type."""
    return len(prompt) > _LONGEST_TYPED and len(_HEADING.findall(prompt)) > 1


def _asks(sentence: str) -> bool:
    is_request = (_ASKS.match(sentence) or _ASKS_WITHIN.search(sentence)) and not _LASTS.search(sentence)
    return bool(is_request or _QUESTION.search(sentence) or only_steers(sentence))


@lru_cache(maxsize=1)
def _fenced(message: str) -> list[range]:
    return [range(*each.span()) for each in _FENCED.finditer(message[:LONGEST_INDEXED])]
