import pytest

from memshare.text import sentences, similarity


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It failed. why? No idea!", ["It failed.", "why?", "No idea!"]),
        ("Skip output, e.g. dist/, etc. and logs.", ["Skip output, e.g. dist/, etc. and logs."]),
        ("Use v1.2 of app.py\n\n  then stop", ["Use v1.2 of app.py", "then stop"]),
        ("测试很慢。为什么？", ["测试很慢。", "为什么？"]),
        (f"before{sentences.FORGOTTEN}after", ["before", "after"]),
        (" \n", []),
    ],
)
def test_sentences_end_at_their_marks_and_not_at_abbreviations(text, expected):
    assert sentences.split(text) == expected


def test_coverage_has_a_direction_and_likeness_has_none():
    short, long = "The cache expires.", "The price cache expires hourly."
    assert (similarity.coverage(long, short), similarity.coverage(short, long)) == (1, 0.5)
    assert similarity.likeness(short, long) == similarity.likeness(long, short) == 0.5
    assert similarity.coverage(long, "the") == 0
