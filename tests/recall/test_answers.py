"""Questions about the work itself: where it stands, what was done when, and how to run something."""

from datetime import date, timedelta

import pytest

from tests.support.stories import GOAL, OPEN, refunds, search_box, stumble
from tests.support.work import Session, check_out


@pytest.mark.parametrize(
    "question",
    [
        "Where did we leave off?",
        "what is still open on this branch?",
        "ok, I'm back. what's left to do?",
        "上次做到哪了",
        "我們上次做到哪裡了？",
    ],
)
def test_a_question_about_the_state_is_answered_from_the_record(dev, question):
    refunds(dev, days_ago=60)
    search_box(dev, days_ago=59)
    check_out(dev, "refunds")
    dev.briefing("shop", "back")
    block = dev.recall("shop", question, "back")
    assert (OPEN in block, "search box" in block) == (True, False)
    assert dev.recall("blog", question) == ""


@pytest.mark.parametrize(
    "question", ["what's the status of PR 41?", "where did we leave off on refunds?", "Where were we with the ledger?"]
)
def test_a_question_can_name_other_work(dev, question):
    refunds(dev, days_ago=3)
    search_box(dev)
    check_out(dev, "search-box")
    assert f"- open: {OPEN}" in dev.recall("shop", question)


@pytest.mark.parametrize(
    "prompt", ["Where are we setting the timeout?", "what is left of the cursor?", "what did you do to my config?"]
)
def test_a_prompt_that_only_sounds_alike_gets_no_state(dev, prompt):
    search_box(dev)
    assert dev.recall("shop", prompt) == ""


@pytest.mark.parametrize("question", ["what did we do yesterday?", "昨天做了什么"])
@pytest.mark.parametrize("days", [1, 20])
def test_yesterday_is_the_last_day_of_work(dev, question, days):
    search_box(dev, days_ago=days + 2)
    refunds(dev, days_ago=days)
    block = dev.recall("shop", question)
    assert f"{date.today() - timedelta(days)} on branch refunds (PR #41). goal: {GOAL}" in block
    assert "search box" not in block


@pytest.mark.parametrize(
    ("question", "command"),
    [
        ("How do I run the linter here?", "make lint"),
        ("what's the command for the tests", "uv run pytest -q"),
        ("这个项目怎么跑 lint？", "make lint"),
        ("how do we run the e2e tests?", "cd web && npm run test:e2e"),
        ("How do I deploy this?", None),
        ("How do I test private methods in Java?", None),
    ],
)
def test_a_how_to_question_gets_the_command_that_has_worked(dev, question, command):
    stumble(dev, days_ago=1)
    with Session(dev) as session:
        session.turn("Check everything.")
        session.run("ruff check .", "ruff: command not found")
        session.run("make lint")
        session.run("uv run pytest -q")
        session.run("uv run pytest -q tests/test_cart.py")
        session.run("cd web && npm run test:e2e")
    lines = [line for line in dev.recall("shop", question).splitlines() if "worked here" in line]
    assert [line.split("`")[1] for line in lines[:1]] == ([command] if command else [])
    assert "test_cart" not in str(lines)


@pytest.mark.parametrize("question", ["anything still open on my other branches?", "其他分支还有什么没做？"])
def test_a_question_about_every_branch_gets_each(dev, question):
    refunds(dev, days_ago=3)
    search_box(dev)
    assert [text in dev.recall("shop", question) for text in (OPEN, "Debounce")] == [True, True]
