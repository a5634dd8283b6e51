"""Detect, without an LLM, that two statements cannot both hold. When in doubt, both are kept."""

import re
from functools import lru_cache
from typing import NamedTuple

from memshare.text.statements import is_negative, subject
from memshare.text.terms import simplified

_THING = r"[\w.+#/@-]+(?: (?!(?:for|in|on|at|as|to|with|by|because|since|when|and|so|from)\b)[\w.+#/@-]+)?"
# Each alternative captures what is being given up for something else.
_SWAP = re.compile(
    rf"\b(?:from|off) ({_THING})(?= to\b)|\breplac\w+ ({_THING}) (?:with|by)\b"
    rf"|(?:\binstead of|\brather than|, (?:not|never)|\bno longer use|\bstop using) ({_THING})"
    rf"|(?<=prefer )(?:\w+ ){{1,2}}?over ({_THING})"
    r"|从\s*(.{1,30}?)\s*(?=迁移|切换|改|换)|(?:而不是|不再使?用|，不要?用)\s*([^，。,]{1,30})",
    re.IGNORECASE,
)
_CHANGE = re.compile(r"\b(?:moved|switched|migrated)\b|改用|迁移到|切换到|[改换]成", re.IGNORECASE)
_NEGATING = re.compile(r"\b(?:stop|without)\b|不再|不要|禁止|[不别勿]", re.IGNORECASE)
_VALUE = re.compile(r"(?:\b(?:is|are|to|at|port|version)|[=:是为]|端口)\s*v?(\d[\d.]*)", re.IGNORECASE)
# Each alternative captures a state of affairs that has come to an end.
_ENDED = re.compile(
    r"(?:^|[.;:,] )([^.;:,]{3,60}?) (?:(?:is|are|was|were|has been|have been|got)(?: now| finally| just)? "
    r"(?:lifted|over\b(?! \w)|cancell?ed|called off|revoked|rescinded|withdrawn|no longer (?:in \w+|needed|required))"
    r"|(?:has |have )?(?:ended|expired)\b(?! up)|no longer appl(?:y|ies))"
    r"|\b(?:we|they|i)(?:['’]ve| have)? (?:lifted|cancell?ed|called off|revoked|ended) ([^.;:,]{3,60})"
    r"|(?:^|[，。；])([^，。；]{2,20}?)(?:已经?|被)*(?:解除|取消|结束)了?(?:[，。；]|$)",
    re.IGNORECASE,
)
# A statement that can come to an end says so, or forbids something.
_TEMPORARY = re.compile(
    r"\b(?:until|till|through|during|while|for now|in (?:effect|place|force)|there(?:['’]s| is)|under|is on|blocked"
    r"|frozen|paused|(?:is|are|has|have) an?|starts?|from)\b|期间|之?前|直到|暂|正在|冻结",
    re.IGNORECASE,
)
# Choices that exclude each other, then the words for the job that they do, which name no subject.
_RIVALS = [
    (subject(names), subject(job))
    for names, job in (
        ("mysql mariadb postgres sqlite mongodb oracle", "database db 数据库"),
        ("npm yarn pnpm bun", "package manager install 包管理器"),
        ("pip poetry uv pipenv conda", "package manager install 包管理器"),
        ("tabs spaces", "indent indentation 缩进"),
        ("english chinese japanese german french spanish 中文 英文", "language"),
    )
]


class _Claim(NamedTuple):
    affirmed: frozenset[str]
    rejected: frozenset[str]


def contradicts(later: str, earlier: str) -> bool:
    if _ends(later, earlier):
        return True
    new, old = _claim(later), _claim(earlier)
    if not new.affirmed or not old.affirmed:  # One of them only forbids, or cancels something.
        if new.rejected and _SWAP.search(later):
            return new.rejected <= old.affirmed
        return bool(new.affirmed or old.affirmed) and new == _Claim(old.rejected, old.affirmed)
    if new.rejected and new.rejected <= old.affirmed:
        rest = old.affirmed - new.rejected
        return rest <= new.affirmed or len(new.affirmed - rest) <= 1
    return _picks_a_rival(later, new.affirmed, old.affirmed) or _changes_a_value(later, earlier)


def jobs_named(text: str) -> frozenset[str]:
    """Return a term for each job in _RIVALS for which the text names a choice."""
    affirmed = _claim(text).affirmed
    return frozenset(f"job {number}" for number, (names, _) in enumerate(_RIVALS) if affirmed & names)


def agrees(one: str, other: str) -> bool:
    """Return whether the first statement affirms and rejects only what the second does. Both use the same words."""
    first, second = _claim(one), _claim(other)
    return first.affirmed <= second.affirmed and first.rejected <= second.rejected


@lru_cache(maxsize=20_000)
def _claim(text: str) -> _Claim:
    # In lower case, MySQL is one term, and shares none with PostgreSQL.
    text = re.sub(r"\w\w+", lambda word: word[0].lower(), simplified(text))
    text = text.replace("postgresql", "postgres")
    given_up, rest = [], text
    for swap in reversed(list(_SWAP.finditer(text))):
        assert swap.lastindex
        given_up.append(swap[swap.lastindex])
        start = swap.start(swap.lastindex) if " over " in swap[0] else swap.start()
        rest = f"{rest[:start]} {rest[swap.end() :]}"
    if is_negative(rest):
        return _Claim(frozenset(), subject(_NEGATING.sub(" ", rest)))
    return _Claim(subject(rest), subject(" ".join(given_up)))


def _ends(later: str, earlier: str) -> bool:
    """Return whether the later statement ends what the earlier one sets up, as "The freeze was lifted" does."""
    later, earlier = simplified(later), simplified(earlier)
    if not (ended := _ENDED.search(later)) or _ENDED.search(earlier) or later.endswith(("?", "？")):
        return False
    thing = ended[ended.lastindex or 0]
    prose = re.sub(r"`[^`]*`", " ", earlier).replace("frozen", "frozen freeze")
    can_end = _TEMPORARY.search(prose) or is_negative(prose)
    return bool(can_end and subject(thing)) and not is_negative(thing) and subject(thing) <= subject(prose)


def _picks_a_rival(later: str, new: frozenset[str], old: frozenset[str]) -> bool:
    for names, job in _RIVALS:
        if new & names and old & names and not new & old & names:
            new_subject, old_subject = new - names - job, old - names - job
            return new_subject == old_subject or (new_subject < old_subject and bool(_CHANGE.search(later)))
    return False


def _changes_a_value(later: str, earlier: str) -> bool:
    """Return whether only a value differs. A number that names the subject, as in "worker 2", is no value."""
    new, old = _VALUE.findall(later), _VALUE.findall(earlier)
    if len(new) != 1 or len(old) != 1 or new[0].rstrip(".") == old[0].rstrip("."):
        return False
    new_subject = subject(later.replace(new[0], " ", 1))
    return len(new_subject) > 1 and new_subject == subject(earlier.replace(old[0], " ", 1))
