"""Compare texts by their words. Vectors would not do: they hardly tell port 3100 from port 3200.

Equal keys show that two texts are the same statement. `coverage` shows only that they are alike, so it may rank a text
or leave it out, and must not decide what the text means.
"""

import re
import unicodedata
from functools import lru_cache

from memshare.text import cues
from memshare.text.terms import terms


@lru_cache(maxsize=30_000)
def key(text: str) -> str:
    """Return a key that is equal for texts that differ only in case, spacing, emphasis or a closing full stop."""
    return " ".join(re.sub("[`*]", "", unicodedata.normalize("NFKC", text)).casefold().split()).rstrip(".。!")


def coverage(text: str, other: str) -> float:
    """Return the share of the other's terms that the text has too, from 0 to 1."""
    wanted = term_set(other)
    return len(wanted & term_set(text)) / len(wanted) if wanted else 0.0


def likeness(one: str, other: str) -> float:
    """Return how far each of two texts covers the other."""
    return min(coverage(one, other), coverage(other, one))


@lru_cache(maxsize=10_000)
def term_set(text: str) -> frozenset[str]:
    return frozenset(terms(text))


def agree(one: str, other: str) -> bool:
    """Return whether both texts deny something or neither does. Terms leave out "not"."""
    return bool(cues.NEGATION.search(one)) == bool(cues.NEGATION.search(other))


def says_all_of(text: str, other: str) -> bool:
    """Return whether the other text would add nothing to this one."""
    return coverage(text, other) == 1 and agree(text, other)
