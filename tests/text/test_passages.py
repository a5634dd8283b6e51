from hypothesis import given
from hypothesis import strategies as st

from memshare.text.passages import split

WORDS = st.sampled_from(
    ["word", "A sentence.", "句子。", "\n", "\n\n", "x" * 700, "## Title\n", " " * 50, "and so on, " * 20]
)


@given(st.lists(WORDS).map(" ".join))
def test_passages_hold_all_the_text_in_order_and_are_short(message):
    spans = split(message)
    assert "".join("".join(span.text.split()) for span in spans) == "".join(message.split())
    assert all(
        span.text == " ".join(message[span.start : span.end].split()) and len(span.text) <= 600 for span in spans
    )


def test_a_passage_knows_its_heading():
    first, *_, last = split(
        "## Root cause\n\n" + "The provider retries the callback. " * 15 + "\n```\n# a comment\n```"
    )
    assert (first.heading, last.heading) == ("Root cause", "Root cause")


def test_blanking_a_passage_leaves_its_neighbours_as_they_were():
    message = " ".join(f"Sentence number {number} says something worth a few more words." for number in range(30))
    first, gone, *rest = split(message)
    blanked = message[: gone.start] + " " * (gone.end - gone.start) + message[gone.end :]
    assert split(blanked) == [first, *rest]
