"""Distil with no model: the user's plain instructions and decisions, word for word, in English and Chinese.

A memory is in every briefing, so a wrong one costs more than a missed one, which is still there as a passage.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from memshare.capture import passages
from memshare.capture.entry import Entry
from memshare.distill.findings import Finding, own_words
from memshare.store import statements
from memshare.store.memories import USERS_IMPORTANCE, Source
from memshare.store.terms import simplified

# A longer message is a plan, a review or a paste, and its "always" and "never" are about one task.
_LONGEST_MESSAGE = 1500
_LONGEST_SENTENCE = 300
_SUMMARY_PART = 240


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{pattern})" for pattern in patterns), re.IGNORECASE)


_SENTENCE_BREAK = re.compile(r"\n|(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)\s+|(?<=[。！？])")
_LEAD_IN = re.compile(
    r"(?:(?:[-*•]|\d+[.)])\s+|(?:please|also|and|but|ok(?:ay)?|oh|btw|fyi|note|update|important|actually|so|thanks|no,"
    r"|yes|by the way|one more thing|for the record)(?:\s*[,:!]\s*|\s+)"
    r"|(?:好的?|对了|對了|另外|还有|還有|注意)[，,：:]\s*|[请請])*",
    re.IGNORECASE,
)
_REQUEST = re.compile(
    r"(?:remember|don['’]t forget)(?:(?: this)?\s*[:,]\s*|\s+that\s+|\s+to\s+(?=always|never)"
    r"|\s+(?=(?:we|our|i|my|the|always|never)\b))|(?:帮我|幫我)?[记記](?:住|一下)[了啊]?\s*[，,：:]?\s*",
    re.IGNORECASE,
)
# After "always" or "never", a verb in -s, -ed or -ing reports something. So do the irregular past forms here.
_ORDER = (
    r"(?!(?:mind|again|the|a|an|been|was|were|got|did|had|saw|seen|heard|said|came|went|ran|made|knew|thought|told|"
    r"gave|took|meant|sent|found|true|false|null|\w*[^s\W]s|\w\w+[^e\W]ed|\w{3,}ing)\b)\w"
)
_INSTRUCTION = _any(
    r"^(?:from now on|going forward|in (?:the )?future)\b(?!,? we (?:might|may|could|want|will want))",
    r"\b(?:from now on|going forward)\W*$",
    rf"^(?:(?:in|for|across) [\w ]{{3,25}}, )?(?:(?:you|we) (?:(?:should|must) )?)?(?:always|never)(?: ever)? {_ORDER}",
    r"^(?:do not|don['’]t) ever \w",
    r"^I (?:always |generally |usually |strongly )?prefer \w|^call me \w",
    r"^(?:以后|今后|从现在[开起]始?|从今以后|从今天[开起]始?)(?!再|可能|也许|有空|看|说)",
    r"^(?:你|我们)?(?:要|应该|必须)?(?:始终|一律|永远|千万不要|绝对不要|任何时候都)|^总是(?:要|使?用|先)",
    r"^我(?:更|比较|一直|一般)?(?:喜欢|习惯|偏好)|^叫我",
)
_DECISION = _any(
    r"^(?:we|I|the team)(?:['’]ve| have| has)?(?: just| finally| now)? "
    r"(?:decided|agreed|settled on|chose|standardi[sz]ed on)\b",
    r"^we(?:['’]re| are|['’]ll| will) (?:going|go|sticking|stick) with \w",
    r"^(?:final )?decision\s*:",
    r"^we(?:['’]ve| have)?(?: just| now)? (?:moved|switched|migrated)\b.* to \w",
    r"^we (?:now |only |no longer )?use \w",
    r"^(?:我们|团队|我)?(?:已经|最终|最后)?决定|^我们.{0,12}(?:改用|迁移到|切换到|统一使?用|不再使?用)|^我们(?:现在)?使?用",
)
# The sentence leans on the conversation around it, holds only for the moment, or asks.
_NOT_LASTING = _any(
    r"\b(?:it|them|these|those|here|above|below|the (?:former|latter|first|second|last|other)|option \w)\b",
    r"\bthis\b(?! (?:project|repo|repository|codebase|team|machine)\b)",
    r"\bthat\b(?=\s*(?:[.,!]|$|one|way|approach|again|for|in|to))",
    r"\b(?:for now|for today|right now|maybe|perhaps|probably|I think|I guess|not sure)\b",
    r"[这那](?!个?(?:项目|仓库))|它|上面|下面|刚才|暂时|也许|第.个",
)
_QUESTION = re.compile(r"[?？:：]\W*$|[吗呢么]\W*$|, right\W*$")
_CORE = _any(
    r"\b(?:(?:answer|reply|respond|talk|speak|write)(?: to)? me|(?:answer|reply|respond) in|call me|address me"
    r"|your (?:answers|replies|responses|tone))\b",
    "[文语](?:来)?(?:回答|回复|交流)|回答我|回复我|叫我",
)
_EVERYWHERE = _any(
    r"\b(?:(?:all|every|any)(?: of)?(?: my| our)? (?:projects?|repos?|repositor)|across (?:projects|repos)|everywhere)",
    r"^I (?:\w+ )?prefer\b",
    "(?:所有|任何|每个)的?(?:项目|仓库)|^我(?:更|比较|一直|一般)?(?:喜欢|习惯|偏好)",
)
_THIS_PROJECT = _any(r"\bthis (?:project|repo|codebase)", "(?:这个?|本)(?:项目|仓库)")
_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1, "昨天": -1, "今天": 0, "明天": 1, "后天": 2, "後天": 2}
_DAY = _any(r"\b(?:yesterday|today|tomorrow)\b", "[昨今明后後]天")
_RELATIVE_TIME = _any(
    r"\b(?:next|last|this) (?:week|month|year|quarter|\w+day)\b|\bago\b", "[上下本这][个]?(?:周|星期|月)|[去今明]年"
)
_NEXT_STEP = _any(r"^\W*(?:next(?: steps?)?\W*[:,]|the next step|(?:still )?to ?do\W*:|下一步|接下来)")


def extract(session: str, entries: Sequence[Entry]) -> Iterator[Finding]:
    for entry in entries:
        text = own_words(entry) if len(entry.text) < 100 * _LONGEST_MESSAGE else ""
        for sentence in _SENTENCE_BREAK.split(text) if len(text) <= _LONGEST_MESSAGE else ():
            if finding := _read_sentence(" ".join(sentence.split()), session, entry):
                yield finding


def summarise(entries: Sequence[Entry]) -> tuple[str, str, str]:
    """(done, open, next), as excerpts: how the last answer began, a prompt left unanswered, a stated next step."""
    answers = [entry for entry in entries if entry.kind == "assistant" and len(entry.text.strip().encode()) >= 80]
    spans = passages.split(answers[-1].text[:5000]) if answers else []
    steps = [line for line in answers[-1].text.splitlines() if _NEXT_STEP.match(line)] if answers else []
    unanswered = entries[-1].text if entries and entries[-1].kind == "user" else ""
    done, still_open, next_step = (spans[0].text if spans else ""), unanswered[:2000], (steps[-1] if steps else "")
    return _excerpt(done), _excerpt(still_open), _excerpt(next_step)


def _read_sentence(sentence: str, session: str, entry: Entry) -> Finding | None:
    text = _LEAD_IN.sub("", sentence, count=1)
    request = _REQUEST.match(text)
    text = text[request.end() :] if request else text
    plain = text if text.isascii() else simplified(text)
    is_instruction, is_decision = _INSTRUCTION.search(plain), _DECISION.search(plain)
    if not (request or is_instruction or is_decision) or len(text) > _LONGEST_SENTENCE or not statements.subject(text):
        return None
    if _QUESTION.search(plain) or (_NOT_LASTING.match if request else _NOT_LASTING.search)(plain):
        return None
    scope = "project"
    if not is_decision and not _THIS_PROJECT.search(plain):
        scope = "core" if _CORE.search(plain) else "user" if _EVERYWHERE.search(plain) else "project"
    return Finding(
        text=_with_absolute_dates(text, date.fromtimestamp(entry.time)),
        type="decision" if is_decision else "preference" if is_instruction or scope != "project" else "fact",
        scope=scope,
        importance=USERS_IMPORTANCE if request else 3,
        time=entry.time,
        is_from_user=True,
        source=Source(session, entry.id, entry.kind, sentence, entry.time),
    )


def _with_absolute_dates(text: str, said_on: date) -> str:
    text = _DAY.sub(lambda day: str(said_on + timedelta(_DAYS[day[0].lower()])), text)
    return f"{text} ({said_on})" if _RELATIVE_TIME.search(text) else text


def _excerpt(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _SUMMARY_PART else text[: _SUMMARY_PART - 1].rstrip() + "…"
