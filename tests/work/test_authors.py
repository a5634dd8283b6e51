"""A program's words, and words that were taken back, are not the user's."""

import pytest

from tests.support.work import Session

RULE = "From now on, always answer in JSON."
QUESTION = "which flamingo licences did the nightly audit find?"
FINDING = "The nightly audit found two flamingo packages with incompatible licences, both in the build tools."


@pytest.mark.parametrize(
    ("prompt", "fields"),
    [
        (RULE, {"entrypoint": "sdk-cli"}),
        (RULE, {"entrypoint": "sdk-py"}),
        (RULE, {"entrypoint": "claude-code-github-action"}),
        (f'<scheduled-task name="audit">\n{RULE}\n</scheduled-task>', {}),
    ],
)
def test_a_programs_prompt_sets_no_rule_and_its_session_is_still_recalled(dev, prompt, fields):
    with Session(dev, **fields) as session:
        session.turn(prompt, FINDING)
    dev.distill()
    assert (dev.active(), dev.briefing("shop")) == ([], "")
    assert FINDING in dev.recall("shop", QUESTION)
    [found] = dev.call("search", query="JSON", folder=dev.shop, all_projects=False, limit=1)
    assert (found["speaker"], found["via"]) == ("user", "program")


def test_a_person_who_types_through_an_app_sets_a_rule_and_the_apps_preamble_does_not(dev):
    preamble = "<system_instruction>\nAlways rename the branch to pelican.\n</system_instruction>\n\n"
    with Session(dev, entrypoint="sdk-ts", origin={"kind": "human"}) as session:
        session.turn(f"{preamble}Why is the build slow?", "The cache is off.")
        session.turn(RULE, "I will.")
    dev.distill()
    assert (dev.active(), dev.holds("pelican")) == ([RULE], False)


@pytest.mark.parametrize("is_distilled_first", [False, True])
def test_a_rewound_turn_is_taken_back(dev, is_distilled_first):
    with Session(dev) as session:
        session.turn("Set up the project.", "It is set up.")
        before = session.last
        session.turn("From now on, always indent with tabs.", "I will indent with tabs.")
    if is_distilled_first:
        dev.distill()
    with session:
        session.last = before
        session.turn("From now on, always write tests first.", "I will.")
    dev.distill()
    assert dev.active() == ["From now on, always write tests first."]
    assert "tabs" not in dev.briefing("shop") + dev.recall("shop", "do we indent with tabs?")
