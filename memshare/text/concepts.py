"""The words that say what a memory is about."""

import re
from collections.abc import Mapping
from functools import lru_cache

from memshare.text import cues, similarity
from memshare.text.terms import CJK, is_cjk, terms

MOST = 6
_WORD = re.compile(rf"[{CJK}]+|[^\W{CJK}]+(?:-[^\W{CJK}]+)*")


@lru_cache(maxsize=30_000)
def words_of(text: str) -> Mapping[str, str]:
    """Map the term of each concept in the text to the word that the text uses for it."""
    subject = similarity.term_set(text) - cues.VAGUE.terms
    words: dict[str, str] = {}
    for word in _WORD.findall(text):
        if is_cjk(word):
            words |= {pair: pair for pair in terms(word) if pair in subject}
        elif len(word) > 2 and word[0].isalpha() and (term := next(iter(terms(word)), "")) in subject:
            words.setdefault(term, word.lower())
    return words


def tags(text: str, counts: Mapping[str, int]) -> list[str]:
    """Return the text's concepts that the most memories share. Of two overlapping Chinese pairs, only one is kept."""
    words = words_of(text)
    chosen: list[str] = []
    for term in sorted(words, key=lambda term: -counts.get(term, 0)):
        if len(chosen) < MOST and not (is_cjk(term) and any(set(term) & set(other) for other in chosen)):
            chosen.append(term)
    return [words[term] for term in chosen]
