"""Turn text into keyword terms. Passages and prompts go through the same function."""

import re
import threading
import unicodedata
from functools import cache, lru_cache
from typing import Any

import opencc
import Stemmer

CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
_UNSPACED = "\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3"  # Thai, Lao, Burmese and Khmer put no spaces between words.
# Vowel signs and accents are part of their word, and `\w` leaves them out.
_MARKS = "".join(each for each in map(chr, range(0x300, 0x2000)) if unicodedata.category(each).startswith("M"))
_LETTER = rf"[^\W_{CJK}{_UNSPACED}]"
_LETTERS = rf"{_LETTER}+(?:[{_MARKS}]+{_LETTER}*)*"
_TOKEN = re.compile(rf"([{CJK}]+)|([{_UNSPACED}]+)|({_LETTERS}(?:[_-]+{_LETTERS})*(?:\+\+|(?<=\b[CcFf])#)?)")
_WORD_BREAK = re.compile(r"[_-]+|(?<=[a-z\d])(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_LONGEST_TERM = 64

_STOP_WORDS = frozenset(
    """a about again all also am an and any are as at be been being both but by can could d did didn do does doesn
    doing don done each for from had has have he her here him his how i if in into is isn it its just let lets ll m
    may me might more most must my no not of ok okay on once only or other our out over own please pls re s same
    shall she should so some such t than that the their them then there these they this those to too up us ve very
    was we were what when where which who whom why will with would yes you your
    我们 你们 他们 什么 怎么 为什 如何 哪个 哪些 多少 这个 那个 一个 一下 可以 是不 不是 有没 没有 帮我 时候""".split()
)

_stemmer = Stemmer.Stemmer("english")
_stemmer_lock = threading.Lock()


def terms(text: str) -> list[str]:
    result: list[str] = []
    for cjk, unspaced, word in _TOKEN.findall(unicodedata.normalize("NFKC", text)):
        if cjk:
            # Pairs of characters find two-character words without a dictionary.
            run = simplified(cjk)
            pairs = (run[start : start + 2] for start in range(max(1, len(run) - 1)))
            result += [pair for pair in pairs if pair not in _STOP_WORDS]
        elif unspaced:  # These have alphabets, so it takes three letters to be as telling.
            result += [unspaced[start : start + 3] for start in range(max(1, len(unspaced) - 2))]
        else:
            result += _word_terms(word[:200])
    return result


def is_cjk(term: str) -> bool:
    return bool(re.match(f"[{CJK}]", term))


def simplified(text: str) -> str:
    """Fold Traditional Chinese to Simplified."""
    return text if text.isascii() else str(_converter().convert(text))


@cache
def _converter() -> Any:
    return opencc.OpenCC("t2s")


@lru_cache(maxsize=20_000)
def _word_terms(word: str) -> tuple[str, ...]:
    """Stem an identifier's parts and its whole, so that maxRetries, max_retries and "max retries" all match."""
    parts = [part.casefold() for part in _WORD_BREAK.split(word)]
    whole = ["".join(parts)] if len(parts) > 1 else []
    with _stemmer_lock:
        stems = _stemmer.stemWords([part for part in whole + parts if part not in _STOP_WORDS])
    return tuple(stem[:_LONGEST_TERM] for stem in stems)
