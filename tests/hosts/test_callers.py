"""A hook answers only a connected host that proves to be the caller. Any other leaves no trace."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from memshare.home import hook_script
from memshare.hook import layout, transport

OWN = {"session_id": "s1", "transcript_path": "/home/dev/.claude/projects/-shop/s1.jsonl"}
CODEX = {"session_id": "s1", "transcript_path": "/home/dev/.codex/sessions/rollout-s1.jsonl"}
CURSOR = {"session_id": "s1", "transcript_path": "/home/dev/.cursor/projects/shop/agent-transcripts/s1/s1.jsonl"}
INHERITED = {"CLAUDECODE": "1", "CLAUDE_CODE_ENTRYPOINT": "cli", "CLAUDE_CODE_SESSION_ID": "outer"}


@pytest.fixture
def sent(home, monkeypatch):
    """Run a hook, and return the request that reached the socket. A hook that sends none must write nothing."""
    monkeypatch.chdir(home.root)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(layout.SOCKET)
        listener.listen()
        listener.settimeout(0.01)

        def sent(name, event, **variables):
            before = list(home.root.rglob("*"))
            (payload := home.root.parent / "event").write_text(json.dumps(event))
            command = [sys.executable, "-X", "importtime", "-I", "-S", hook_script(), name, home.root]
            request = None
            with payload.open() as stdin, subprocess.Popen(command, stdin=stdin, stderr=-1, env=variables) as hook:
                while not request and hook.poll() is None:
                    try:
                        with listener.accept()[0] as connection, connection.makefile("rb") as stream:
                            request = transport.Request(stream.read())
                            connection.sendall(transport.OK)
                    except TimeoutError:
                        continue
                imported = {line.split()[-1] for line in hook.stderr.read().decode().splitlines()}
            assert "memshare.hosts.hook" in imported
            assert imported.isdisjoint(["json", "re", "typing", "pathlib", "importlib"])
            assert request or list(home.root.rglob("*")) == before
            return request

        yield sent


@pytest.mark.parametrize("variables", [{"CLAUDE_CODE_SESSION_ID": "s1"}, {"CLAUDE_CODE_ENTRYPOINT": "cli"}])
@pytest.mark.parametrize("name", ["prompt", "choose"])
def test_claude_code_is_known_in_new_and_old_releases(sent, name, variables):
    request = sent(name, OWN, **variables)
    assert (request.name, request.host, request.session) == (name, "claude-code", "s1")


@pytest.mark.parametrize("name", ["session-start", "prompt", "stop", "session-end"])
@pytest.mark.parametrize(
    ("event", "variables"),
    [
        (CURSOR, {"CLAUDE_PROJECT_DIR": "/shop"}),
        (CURSOR, {"CLAUDE_CODE_ENTRYPOINT": "cli"}),
        (CODEX, INHERITED),
        (OWN, INHERITED),
        (OWN, {"MEMSHARE_DISABLE": "1"}),
        ({"sessionId": "s1"}, {}),
        ({"session_id": "s1", "timestamp": "2026-01-01T00:00:00Z"}, {"COPILOT_PROJECT_DIR": "/shop", **INHERITED}),
    ],
)
def test_another_agent_that_runs_claude_codes_hooks_gets_nothing(sent, name, event, variables):
    assert sent(name, event, **variables) is None


def test_another_host_is_answered_only_while_it_is_connected(sent, home):
    assert sent("codex-prompt", CODEX) is None
    Path(layout.connection_file(str(home.root), "codex")).touch()
    request = sent("codex-prompt", CODEX, **INHERITED, CLAUDE_PROJECT_DIR="/elsewhere")
    assert (request.host, request.session, request.folder) == ("codex", "s1", "")
    assert sent("codex-prompt", OWN) is sent("codex-prompt", {**CODEX, "transcript_path": None}) is None


def test_a_tool_call_reaches_the_server_only_while_lines_wait_for_the_session(sent, home):
    Path(layout.connection_file(str(home.root), "codex")).touch()
    assert sent("codex-command", CODEX) is None
    (marker := Path(layout.waiting_file(str(home.root), "s1"))).parent.mkdir()
    marker.touch()
    assert sent("codex-command", CODEX).name == "tool"
    assert sent("codex-command", {**CODEX, "session_id": "s2"}) is None


def test_the_prompt_of_a_session_that_saves_nothing_is_not_logged(installed):
    project = installed.project()
    installed.recall(project, "Summarise the okapi letter.", CLAUDE_CODE_STARTER_SAVES_NOTHING="1")
    installed.recall(project, "Summarise the tapir letter.")
    installed.settle()
    assert (installed.files_holding("okapi"), bool(installed.files_holding("tapir"))) == ([], True)
