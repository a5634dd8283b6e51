import pytest

from memshare.text import cues
from memshare.text.cues import Cue, Words

ALL = {name: cue for name, cue in vars(cues).items() if isinstance(cue, Cue | Words)} | cues.DAYS


@pytest.mark.parametrize("name", ALL)
def test_a_cue_matches_its_samples_in_both_languages_and_none_of_its_misses(name):
    cue = ALL[name]
    assert [sample for sample in cue.matches if not cue.search(sample)] == []
    assert [sample for sample in cue.misses if cue.search(sample)] == []
    if isinstance(cue, Cue) and cue is not cues.UNSPACED_STEERING:
        assert {sample.isascii() for sample in cue.matches} == {True, False}
    assert cue.misses
