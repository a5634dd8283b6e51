"""Find passwords in any layout: words that are made the way people make passwords, on a line about logging in."""

import re
from collections.abc import Iterator

from memshare.privacy.redact import values
from memshare.privacy.redact.values import Shape, Span

_REACH = 100

_WORD_WITH_DIGIT = re.compile(r"(?<![\w!@#$%^&*?+.-])[A-Za-z_!@#$%^&*?+.-]{0,40}+\d[\w!@#$%^&*?+.-]{0,40}+", re.ASCII)
# Summer#2024, Tr0ub4dor&3
_WITH_SYMBOL = re.compile(
    r"(?=.*[a-z])(?=.*[A-Z])(?!.*(?:@v?\d+\.\d|[*^]\d+\.\d+$|\.\w+#|%[\dA-F]{2}.*%))\w.*(?:[!@#$%^&*]|\?.|\d\d\?).*"
)
# summer2024, Blue_horse.42
_WITH_NUMBER = re.compile(r"(?:[A-Z][a-z]+[_.-]?[A-Za-z]{2,}[_.-]?|[a-z]{4,})\d{2,6}[!@#$%^&*?]?")
_NUMBERED_THING = re.compile(
    r"(?i)(?:user|test|node|host|server|worker|port|line|error|issue|python|ubuntu|centos|windows|postgres|mysql|java"
    r"|build|repo|release|version|client|tenant|float|blake|chacha|curve|[a-z]*(?:sha|utf|base|int|amd|arm))[\d_.-]|test"
)

_ABOUT_PASSWORDS = re.compile(
    r"(?i)passw|passphrase|pwd|(?<![a-z])(?:pw|psk|creds|credentials)(?![a-z])|crypt\W|密[码碼]|口令"
)
_ABOUT_LOGINS = re.compile(
    r"(?i)user|log ?in|sign|auth|admin|root|account|connect|sql|smtp|unlock|ssh|secret|@[\w.]+:|<<<"
    r"|[账帐賬帳]|登[录錄入]"
)
# What stands right before a password: a user and a separator, a flag, or the argument before.
_LEAD = re.compile(r"""(?:(?<![\w/.:-])[A-Za-z][\w.@-]*(?::| ?/ ?)|\s[-/]r?[pP]w?[ :]|<<< ?|["'], ?(?=["']))["']?$""")
# What stands right before something else.
_OTHER_LEAD = re.compile(
    r"""(?i)(?:\b(?:for|on|in|of|by|from|at|-u)|user|name|login|host|id|db|database|[账帐][号户]|户名)\W{1,4}$"""
)


def find(text: str) -> Iterator[Span]:
    """Yield the spans of password-like words on lines about logging in."""
    for match in _WORD_WITH_DIGIT.finditer(text):
        word, start = match[0].rstrip("."), match.start()
        if not 7 <= len(word) <= 32 or not (_WITH_SYMBOL.fullmatch(word) or _WITH_NUMBER.fullmatch(word)):
            continue
        end = start + len(word)
        is_part_of_more = text.startswith(("/", "(", "=", ":", "["), end)
        if not is_part_of_more and _is_password(word, _line_before(text, start), text[end : end + _REACH // 3]):
            yield start, end


def _line_before(text: str, position: int) -> str:
    """Return the line up to a position, and the line above too if that ends with a colon."""
    above, _, line = text[max(0, position - _REACH) : position].rpartition("\n")
    is_continued = above.rstrip().endswith((":", "：", "\\"))
    return above.rstrip().rpartition("\n")[2] + "\n" + line if is_continued else line


def _is_password(word: str, before: str, after: str) -> bool:
    if _NUMBERED_THING.match(word) or values.shape(word) < Shape.ODD:
        return False
    has_symbol = bool(re.search(r"[!@#$%^&*?]", word))
    if not has_symbol and _OTHER_LEAD.search(before[-16:]):
        return False
    line = before + " " + after.partition("\n")[0]
    if _ABOUT_PASSWORDS.search(line):
        return True
    return bool(_ABOUT_LOGINS.search(line) and (has_symbol or _LEAD.search(before)))
