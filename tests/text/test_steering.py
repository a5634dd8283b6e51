import pytest

from memshare.text.steering import only_steers


@pytest.mark.parametrize(
    "prompt",
    [
        "yes, go ahead",
        "option 2",
        "好的，繼續",
        "続けてください",
        "進めて",
        "お願いします",
        "계속 진행해줘",
        "давай дальше",
    ],
)
def test_a_prompt_that_only_steers_is_known_in_each_language(prompt):
    assert only_steers(prompt)


@pytest.mark.parametrize("prompt", ["go ahead with the parser", "继续写缓存", "error 502"])
def test_a_prompt_with_a_subject_does_more_than_steer(prompt):
    assert not only_steers(prompt)
