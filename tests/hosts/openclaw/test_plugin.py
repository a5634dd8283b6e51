"""The plugin under Node.js, and who gets memory through it."""

import shutil

import pytest

from memshare.home import shipped
from memshare.hosts.openclaw.audience import Audience
from memshare.hosts.openclaw.config import Config
from memshare.hosts.openclaw.connection import Connection
from tests.support.openclaw import OpenClaw

FINDING = "The checkout times out because the tax service is called once for each line item."
QUESTION = "why does the checkout time out with the tax service?"
OWNED = {"commands": {"ownerAllowFrom": ["telegram:7"]}}
CLOSED = {"groupPolicy": "disabled", "dmPolicy": "allowlist", "allowFrom": ["7"]}


def audience(content):
    return Audience(Config(Connection("", "", ""), content))


def test_the_owner_gets_every_project_that_is_not_excluded_each_time(claw, node):
    box, shop = claw.box, claw.box.project("shop")
    box.converse(shop, "Look into it.", FINDING)
    claw.connect()
    assert f"shop · from Claude Code] {FINDING}" in claw.recall(f"[Fri 2026-12-25 16:16 UTC] {QUESTION}")
    assert FINDING in claw.recall(QUESTION)
    assert claw.recall("what is the weather in Oslo?") == ""
    box.run("pause")
    assert claw.recall(QUESTION) == ""
    box.run("resume")
    box.run("exclude", cwd=shop)
    assert claw.recall(QUESTION) == ""


def test_nobody_else_gets_a_block_or_the_tools(claw, node):
    claw.configure(**OWNED)
    claw.box.converse(claw.box.project(), "Look into it.", FINDING)
    claw.connect()
    outsiders = [
        claw.context(trigger="heartbeat"),
        claw.context(trigger="cron", sessionKey="agent:main:cron:7"),
        {},
        claw.context(sessionKey="agent:main:telegram:group:42", channel="telegram", senderId="7"),
        claw.context(channel="telegram", senderId="8"),
        claw.context(channel="discord", senderId="7"),
        claw.context(channel="telegram", senderId=None),
        claw.context(sessionKey="agent:main:subagent:1"),
        claw.context(inputProvenance={"kind": "inter_session"}),
    ]

    def turn(context):
        tool_call = ("before_tool_call", {"toolName": "memshare__search"}, context)
        return [("before_prompt_build", {"prompt": QUESTION}, context), tool_call]

    results = claw.fire(*(hook for context in outsiders for hook in turn(context)))
    assert results[::2] == [{}] * len(outsiders)
    assert all(result["block"] for result in results[1::2])
    block, verdict = claw.fire(*turn(claw.context(channel="telegram", senderId="7")))
    assert FINDING in block["prependContext"]
    assert verdict == {}


def test_what_openclaw_loads_itself_is_not_repeated(claw, node):
    claw.box.converse(claw.box.project(), "Look into it.", FINDING)
    claw.connect()
    assert FINDING in claw.recall(QUESTION)
    (claw.workspace / "MEMORY.md").write_text(f"- {FINDING}\n")
    assert claw.recall(QUESTION) == ""


@pytest.mark.parametrize("command", ["", "[]", '["/nowhere/python"]', '["/bin/echo", "no JSON"]', '["/bin/false"]'])
def test_a_broken_installation_is_silent(bare, node, command):
    claw = OpenClaw(bare)
    shutil.copytree(shipped("hooks/openclaw"), claw.state / "memshare-plugin")
    (claw.state / "memshare-plugin" / "command.json").write_text(command)
    assert claw.recall(QUESTION * 10_000) == ""


@pytest.mark.parametrize(
    ("key", "is_private"),
    [
        ("agent:main:main", True),
        ("agent:ops:dashboard:5e1", True),
        ("agent:main:telegram:direct:7", True),
        ("agent:main:telegram:work:direct:7:thread:3", True),
        ("agent:main:telegram:direct:77", False),
        ("agent:main:discord:direct:7", False),
        ("agent:main:slack:channel:c1:thread:3", False),
        ("agent:main:cron:1", False),
        ("agent:main:hook:gmail:1", False),
        ("agent:main:dashboard:incognito-1", False),
        ("global", False),
        ("", False),
    ],
)
def test_the_session_key_decides(key, is_private):
    assert audience(OWNED).is_private(key) == is_private


def test_a_main_session_that_groups_share_is_not_private():
    assert not audience({"session": {"groupScope": "main"}}).is_private("agent:main:main")


@pytest.mark.parametrize(
    ("content", "is_exposed"),
    [
        ({}, False),
        ({"channels": {"telegram": CLOSED}}, False),
        ({"channels": {"telegram": {"enabled": False}}}, False),
        ({"channels": {"telegram": {}}}, True),
        ({"channels": {"telegram": {**CLOSED, "dmPolicy": "pairing"}}}, True),
        ({"channels": {"telegram": {**CLOSED, "allowFrom": ["7", "8"]}}}, True),
        ({"channels": {"telegram": {**CLOSED, "accounts": {"work": {"groupPolicy": "open"}}}}}, True),
        ({"hooks": {"enabled": True}}, True),
    ],
)
def test_the_tools_are_offered_only_where_no_outsider_can_write(content, is_exposed):
    assert bool(audience(OWNED | content).exposure()) == is_exposed
