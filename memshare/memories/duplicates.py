"""Decide whether two statements say the same thing.

No rule can tell a name from another word: "staging" is in lower case, and Chinese has no capitals. So two statements
may differ only in words that are known to carry nothing, and the rest must come in the same order.
"""

import re
import unicodedata
from itertools import pairwise

from memshare.text.terms import CJK, is_cjk, simplified

_LIKENESS = 0.9
_FILLERS = frozenset(
    """a absolutely actually also always an basically currently definitely do just kindly must of please really should
    simply still that the too very""".split()
)
_CHINESE_FILLERS = re.compile("一定|必须|务必|应该|总是|记得|[的了请吧呢啊也就要]|(?<![成首])都")
_OPENERS = ("after", "before", "for", "if", "in", "on", "when")
_TOKEN = re.compile(rf"[{CJK}]|[^\s{CJK}]+")
_AROUND_WORDS = "\"'`*“”‘’()[]「」《》,;:。、"


def wordings(text: str) -> list[tuple[str, ...]]:
    """Return the text's tokens without fillers, in each equivalent order: "Before a commit," may also come last."""
    plain = _CHINESE_FILLERS.sub("", _plain(text))
    clauses = re.split(rf",(?:\s+|(?=[{CJK}]))", plain)
    parts = [tuple(token for token in _tokens(clause) if token not in _FILLERS) for clause in clauses]
    whole = tuple(token for clause in parts for token in clause)
    if len(parts) == 2 and parts[0] and parts[0][0] in _OPENERS:
        return [whole, parts[1] + parts[0]]
    return [whole] if whole else []


def are_alike(one: str, other: str) -> bool:
    """Compare by Jaccard similarity. Chinese has no spaces, so its tokens are characters and their pairs."""
    first, second = _token_set(one), _token_set(other)
    return len(first & second) >= _LIKENESS * len(first | second)


def _token_set(text: str) -> set[str]:
    tokens = _tokens(_plain(text))
    return {*tokens, *(one + other for one, other in pairwise(tokens) if is_cjk(one) and is_cjk(other))}


def _plain(text: str) -> str:
    return text if text.isascii() else simplified(unicodedata.normalize("NFKC", text))


def _tokens(text: str) -> list[str]:
    """Split into tokens. Symbols stay, and only words lose case: C is not C++, -f not -F, service A not "a service"."""
    bare = [token.rstrip(".!" + _AROUND_WORDS).lstrip(_AROUND_WORDS) for token in _TOKEN.findall(text)]
    return [
        token.lower() if token.isalpha() and (len(token) > 1 or not place) else token
        for place, token in enumerate(bare)
        if token
    ]
