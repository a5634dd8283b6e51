"""The distiller through the real Claude Code client, against the mock API."""

import fcntl
import json
import os
import signal
import socket
import subprocess
import time

import pytest

from memshare.distill.answer import Answer
from memshare.llm.backend import Failure
from memshare.llm.claude import Claude, record_client
from memshare.privacy import accounts
from memshare.privacy.destinations import Destination
from memshare.server.api import distilling
from memshare.settings import Settings
from memshare.store.database import Database
from tests.support.answers import answer, memory
from tests.support.mock_api import error, text, tool
from tests.support.sandbox import eventually
from tests.support.stand_in import Listener, put_on_path

FACT = "The staging database listens on port 5544."
RULE = "From now on run the linter before a commit."
NOW = {"retry_after": "0"}
LIMIT = {
    "anthropic_ratelimit_unified_status": "rejected",
    "anthropic_ratelimit_unified_representative_claim": "five_hour",
    "anthropic_ratelimit_unified_reset": str(int(time.time()) + 7200),
}
# By the name of the recording of what the client then prints.
FAILURES = {
    "bad_key_401": (error(401, "authentication_error", "invalid x-api-key", **NOW), "refused the key"),
    "credit_400": (error(400, "invalid_request_error", "Your credit balance is too low to access the API."), "credit"),
    "not_logged_in": (None, "not logged in"),
    "overloaded_529": (error(529, "overloaded_error", "Overloaded just now", **NOW), "overloaded"),
    "prose": ([text("I would rather chat about zebras.")], "malformed"),
    "rate_limit_429": (error(429, "rate_limit_error", "Rate limit exceeded", **NOW), "rate limit"),
    "schema_fail": (lambda _: [tool("StructuredOutput", zebras=1)], "malformed"),
    "too_long_400": (error(400, "invalid_request_error", "prompt is too long: 250000 tokens > 200000"), "too long"),
    "usage_limit_429": (error(429, "rate_limit_error", "Rate limit exceeded", **LIMIT), "usage limit"),
}


@pytest.fixture
def client(claude, api, home, tmp_path, monkeypatch):
    """Return the back end in this process, with the given settings of the user's and nothing of this shell's."""

    def client(model="", url=api.url, **settings):
        variables = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "sk-ant-dummy"}
        (tmp_path / ".claude").mkdir(exist_ok=True)
        (tmp_path / ".claude" / "settings.json").write_text(json.dumps({"env": variables, **settings}))
        return Claude(Database(home), Destination("", Settings(llm="claude", llm_model=model)), lambda: False)

    for name in set(os.environ) - {"HOME", "PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", f"{claude.parent}:/usr/bin:/bin")
    api.usual = answer()
    return client


def ask(backend):
    return backend.ask("Distil this.", FACT, Answer.model_json_schema())


def test_the_tokens_are_those_that_the_api_reported_to_the_client(client, api):
    ask(backend := client())
    assert backend.tokens == 110 * len(api.requests)


def test_it_fires_no_hook_writes_no_transcript_and_reads_no_file(installed, log_in, api):
    box, project = log_in(installed), installed.project()
    settings = json.loads(box.settings.read_text())
    for groups in settings["hooks"].values():
        groups.append({"hooks": [{"type": "command", "command": f"touch {box.home}/fired"}]})
    box.settings.write_text(json.dumps(settings))
    (box.settings.parent / "CLAUDE.md").write_text("Mind the okapi.")
    (box.home / "secret.txt").write_text("Mind the pangolin.")
    box.write_session(project, f"{FACT} See @{box.home}/secret.txt and @~/secret.txt for more.")
    box.run("ingest")
    transcripts = list(box.settings.parent.rglob("*.jsonl"))

    api.replies = [answer(memory(FACT))]
    assert box.report("distill", "--send-to-claude")["added"] == 1
    [request] = api.requests
    assert ("haiku" in request["model"], [each["name"] for each in request["tools"]]) == (True, ["StructuredOutput"])
    assert "secret.txt" in json.dumps(request)
    assert "okapi" not in json.dumps(request)
    assert "pangolin" not in json.dumps(request)
    assert not (box.home / "fired").exists()
    assert list(box.settings.parent.rglob("*.jsonl")) == transcripts
    assert box.report("distill")["calls"] == 0


def test_each_failure_is_named_and_loses_nothing(installed, log_in, api):
    box, project = log_in(installed, key=None), installed.project()
    box.write_session(project, FACT)
    box.run("ingest")
    for name, (reply, cause) in FAILURES.items():
        log_in(box, key=reply and "sk-ant-dummy")
        if name == "usage_limit_429":  # Only a subscription has this limit.
            box.settings.write_text(box.settings.read_text().replace("ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"))
        api.usual = reply
        assert cause in box.run("distill", "--send-to-claude", check=False).stderr, name
        assert cause in box.failures()["distill"]
        said = reply["error"]["message"] if isinstance(reply, dict) else "zebras"
        assert box.files_holding(said[:30]) + box.files_holding("zebras") == []
    api.usual = answer(memory(FACT))
    log_in(box).run("distill", "--send-to-claude")
    assert (box.listed(project), box.failures()) == ([FACT], {})


def test_each_recorded_failure_is_named_and_its_words_are_not_kept(shared, installed):
    recordings = shared / "claude-code" / "samples" / "print-results"
    assert {path.stem for path in recordings.iterdir()} == {*FAILURES, "success"}
    box, listener = installed, Listener(installed)
    box.converse(box.project(), FACT)
    for name, (_, cause) in FAILURES.items():
        printed = (recordings / f"{name}.json").read_text()
        result = json.loads(printed)
        listener.say(printed, status=int(result["is_error"]))
        assert cause in box.run("distill", check=False).stderr, name
        assert box.files_holding((result.get("result") or result["errors"][0])[:30]) == []


def test_auto_uses_the_rules_until_there_is_a_login_and_notices_when_it_is_lost(installed, log_in, api):
    box, project = log_in(installed, "auto", key=None), installed.project()
    box.converse(project, f"{RULE} {FACT}")
    assert box.report("distill")["backend"] == "rules"
    assert (box.listed(project), box.failures(), api.requests) == ([RULE], {}, [])

    api.replies = [answer(memory(FACT))]
    log_in(box, "auto").converse(project, FACT)
    assert box.report("distill")["backend"] == "claude"

    log_in(box, "auto", key=None).converse(project, "From now on never push to main.")
    assert "not logged in" in box.run("distill", check=False).stderr
    assert set(box.listed(project)) == {RULE, "From now on never push to main.", FACT}
    assert "not logged in" in json.loads(box.briefing(project))["systemMessage"]


def test_a_server_with_a_bare_path_uses_the_client_that_install_saw_and_no_other_sessions_key(installed, log_in, api):
    box, project = log_in(installed), installed.project()
    box.run("install-hooks")
    box.run("server", "stop")
    box.env |= {"PATH": "/usr/bin:/bin"}
    box.hook("SessionStart", box.project(), variables={"ANTHROPIC_AUTH_TOKEN": "one-projects-token"})
    api.replies = [answer(memory(FACT))]
    box.hook("SessionEnd", project, box.write_session(project, FACT))
    assert eventually(lambda: box.listed(project)) == [FACT]
    assert api.requests[0]["authorization"] is None


@pytest.mark.parametrize("mode", ["plan", "bypassPermissions"])
def test_the_users_permission_mode_changes_nothing(client, api, mode):
    api.replies = [answer(memory(FACT))]
    assert ask(client(permissions={"defaultMode": mode}))["memories"][0]["text"] == FACT
    assert ["haiku" in request["model"] for request in api.requests] == [True]


def test_a_dearer_model_is_refused_until_the_user_names_it(client):
    with pytest.raises(Failure, match=r"answered with claude-opus.*availableModels") as caught:
        ask(client(availableModels=["opus"]))
    assert (caught.value.needs_user, caught.value.blames_text) == (True, False)
    assert "memories" in ask(client("opus", availableModels=["opus"]))


def test_being_offline_is_no_fault_of_the_text(client):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(Failure, match="cannot be reached") as caught:
            ask(client(url=f"http://127.0.0.1:{closed.getsockname()[1]}"))
    assert not caught.value.blames_text
    assert "ECONNREFUSED" in caught.value.in_full()


def test_with_managed_mcp_servers_their_tools_are_withheld_instead(client, claude, api, home, tmp_path):
    refusal = "You cannot use --strict-mcp-config when an enterprise MCP config is present"
    (program := tmp_path / "claude").write_text(
        f'#!/bin/sh\ncase "$*" in *--strict-mcp-config*) echo "{refusal}" >&2; exit 1;;\n'
        f'*"--disallowedTools mcp__*"*) exec "{claude}" "$@";; esac\n'
    )
    program.chmod(0o755)
    backend = client()
    backend.program = str(program)
    assert "memories" in ask(backend)
    assert len(api.requests) == 1


@pytest.mark.parametrize("typed", ["/work/claude/", "/work//claude", "/work/./claude"])
def test_the_config_folder_is_kept_as_it_was_typed(home, monkeypatch, typed):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", typed)
    record_client(database := Database(home))
    assert accounts.last_folder(database) == typed


def test_the_back_end_is_described_for_the_sessions_of_this_shell(installed, log_in):
    box = log_in(installed, "auto", key=None)
    assert "by the rules. Claude Code is not logged in" in box.run("doctor").stdout
    box.env["ANTHROPIC_API_KEY"] = "sk-ant-dummy"
    assert "claude (haiku)" in box.call(distilling.describe_backend)


def test_a_client_without_safe_mode_is_run_without_it(installed, log_in, claude, api):
    refuse = """sys.exit("error: unknown option '--safe-mode'") if "--safe-mode" in sys.argv else None"""
    put_on_path(log_in(installed), f"{refuse}\nos.execv({str(claude)!r}, sys.argv)")
    (installed.settings.parent / "CLAUDE.md").write_text("Mind the okapi.")
    installed.converse(installed.project(), FACT)
    api.replies = [answer(memory(FACT))]
    assert installed.report("distill")["added"] == 1
    assert "okapi" not in json.dumps(api.requests)


@pytest.mark.parametrize("ending", ["time-out", "server killed"])
def test_a_client_that_hangs_is_ended_with_its_children(installed, ending):
    box, lock = installed, installed.home / "lock"
    put_on_path(box, f"import fcntl\nfile = open({str(lock)!r}, 'w')\nfcntl.flock(file, 2)\nos.fork()\ntime.sleep(600)")
    box.converse(box.project(), FACT)
    variables = {**box.env, "MEMSHARE_LLM_SECONDS": "3" if ending == "time-out" else "600"}
    command = subprocess.Popen([box.executable, "distill"], env=variables, stderr=subprocess.PIPE, text=True)
    assert eventually(lambda: lock.exists() and is_held(lock))
    if ending == "server killed":
        os.kill(box.server_pid(), signal.SIGKILL)
    assert ("timed out" in command.communicate(timeout=60)[1]) == (ending == "time-out")
    assert eventually(lambda: not is_held(lock))


def test_a_client_that_prints_without_end_is_ended(installed):
    put_on_path(installed, "while True: print('y' * 1000)")
    installed.converse(installed.project(), FACT)
    assert "no answer" in installed.run("distill", check=False, MEMSHARE_LLM_SECONDS="5").stderr
    assert installed.processes("bin/claude") == []


def test_a_daemon_that_the_client_leaves_behind_is_not_waited_for(installed):
    daemon = "import subprocess\nsubprocess.Popen(['sleep', '60'], start_new_session=True)\nsys.exit('Not logged in')"
    put_on_path(installed, daemon)
    installed.converse(installed.project(), FACT)
    assert "not logged in" in installed.run("distill", check=False).stderr
    [pid] = installed.processes("sleep")
    os.kill(pid, signal.SIGKILL)


def is_held(path):
    with path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
