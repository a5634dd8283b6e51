"""The real Claude Code client, with a dummy key, against a mock API on loopback."""

import json
import subprocess

import pytest

from tests.support.mock_api import MockApi, text, tool
from tests.support.sandbox import eventually

FINDING = "The checkout times out because the tax service is called once for each line item."
PROMPT = "checkout is timing out again, any idea why?"


@pytest.fixture
def api():
    with MockApi() as api:
        yield api


@pytest.fixture
def ask(box, claude, api):
    def ask(project, prompt, *arguments):
        environment = {
            **box.env,
            "TMPDIR": str(box.root),
            "ANTHROPIC_API_KEY": "sk-ant-dummy",
            "ANTHROPIC_BASE_URL": api.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
        }
        command = [claude, "-p", prompt, "--output-format", "json", *arguments]
        done = subprocess.run(
            command, cwd=project, env=environment, input=b"", capture_output=True, timeout=120, check=True
        )
        return json.loads(done.stdout)["session_id"]

    return ask


def test_a_finding_reaches_the_next_session_and_no_other_project(box, api, ask):
    shop, blog = box.project("shop"), box.project("blog")
    api.replies = [[tool("Write", file_path=str(shop / "tax.py"), content="BATCH = True")], [text(FINDING)]]
    first = ask(shop, "Find out why checkout is slow.", "--allowedTools", "Write")
    assert eventually(lambda: FINDING in box.found(shop, "checkout"))
    assert box.report("show", box.report("search", "tax", cwd=shop)[0]["id"])["files"] == [str(shop / "tax.py")]

    ask(shop, PROMPT, "--resume", first, "--fork-session")
    assert "<memory_recall>" not in api.last_sent()
    ask(blog, PROMPT)
    assert "tax service" not in api.last_sent()
    ask(shop, PROMPT)
    assert "<memory_recall>" in api.last_sent()
    assert FINDING in api.last_sent()

    box.run("ingest")
    assert box.found(shop, "tax service").count(FINDING) == 1
    assert box.files_holding("Notes from earlier conversations") == []
