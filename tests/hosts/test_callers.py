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


def in_shells(shells, *command):
    """Wrap a command in one shell for each of these lists of variables, outermost first, as agents start each other."""
    for assignments in reversed(["", *shells]):
        # Without `exit`, a shell would replace itself with its last command.
        command = ("env", *assignments.split(), "sh", "-c", '"$@"; exit', "sh", *command)
    return command


@pytest.mark.parametrize(
    ("shells", "session"),
    [
        ([], ""),
        (["COPILOT_AGENT_SESSION_ID=only"], "only"),
        (["CLAUDE_CODE_SESSION_ID=outer", "CODEX_THREAD_ID=inner"], "inner"),
        (["CODEX_THREAD_ID=outer", "CLAUDE_CODE_SESSION_ID=inner"], "inner"),
        (["CLAUDE_CODE_SESSION_ID=outer", "OPENCODE_SESSION_ID=inner OPENCODE_TERMINAL=1", "A=1"], "inner"),
        (["CLAUDE_CODE_SESSION_ID=outer", "COPILOT_AGENT_SESSION_ID=middle", "CLAUDE_CODE_SESSION_ID=inner"], "inner"),
        (["CLAUDE_CODE_SESSION_ID=outer", "OPENCODE_TERMINAL=1"], ""),
        (["CLAUDE_CODE_SESSION_ID=outer", "OPENCLAW_SHELL=exec"], ""),
        (["CODEX_THREAD_ID=outer", "CLAUDECODE=1"], ""),
        (["CLAUDE_CODE_SESSION_ID=one CODEX_THREAD_ID=other"], ""),
    ],
)
def test_a_command_acts_on_the_innermost_agents_session_or_on_none(shells, session, tmp_path):
    program = "import os; from memshare.hosts import hook; print(hook.caller(dict(os.environ))['session'])"
    environment = {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path)}
    printed = subprocess.check_output(in_shells(shells, sys.executable, "-c", program), env=environment, text=True)
    assert printed.strip() == session


def test_an_inner_agent_that_switches_its_session_off_erases_nothing_of_the_outer(installed):
    project = installed.project()
    outer, inner = (installed.converse(project, f"The {name} budget is open.") for name in ("tapir", "okapi"))

    def pause(variable):
        command = in_shells([f"CLAUDE_CODE_SESSION_ID={outer}", variable], installed.executable, "pause", "--session")
        return subprocess.run(command, env=installed.env, capture_output=True, text=True)

    assert "Nothing shows which session" in pause("OPENCLAW_SHELL=exec").stderr
    assert pause(f"CODEX_THREAD_ID={inner}").returncode == 0
    assert (installed.files_holding("okapi"), installed.found(project, "tapir")) == ([], ["The tapir budget is open."])
