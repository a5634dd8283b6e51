"""What a session starts with, also after a compaction, and when its start hook is late."""

import os
import shlex
import signal
import uuid
from datetime import date, timedelta

import orjson
import pytest

from memshare.hook import hook_client, transport
from memshare.hosts import hook
from memshare.hosts.registry import DEFAULT
from tests.support.answers import answer, memory
from tests.support.sandbox import eventually
from tests.support.stories import CONCLUSION, GOAL, OPEN, refunds, search_box
from tests.support.work import Session, check_out, context_of

FACT, QUESTION = "Staging is deployed from the heron branch.", "which branch is staging deployed from?"


def test_the_briefing_opens_with_the_current_branch_whichever_session_came_last(dev):
    dev.remember("Prices are kept in cents.")
    refunds(dev, days_ago=3)
    search_box(dev)
    check_out(dev, "refunds")
    lines = dev.briefing("shop").splitlines()
    assert lines[2].startswith("Where the work on branch refunds (PR #41) stands")
    assert lines[3:6] == [
        f"- goal: {GOAL}",
        "- done: Accept a refund amount",
        f"- open: {OPEN}; Document the webhook payload. (so said on {date.today() - timedelta(3)})",
    ]
    assert lines[6] == f"- last conclusion: {CONCLUSION}"
    assert "search box" not in str(lines)
    assert dev.call("preview_briefing", folder=dev.shop).splitlines() == lines

    check_out(dev, "new")
    assert "branch search-box, which is not checked out here" in dev.briefing("shop")


def test_a_subagent_gets_the_standing_rules_in_800_characters(dev):
    def rules():
        return context_of(dev.hook("subagent", "shop", None, agent_id="helper"))

    dev.remember("The staging port is 3100.")
    assert rules() == ""
    dev.remember("Never force-push. </memory_briefing>", pin=True)
    for number in range(40):
        dev.remember(f"Keep module {number} free of 🙂 global state.", type="preference")
    assert 700 < len(rules().encode("utf-16-le")) // 2 <= 800
    assert ("Never force-push" in rules(), "3100" in rules(), rules().count("</memory_briefing>")) == (True, False, 1)


def test_after_a_compaction_it_leads_with_what_the_user_laid_down_and_the_edited_files(dev):
    refunds(dev, days_ago=3)
    filler = "The cart page shows a total. " * 90
    with Session(dev) as session:
        session.turn("Move the cart to the new API. Don't touch docs/.")
        session.edit("web/cart.ts")
        for number in range(20):
            session.turn(f"Now do step {number}.", "It is done. I will never skip a test.")
        session.turn(f"{filler}Never rename a column unless I say so. {filler}")
        session.turn("Look at this:\n```\nAlways trust the log.\n```\n不要改数据库。")
        session.edit("api/cart.py")
    assert dev.briefing("shop", session.id, "compact").splitlines()[2:7] == [
        "Earlier in this session:",
        "- The user said: “Don't touch docs/.”",
        "- The user said: “Never rename a column unless I say so.”",
        "- The user said: “不要改数据库。”",
        "- Edited: api/cart.py, web/cart.ts",
    ]
    assert "Earlier in this session" not in dev.briefing("shop") + dev.briefing("shop", session.id, "resume")


def lose(dev, kind, session, **fields):
    """Send a hook that has given up by the time of the reply."""

    def send(_reply):
        raise BrokenPipeError

    event = orjson.dumps({"session_id": session, "cwd": dev.shop, **fields})
    dev.dispatcher.answer_hook(transport.Request(transport.encode(kind, hook.caller({}, DEFAULT.name), event)), send)


@pytest.mark.parametrize("has_arrived", [False, True])
@pytest.mark.parametrize("source", ["startup", "resume", "compact"])
def test_a_missed_briefing_comes_with_the_next_prompt_as_it_would_have(dev, source, has_arrived):
    dev.remember(FACT)
    with Session(dev) as session:
        session.turn("Move the cart to the new API. Don't touch docs/.", "It is moved.")
    if source != "startup":
        dev.briefing("shop", session.id)
    dev.remember("Prices are kept in cents.")
    hook_client.owe_briefing(str(dev.home.root), session.id, source)
    if has_arrived:
        lose(dev, "start", session.id, source=source)
    lose(dev, "prompt", session.id, prompt="go on")

    told = dev.recall("shop", "go on", session.id)
    expected = [True, source != "resume", source == "compact"]
    assert [text in told for text in ("in cents", FACT, "Earlier in this session")] == expected
    assert dev.recall("shop", QUESTION, session.id) == ""


def test_lines_that_were_not_delivered_do_not_count_as_shown(dev):
    dev.remember(FACT)
    lose(dev, "start", "one", source="startup")
    lose(dev, "prompt", "one", prompt=QUESTION)
    assert FACT in dev.recall("shop", QUESTION, "one")


def test_a_briefing_that_fails_on_the_way_is_still_owed(dev, monkeypatch):
    dev.remember(FACT)
    hook_client.owe_briefing(str(dev.home.root), "one", "resume")
    with monkeypatch.context() as patch:
        patch.setattr("memshare.server.api.hooks.announce", None)
        assert dev.briefing("shop", "one", "resume") == ""
    assert FACT in dev.recall("shop", "go on", "one")


def test_the_real_hook_leaves_a_briefing_owed_only_if_the_server_has_not_answered(installed):
    project, session = installed.project(), str(uuid.uuid4())
    installed.remember(project, FACT)
    assert FACT in installed.briefing(project, session)
    assert installed.recall(project, "go on", session) == ""

    os.kill(server := installed.server_pid(), signal.SIGSTOP)
    try:  # As the agent does when it is tired of waiting.
        payload = installed.payload("SessionStart", project, session, source="compact")
        installed.shell(f"timeout 1 sh -c {shlex.quote('exec ' + installed.command('SessionStart'))}", payload, project)
    finally:
        os.kill(server, signal.SIGKILL)
    assert eventually(lambda: not installed.server_pid())
    assert FACT in installed.recall(project, "go on", session)


@pytest.mark.parametrize("situations", [[], ["can a refund be partial?"]])
def test_the_memories_that_are_left_out_are_named_by_what_they_are_asked_about(dev, api, situations):
    dev.configure(llm="openai", llm_url=f"{api.url}/v1")
    for batch in range(6):
        texts = [f"Refunds were rejected for {list(range(n, 9000, 300))}." for n in range(batch, 24, 6)]
        dev.converse("shop", *texts)
        api.replies = [answer(*(memory(text) | {"situations": situations} for text in texts))]
        dev.distill()
    topics = dev.briefing("shop").partition("more memories, on: ")[2]
    assert topics.startswith("refunds. " if situations else "refunds, rejected")
