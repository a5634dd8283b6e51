"""The real OpenClaw and the real Claude Code client, both with dummy keys, against a mock API on loopback."""

import json

import pytest

from tests.conftest import require
from tests.support.gateway import INSTALLED, Gateway
from tests.support.mock_api import text, tool
from tests.support.sandbox import eventually

FINDING = "The checkout times out because the tax service is called once for each line item."
ABOUT_CHECKOUT = "checkout is timing out again, any idea why?"
TOLD = "The staging database moved to the host heron, behind pgbouncer on port 5544."
ABOUT_STAGING = "which host and port is the staging database on?"
GROUP = "agent:main:telegram:group:42"


@pytest.fixture
def gateway(box, api):
    require((INSTALLED / "node_modules" / "openclaw").is_dir(), "OpenClaw, which install/test installs")
    gateway = Gateway(box, api)
    (box.home / ".openclaw").mkdir()
    (box.home / ".openclaw" / "openclaw.json").write_text("// Mine.\n" + json.dumps(gateway.config))
    box.run("connect", "openclaw")
    try:
        gateway.start()
        yield gateway
    finally:
        gateway.stop()


def test_facts_cross_both_ways_and_stay_out_of_groups(box, api, ask, gateway):
    shop, blog = box.project("shop"), box.project("blog")
    api.replies = [[text(FINDING)]]
    ask(shop, "Find out why checkout is slow.")
    assert eventually(lambda: FINDING in box.found(shop, "checkout"))

    gateway.say(TOLD)
    assert eventually(lambda: TOLD in box.found(blog, "staging"), 60)
    ask(blog, ABOUT_STAGING)
    assert f"OpenClaw] {TOLD}" in api.last_sent()

    api.replies = [[text("As I recall, each line item costs one call to the tax service, hence the timeouts.")]]
    gateway.say(ABOUT_CHECKOUT)
    assert f"shop · from Claude Code] {FINDING}" in api.last_sent()

    gateway.say(f"{ABOUT_CHECKOUT} The pelican report is late too.", GROUP)
    assert "pelican" in api.last_sent()
    assert "tax service" not in api.last_sent()
    assert "<memory_recall>" not in api.last_sent()

    search = {"query": "checkout timeouts"}
    # Newer releases keep MCP tools behind a tool of their own.
    call = (
        tool("memshare__search", **search)
        if gateway.keeps_jsonl
        else tool("tool_call", id="memshare__search", args=search)
    )
    api.replies = [[call], [text("Nothing.")]]
    gateway.say("look that up", GROUP)
    assert "only in the owner's direct conversations" in api.last_sent()
    assert "tax service" not in api.last_sent()
    api.replies = [[call], [text("It is the tax service.")]]
    gateway.say("look that up", "agent:main:scratch")
    assert FINDING in json.dumps([each for each in api.requests[-1]["messages"] if each["role"] == "tool"])

    box.run("ingest")
    assert box.files_holding("pelican") == []
    assert not any("tax" in found for found in box.found(blog, "tax service"))

    gateway.say("The osprey contract ends in March.", "agent:main:scratch")
    assert eventually(lambda: box.found(blog, "osprey") and box.files_holding("osprey"), 60)
    gateway.call("sessions.delete", key="agent:main:scratch")
    box.run("ingest")
    assert box.found(blog, "osprey")  # Pruning looks the same, so only `forget` erases it.
    assert box.failures() == {}
