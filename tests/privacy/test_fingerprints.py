from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from memshare.privacy import fingerprints
from memshare.privacy.fingerprints import Finder

PIECES = [
    "port",
    "Port",
    "4100",
    "0",
    ".",
    " ",
    "\n",
    "**",
    "端口",
    "İ",
    "Σ",
    "’",
    "\0",
    "_",
    "the payments queue " * 2,
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


@given(TEXTS, TEXTS, TEXTS, st.booleans())
def test_hashes_alone_find_what_the_text_does(before, copy, after, in_words):
    text, fingerprint = f"{before}{copy}{after} {copy}", fingerprints.of(copy)
    expected = sorted(each[1:] for each in Finder([fingerprint], in_words, [copy]).find(text))
    assert bool(expected) == bool(fingerprint.size)
    for each in (fingerprint, replace(fingerprint, head="")):  # Earlier releases recorded no head.
        assert sorted(each[1:] for each in Finder([each], in_words).find(text)) == expected


def test_the_work_does_not_grow_with_the_number_of_long_texts(monkeypatch):
    finders = [Finder(fingerprints.of("a long statement " * (n + 3)) for n in range(count)) for count in (1, 200)]
    hashed, counts = [], []
    monkeypatch.setattr(fingerprints, "_hash", hashed.append)
    for finder in finders:
        finder.find("Nothing of the kind is said in here. " * 50)
        counts.append(len(hashed))
        hashed.clear()
    assert counts[0] == counts[1] > 0
