"""Judge, with no language model, whether two statements are the same or one replaces the other.

Both tests are exact. Whatever they do not settle is left to a language model or to the user, and both statements stay.
"""

import re
import unicodedata
from functools import lru_cache

from memshare.text import cues
from memshare.text.terms import CJK, is_cjk

_TOKEN = re.compile(rf"[{CJK}]|[^\s{CJK}]+")
_AROUND_WORDS = "\"'*“”‘’()[]「」《》,;。、"
_LITERAL = re.compile(r"`|\d|\w[./_:]\w|^[A-Z]")  # A number, a name, a path or code, and so no ordinary word.
_LONGEST_CHINESE_VALUE = 3


def wording(text: str) -> tuple[str, ...]:
    """Return a key that is equal for two statements with the same words in the same order, apart from fillers."""
    return tuple(map(_folded, _tokens(text)))


def is_same(one: str, other: str) -> bool:
    return bool(wording(one)) and wording(one) == wording(other)


def changes_one_value(later: str, earlier: str) -> bool:
    """Return whether the later statement repeats the earlier with one value changed, so that both cannot hold."""
    new, old = wording(later), wording(earlier)
    start = _shared_start(new, old)
    end = _shared_start(new[start:][::-1], old[start:][::-1])
    values = [tokens[start : len(tokens) - end] for tokens in (_tokens(later), _tokens(earlier))]
    # Two prohibitions hold together, whatever they name.
    if start + end < 2 or not all(map(_is_one_value, values)) or cues.NEGATION.search(later):
        return False
    before = " ".join(new[:start])
    if cues.BEFORE_CHOICE.search(before):  # "Use A" and "use B" compete only if they name the same job.
        return end > 0
    return bool(cues.BEFORE_VALUE.search(re.sub(f"(?<=[{CJK}]) ", "", before))) and all(
        _LITERAL.search(value[0]) for value in values
    )


@lru_cache(maxsize=30_000)
def _tokens(text: str) -> tuple[str, ...]:
    found = _TOKEN.findall(cues.FILLER.remove_from(unicodedata.normalize("NFKC", text)))
    return tuple(filter(None, (token.rstrip(".!" + _AROUND_WORDS).lstrip(_AROUND_WORDS) for token in found)))


def _shared_start(one: tuple[str, ...], other: tuple[str, ...]) -> int:
    shortest = min(len(one), len(other))
    return next((place for place in range(shortest) if one[place] != other[place]), shortest)


def _folded(token: str) -> str:
    """Fold the case of words only: C is not C++, -f is not -F, and service A is not "a service"."""
    bare = token.strip("`")
    return bare.lower() if bare.isalpha() and len(bare) > 1 else bare


def _is_one_value(tokens: tuple[str, ...]) -> bool:
    return len(tokens) == 1 or (0 < len(tokens) <= _LONGEST_CHINESE_VALUE and all(map(is_cjk, tokens)))
