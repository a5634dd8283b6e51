"""Pick out the text that tells a later session nothing: requests, narration, pastes and denials.

It stays searchable, and a request that matches still leads to its discussion, but it is never quoted as an answer.
"""

import re
from functools import lru_cache

from memshare.capture.entry import Entry
from memshare.text import cues, sentences
from memshare.text.passages import LONGEST_INDEXED
from memshare.text.steering import only_steers

REQUEST, NARRATION, PASTE, DENIAL = "request", "narration", "paste", "denial"

_LONGEST_TYPED = 1500
_LONGEST_DENIAL = 600
_HEADING = re.compile(r"^#{1,4} \S", re.MULTILINE)
_LOG = re.compile(
    r"\d\d:\d\d:\d\d\b.*\d\d:\d\d:\d\d\b|Traceback \(most|goroutine \d+ \[|(?:\bat \S+ \(\S+:\d+\S*\).*){2}"
    r"|^(?:error|fatal|panic):|(?:^| )[❯➜] |=== RUN\b.*---|(?:\b(?:INFO|WARN|ERROR|DEBUG)\b.*){2}"
)
# What the user pasted or quoted is in their message, and is not what they say.
BORROWED = re.compile(
    r"```.*?(?:```|\Z)|<pasted_content\b.*?(?:</pasted_content[^>]*>|\Z)|^[ \t]*>[^\n]*"
    r"|^<([\w-]{2,40})[^<>\n]*>$.{0,20000}?^</\1>",
    re.DOTALL | re.MULTILINE,
)


def of_passage(entry: Entry, start: int, text: str) -> str:
    """Return the role of the passage at an offset of a message, or "" if it may be worth quoting."""
    if entry.kind == "user":
        if is_document(entry.text) or _LOG.search(text) or any(start in span for span in _borrowed(entry.text)):
            return PASTE
    elif len(entry.text) < _LONGEST_DENIAL and cues.DENIAL.search(text):
        return DENIAL
    if any(is_statement(sentence, entry.kind) for sentence in sentences.split(text)):
        return ""
    return REQUEST if entry.kind == "user" else NARRATION


def is_statement(sentence: str, speaker: str) -> bool:
    """Return whether a sentence tells something, and does not just ask, steer or announce a step."""
    if cues.QUESTION.search(sentence) or only_steers(sentence):
        return False
    if speaker == "user":
        return not cues.REQUEST.search(sentence) or bool(cues.RULE.search(sentence))
    return not cues.NARRATION.search(sentence)


def own_words(prompt: str) -> str:
    """Return what the sender of a prompt typed, without what they pasted or quoted."""
    return "" if is_document(prompt) else BORROWED.sub("\n", prompt[:LONGEST_INDEXED])


@lru_cache(maxsize=1)  # It is asked for each passage of a message.
def is_document(prompt: str) -> bool:
    """Return whether a prompt is a plan, a report or the like, which its sender did not type."""
    return len(prompt) > _LONGEST_TYPED and len(_HEADING.findall(prompt)) > 1


@lru_cache(maxsize=1)
def _borrowed(message: str) -> list[range]:
    return [range(*each.span()) for each in BORROWED.finditer(message[:LONGEST_INDEXED])]
