"""Judge, with no language model, whether two statements are the same or one replaces the other.

Both tests are exact. Whatever they do not settle is left to a language model or to the user, and both statements stay.
"""

import re
import unicodedata
from functools import lru_cache

from memshare.text import cues
from memshare.text.terms import CJK

_TOKEN = re.compile(rf"[{CJK}=]|[^\s=,;。、{CJK}]+")
_WRAPPED = re.compile(r"""(?:\*+|[`"'“‘「《(])+(.+?)(?:\*+|[`"'”’」》)])+""")
_LONGEST_WITH_A_VALUE = 300

Wording = tuple[str, ...]
Frame = tuple[Wording, bool, Wording]  # The words before a value, whether that is a number, and the words after it.


@lru_cache(maxsize=30_000)
def wording(text: str) -> Wording:
    """Return a key that is equal for two statements with the same words in the same order, apart from fillers."""
    return _words(_statement(text)) or (text,)


@lru_cache(maxsize=30_000)
def frames(text: str) -> frozenset[Frame]:
    """Return the statement without each of its values in turn. Two that share a frame cannot differ and both hold."""
    statement = _statement(text) if len(text) <= _LONGEST_WITH_A_VALUE else ""
    if cues.NEGATION.search(statement) or cues.ONE_OF_SEVERAL.search(statement):
        return frozenset()
    spans = (span for cue in (cues.SETTING, cues.QUANTITY, cues.CHOICE) for span in cue.captured(statement))
    found = (
        (_words(statement[:start]), statement[start:end].lstrip("`v")[:1].isdigit(), _words(statement[end:]))
        for start, end in spans
    )
    return frozenset(frame for frame in found if frame[0])


def changes_one_value(one: str, other: str) -> bool:
    return wording(one) != wording(other) and not frames(one).isdisjoint(frames(other))


def _statement(text: str) -> str:
    """Return what a text states, without the words that only say that it lasts."""
    plain = cues.FROM_NOW_ON.remove_from(" ".join(unicodedata.normalize("NFKC", text).split()))
    return plain.strip(" ,.!。")


def _words(text: str) -> Wording:
    tokens = (token.rstrip(".!") or token for token in _TOKEN.findall(text))
    bare = (wrapped[1] if (wrapped := _WRAPPED.fullmatch(token)) else token for token in tokens)
    # Only a capital that starts a word is folded: -f is not -F, userId is not userID, and plan A is not "a plan".
    folded = (
        word.lower() if word.isalpha() and word.istitle() and (len(word) > 1 or not place) else word
        for place, word in enumerate(bare)
    )
    return tuple(word for word in folded if not cues.FILLER.search(word))
