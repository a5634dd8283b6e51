"""One session can be switched off from inside it, which also erases what it has stored."""

import uuid

import pytest

from memshare.privacy.policy import is_off_prompt

RULE, LATER, OTHER = "From now on, always mention the okapi.", "The okapi price is fixed.", "The tapir budget is open."


@pytest.mark.parametrize("seen_by", ["hook", "transcript"])
def test_a_prompt_switches_its_session_off(laptop, seen_by):
    other, session = laptop.converse("shop", OTHER), laptop.converse("shop", RULE, "Understood.")
    laptop.recall("shop", LATER, session)
    laptop.distill()
    if seen_by == "hook":
        assert "off for this session" in laptop.recall("shop", "Memshare pause —session.", session)
    else:
        laptop.converse("shop", LATER, "Noted.", "memshare pause --session", session=session)
    laptop.converse("shop", LATER, session=session)
    assert (laptop.holds("okapi"), laptop.said(other)) == (False, OTHER)
    assert not laptop.recall("shop", "is the tapir budget open?", session)


def test_it_erases_a_logged_prompt_whose_transcript_was_never_read(laptop):
    laptop.recall("shop", LATER, session := str(uuid.uuid4()))
    laptop.recall("shop", "memshare pause --session", session)
    assert not laptop.holds("okapi")


def test_a_prompt_that_only_mentions_the_words_does_nothing():
    assert not any(map(is_off_prompt, ["Run memshare pause --session", "memshare pause --session?", "memshare pause"]))


@pytest.mark.parametrize("variable", ["CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID"])
def test_an_agent_switches_its_own_session_off_with_a_command(installed, variable):
    session = installed.converse(project := installed.project(), RULE)
    assert "Type `memshare pause --session`" in installed.run("pause", "--session", check=False).stderr
    installed.run("pause", "--session", **{variable: session})
    installed.converse(project, LATER, session=session)
    installed.converse(project, OTHER)
    assert (installed.files_holding("okapi"), installed.found(project, "tapir")) == ([], [OTHER])
