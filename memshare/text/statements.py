"""Compare short statements by their words. Vectors would not do: they hardly tell port 3100 from port 3200."""

import re
import unicodedata
from collections.abc import Set
from functools import lru_cache

from memshare.text.terms import simplified, terms

# Words that frame a statement and are not its subject.
_FRAMING = re.compile(
    r"\b(?:always|never|ever|now|forward|future|remember|decided?|decision|agreed?|chose|choose|settled|prefers?|"
    r"(?:the )?user|go(?:ing)?|us(?:e[sd]?|ing)|mov(?:e[sd]?|ing)|switch(?:e[sd]|ing)?|migrat(?:e[sd]?|ing)|"
    r"chang(?:e[sd]?|ing)|instead|anymore|longer|project|repo)\b|"
    "我们|以后|今后|从现在[开起]始?|[请]?记住|总是|始终|一律|永远|统一|决定|[使改采]用|迁移到|切换到|[改换][成为到]|现在|已经|项目|"
    "[请都要用的了是从我]",
    re.IGNORECASE,
)
_NEGATION = re.compile(r"\b(?:not|no|never|without|stop)\b|n['’]t\b|[不别勿没]|禁止", re.IGNORECASE)
_THIS_MACHINE = re.compile(
    r"(?<!from )(?<!to )\b(?:this|my|the user['’]s) (?:machine|laptop|computer|mac(?:book)?|pc|workstation)\b"
    r"|(?:这台|我的|本)(?:机器|电脑|笔记本)|本机",
    re.IGNORECASE,
)
_LETTER_NAME = re.compile(r"(?<=\w )[A-HJ-Z]\b")  # "Service A"


@lru_cache(maxsize=30_000)
def key(text: str) -> str:
    """Return a key that is equal for texts that differ only in case, spacing, emphasis or a closing full stop."""
    return " ".join(re.sub("[`*]", "", unicodedata.normalize("NFKC", text)).casefold().split()).rstrip(".。!")


@lru_cache(maxsize=30_000)
def subject(text: str) -> frozenset[str]:
    return frozenset(subject_in_order(text))


def subject_in_order(text: str) -> list[str]:
    plain = simplified(text)
    return [*terms(_FRAMING.sub(" ", plain)), *(name.lower() for name in _LETTER_NAME.findall(plain))]


def is_negative(text: str) -> bool:
    return bool(_NEGATION.search(text))


def is_about_machine(text: str) -> bool:
    return bool(_THIS_MACHINE.search(simplified(text)))


def says_all_of(text: str, other: str) -> bool:
    return bool(subject(other)) and subject(other) <= subject(text) and is_negative(text) == is_negative(other)


def echoes(said: Set[str], statement: str) -> bool:
    """Do these terms hold most of the statement, and each of its numbers?"""
    expected = subject(statement)
    missing = expected - said
    return len(missing) < 0.3 * len(expected) and not any(term[0].isdigit() for term in missing)


def touches(said: Set[str], statement: str) -> bool:
    """Do these terms overlap with the statement? Weaker than `echoes`, for the exchange that it came from."""
    expected = subject(statement)
    return 3 * len(expected & said) >= min(len(expected), len(said)) > 0


def retells(said: Set[str], known: Set[str], share: float) -> bool:
    """Do these terms hold that share of what is known, or little else? With other numbers they say something new."""
    if all(any(term[0].isdigit() for term in extra) for extra in (said - known, known - said)):
        return False
    shared = len(said & known)
    return shared >= min(3, max(2, len(known))) and shared >= min(share * len(known), 1.4 * share * len(said))
