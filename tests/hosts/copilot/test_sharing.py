"""What one agent learned reaches the other once, and says where it came from."""

import json
from pathlib import Path

import pytest

from memshare.hook import layout
from memshare.hosts.copilot import hook, wording
from tests.support import answers
from tests.support.copilot import Events, ended, tool_event
from tests.support.sandbox import eventually
from tests.support.work import Session, check_out, hint

RULE = "Never push to main without a review."
FINDING = "The checkout times out because the payment gateway's connection pool holds only four sockets."
QUESTION = "Why did the checkout time out at the payment gateway, with its connection pool?"
ERROR = "error: no such table: orders"


@pytest.fixture
def knowing(machine):
    machine.remember(RULE)
    with Session(machine, days_ago=2) as earlier:
        earlier.turn("Find out why the checkout times out", FINDING)
    with Session(machine) as earlier:
        earlier.turn("Fill the database with the sample orders")
        earlier.edit("seed.sql")
        earlier.run("make seed", ERROR)
        earlier.run("make migrate")
        earlier.run("make seed")
    return machine


def test_work_left_in_copilot_is_picked_up_in_claude_code(machine):
    check_out(machine, "pool")
    with Events(machine, branch="pool") as session:
        session.turn("Find out why the checkout times out")
        session.run("make seed", ERROR, 1)
        session.run("make migrate")
        session.run("make seed")
        session.edit("pool.py")
        session.reply(FINDING)
    assert " in Copilot:\n" in machine.briefing("shop")
    assert f"assistant said · from Copilot] {FINDING}" in machine.recall("shop", QUESTION)
    assert "in Copilot, and it worked after `make migrate`" in hint(machine, "make seed", ERROR)
    assert machine.recall("elsewhere", QUESTION) == ""
    [found] = machine.call("find_sessions", query="pool.py", folder=machine.shop, all_projects=False, limit=5)
    assert found["resume"] == f"cd {machine.shop} && copilot --resume {session.id}"


def test_a_resume_or_a_fork_gets_the_briefing_again_but_no_recalled_line(knowing):
    session = Events(knowing)
    assert RULE in session.hook("session-start", source="new")
    knowing.remember("The okapi is fed at noon, by whoever is on call.")
    assert "at noon" in session.hook("prompt", prompt="When did we say that the okapi is fed?")
    session.turn("When did we say that the okapi is fed?", "Midday.")
    for each in (session, session.fork(), session):
        briefing = each.hook("session-start", source="resume")  # Copilot drops the last start's text.
        assert (RULE in briefing, "at noon" in briefing) == (True, False)
    assert RULE not in session.hook("prompt", prompt="What was the rule on pushing to main without a review?")


@pytest.mark.parametrize("is_resumed", [False, True])
def test_the_briefing_follows_a_compaction_once(knowing, is_resumed):
    session = Events(knowing)
    session.hook("session-start", source="new")
    assert FINDING in session.hook("prompt", prompt=QUESTION)
    session.turn("Fix it, and never touch the schema.", "Yes.")
    assert session.hook("compact", trigger="auto", transcriptPath=str(session.path)) == ""
    said = session.hook("session-start", source="resume") if is_resumed else ""
    said += session.hook("prompt", prompt=QUESTION)
    assert [said.count(text) for text in (RULE, FINDING, "Earlier in this session")] == [1, 1, 1]
    assert session.hook("prompt", prompt="Go on") == ""
    assert (RULE in session.hook("session-start", source="resume")) == is_resumed  # Text with a prompt stays.


def test_a_failed_command_gets_its_fix_also_in_a_subagent_and_after_a_long_run(knowing):
    fix, failure = "it worked after `make migrate`", tool_event("bash", {"command": "make seed"}, ended(ERROR, 2))
    session = Events(knowing)
    assert fix in session.hook("tool", **failure)
    assert session.hook("tool", **failure) == ""
    assert fix in session.hook("tool", **failure, sessionId="a1", agentId="a1", parentAgentId=session.id)
    assert session.hook("tool", **failure, sessionId="a2", agentId="a2", parentAgentId="a1") == ""

    slow = Events(knowing)
    slow.use("bash", {"command": "make seed"}, "<command with shellId: 0 is still running after 30 seconds.>")
    slow.use("bash", {"command": "make docs"}, "<command started in background with shellId: 01>")
    assert fix in slow.hook("tool", **tool_event("read_bash", {"shellId": "0"}, ended(ERROR, 2)))


@pytest.mark.parametrize(
    ("result", "kind"),
    [
        (ended("记" * 30_000, 10), "failure"),
        (ended("killed", -9), "failure"),
        (ended(ended("a log", 1), 0), "tool"),
        ("It stops with exit code 1", "tool"),
        ("", "tool"),
    ],
    ids=["long", "signal", "quoted", "prose", "empty"],
)
def test_only_a_failure_has_to_reach_the_server(result, kind):
    event = {"sessionId": "s1", **tool_event("bash", {"command": ended("echo", 1)}, result)}
    assert hook.accept("tool", json.dumps(event).encode(), {"COPILOT_PROJECT_DIR": "/shop"}).kind == kind


def test_a_subagent_gets_the_rules_and_its_task_is_no_prompt(knowing):
    session = Events(knowing)
    nested = {"sessionId": "other", "agentId": "a2", "parentAgentId": "a1", "transcriptPath": str(session.path)}
    assert RULE in session.hook("subagent-start", **nested)
    assert session.hook("compact", **nested) == ""
    assert session.hook("prompt", prompt=f"Okapi. {QUESTION}", sessionId="a1", parentAgentId=session.id) == ""
    assert session.hook("prompt", prompt=f"<system_notification>\nOkapi. {QUESTION}\n</system_notification>") == ""
    assert not knowing.holds("Okapi")


@pytest.mark.parametrize(
    ("prompt", "typed"),
    [
        ("[[PLAN]] Add a cache", "Add a cache"),
        ("[[PLAN]] I want to create an implementation plan. Please:\n1. Look\n\nMy request: a cache", "a cache"),
        ('The user explicitly invoked the "/go" skill.\n\nBody\n\nARGUMENTS: far\n</skill-context>', "/go far"),
        ("The user set this explicit objective with /autopilot:\n\npass\n\nWork autonomously toward it.", "pass"),
        ("You have not yet marked the task as complete using the task_complete tool.", ""),
        ("The user table is slow.\nMy request: an index", "The user table is slow.\nMy request: an index"),
        ("The user has requested a refund", "The user has requested a refund"),
    ],
)
def test_only_the_typed_words_of_a_prompt_are_searched_for(prompt, typed):
    assert wording.typed(prompt) == typed


def test_a_models_choice_comes_after_a_tool_call_of_the_agent_itself(knowing, api):
    knowing.configure(llm="openai", llm_url=f"{api.url}/v1")
    knowing.remember(fact := "The SFTP host throttles uploads after 02:00, so the nightly export starts by 01:00.")
    api.usual = answers.picks("throttles")
    session, viewed = Events(knowing), tool_event("view", {"path": "export.py"}, "1. import os")
    assert session.hook("prompt", prompt="move the nightly export to three in the morning") == ""
    assert eventually(Path(layout.waiting_file(str(knowing.home.root), session.id)).exists)
    assert session.hook("tool", **viewed, sessionId="a1", agentId="a1", parentAgentId=session.id) == ""
    assert fact in session.hook("tool", **viewed)
    assert session.hook("tool", **viewed) == ""
