"""A conversation goes only to the account and the provider that it took place with."""

import json
import os
import pty
import re
import subprocess
import uuid

import pytest

from tests.support import transcript
from tests.support.answers import answer
from tests.support.mock_api import text

pytestmark = pytest.mark.slow

WORK, HOBBY = "From now on, always call the takeover Falcon.", "The bird house needs a new roof."
GATEWAY = {"ANTHROPIC_BASE_URL": "https://gateway.example.com"}


def use_folder(box, name):
    box.settings = box.home / name / "settings.json"
    box.env["CLAUDE_CONFIG_DIR"] = str(box.settings.parent)
    box.install()
    return str(box.settings.parent)


def configure(path, **content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({**(json.loads(path.read_text()) if path.exists() else {}), **content}))


def reasons(box):
    return [each["reason"] for each in box.report("status")["distill"]["withheld"]]


def test_each_config_folder_reads_its_own_sessions_and_keeps_its_notes(plain):
    project = plain.project()
    work = use_folder(plain, "work")
    (note := plain.transcript(project, "x").parent / "memory" / "note.md").parent.mkdir(parents=True)
    note.write_text("The deploy window is Tuesday noon.")
    plain.converse(project, WORK)
    plain.remember(project, "The Falcon price is secret.")
    personal = use_folder(plain, "personal")
    plain.converse(plain.project(), HOBBY)
    plain.distill_on_schedule()
    plain.run("dream", "--force")
    assert (plain.claude.readers_of("Falcon"), plain.claude.readers_of("bird house")) == ({work}, {personal})
    assert plain.claude.readers_of("SESSIONS") == {personal}
    assert "The deploy window is Tuesday noon." in plain.found(project, "deploy window")


def test_each_session_is_read_with_its_own_key_gateway_and_proxy_which_are_never_written_down(plain):
    project = plain.project()
    plain.run("server", "start", HTTPS_PROXY="http://127.0.0.1:1")
    own = {
        "ANTHROPIC_API_KEY": {"ANTHROPIC_API_KEY": "made-up-quagga"},
        "ANTHROPIC_BASE_URL": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:2/quagga"},
        "AWS_SECRET_ACCESS_KEY": {"CLAUDE_CODE_USE_BEDROCK": "true", "AWS_SECRET_ACCESS_KEY": "quagga/"},
        "HTTPS_PROXY": {"HTTPS_PROXY": "http://dev:quagga@127.0.0.1:3"},
    }
    for name, variables in own.items():
        plain.converse(plain.project(), f"From now on, always mention {name} here.", **variables)
    plain.converse(project, HOBBY, CLAUDE_CODE_USE_BEDROCK="0", AWS_SECRET_ACCESS_KEY="unrelated")
    plain.distill_on_schedule()
    for name, variables in own.items():
        assert plain.claude.values_of(name, f"mention {name}") == {variables[name]}
        assert plain.claude.values_of(name, "bird house") == {None}
    assert plain.files_holding("quagga") == []


def test_a_session_whose_key_went_with_the_server_waits_until_the_key_is_seen_again(plain):
    project = plain.project()
    plain.converse(project, WORK, ANTHROPIC_API_KEY="made-up")
    plain.run("server", "stop")
    plain.converse(project, HOBBY)
    plain.run("distill")
    plain.run("dream", "--force")
    assert (plain.claude.readers_of("Falcon"), plain.listed(project), len(reasons(plain))) == (set(), [WORK], 1)
    plain.recall(project, "hello", ANTHROPIC_API_KEY="made-up")
    plain.distill_on_schedule()
    assert plain.claude.values_of("ANTHROPIC_API_KEY", "Falcon") == {"made-up"}


def test_a_session_that_ran_on_two_accounts_is_read_by_neither(plain):
    plain.run("server", "start")
    session = plain.converse(project := plain.project(), WORK)
    plain.converse(project, "The Falcon price is fixed.", session=session, ANTHROPIC_API_KEY="made-up")
    plain.run("distill", "--send-to-claude")
    assert (plain.claude.readers_of("Falcon"), reasons(plain)) == (set(), ["held with more than one account"])


def test_a_key_that_the_user_turned_down_in_the_client_is_not_used(plain):
    configure(plain.home / ".claude.json", customApiKeyResponses={"rejected": ["made-up"]})
    plain.run("server", "start")
    plain.converse(plain.project(), WORK, ANTHROPIC_API_KEY="made-up", CLAUDE_CODE_ENTRYPOINT="cli")
    plain.distill_on_schedule()
    assert plain.claude.values_of("ANTHROPIC_API_KEY", "Falcon") == {None}


def test_history_is_sent_if_its_transcript_proves_the_login_or_if_the_user_agrees(plain):
    def route(provider="anthropic", credential="login"):
        return {"type": "api-request-route", "provider": provider, "credential": credential}

    def reply(**fields):
        return {"type": "progress", "message": {"id": "msg_01", "model": "claude-opus-5", **fields}}

    own, other = ({"accountUuid": name, "organizationUuid": name} for name in ("own", "other"))
    owner, stranger = ({"type": "session-owner", **each} for each in (own, other))
    configure(plain.home / ".claude.json", oauthAccount={**own, "emailAddress": "dev@example.com"})
    proven, open_to_doubt = {"Alpha": [owner, route()]}, {"Bravo": [reply()], "Charlie": [owner, route(), route()]}
    ruled_out = {
        "Delta": [stranger, route()],
        "Echo": [owner, route(), route("customEndpoint")],
        "Foxtrot": [route(credential="token")],
        "Golf": [reply(id="msg_bdrk_01")],
        "Hotel": [reply(model="glm-5")],
        "India": [],
    }
    for word, lines in (proven | open_to_doubt | ruled_out).items():
        project = plain.project(word)
        session = plain.write_session(project, f"Project {word} buys the competitor in March.")
        transcript.append(plain.transcript(project, session), *lines)
    configure(plain.home / "India/.claude/settings.local.json", apiKeyHelper="./key.sh")

    def sent():
        return {word for word in proven | open_to_doubt | ruled_out if plain.claude.readers_of(f"Project {word}")}

    said = plain.run("install-hooks").stderr
    assert "--send-to-claude` sends them on the login of ~/.claude (dev@example.com)" in said
    plain.run("distill")
    assert sent() == {*proven}
    plain.run("distill", "--send-to-claude")
    assert sent() == {*proven, *open_to_doubt}


@pytest.mark.parametrize(("typed", "readers"), [("y\n", {""}), ("\n", set())])
def test_the_question_is_asked_on_a_terminal(plain, typed, readers):
    plain.write_session(plain.project(), WORK)
    plain.run("ingest")
    ours, terminal = pty.openpty()
    os.write(ours, typed.encode())
    streams = {"stdin": terminal, "stderr": terminal, "stdout": subprocess.DEVNULL}
    subprocess.run([plain.executable, "distill"], env=plain.env, check=True, timeout=60, **streams)
    assert b"on the login of ~/.claude" in os.read(ours, 10_000)
    assert plain.claude.readers_of("Falcon") == readers
    for descriptor in (ours, terminal):
        os.close(descriptor)


@pytest.mark.parametrize("change", ["provider", "login"])
def test_a_config_folder_that_has_changed_since_is_not_the_same_account(plain, change):
    project, state = plain.project(), plain.home / ".claude.json"
    configure(state, oauthAccount={"accountUuid": "work", "organizationUuid": "firm"})
    plain.converse(project, WORK)
    before = {path: path.read_text() for path in (state, plain.settings)}
    if change == "provider":
        configure(plain.settings, env=GATEWAY)
    else:
        configure(state, oauthAccount={"accountUuid": "own", "organizationUuid": "own"})
    plain.run("distill")
    assert (plain.claude.readers_of("Falcon"), change in reasons(plain)[0]) == (set(), True)
    for path, content in before.items():
        path.write_text(content)
    plain.run("distill")
    assert (plain.claude.readers_of("Falcon"), reasons(plain)) == ({""}, [])


def test_a_folder_that_is_logged_out_is_not_stood_in_for(plain):
    project = plain.project()
    work = use_folder(plain, "work")
    (plain.settings.parent / "logged-out").touch()
    plain.converse(project, WORK)
    use_folder(plain, "personal")
    plain.run("distill")
    assert (plain.claude.readers_of("Falcon"), plain.listed(project), work in reasons(plain)[0]) == (
        set(),
        [WORK],
        True,
    )


def test_an_endpoint_in_the_settings_reads_every_session(plain, api, endpoint):
    plain.run("config", "set", "llm_url", endpoint["MEMSHARE_LLM_URL"])
    plain.run("config", "set", "llm", "openai")
    plain.converse(plain.project(), WORK, **GATEWAY)
    plain.distill_on_schedule()
    assert "Falcon" in api.last_sent()


def test_connecting_an_agent_says_where_its_conversations_go(claw, node, api):
    box = claw.box
    api.usual = answer()
    box.env |= {"MEMSHARE_LLM": "openai", "MEMSHARE_LLM_URL": f"{api.url}/v1"}
    assert "The endpoint in llm_url, at 127.0.0.1." in box.run("connect", "openclaw").stdout
    del box.env["MEMSHARE_LLM"], box.env["MEMSHARE_LLM_URL"]
    claw.converse(HOBBY, "I will look for shingles.")
    box.settle()
    box.distill_on_schedule()
    assert "bird house" in api.last_sent()


def test_the_real_client_is_called_with_the_sessions_own_credential_or_not_at_all(box, claude, log_in, api):
    def talk(word, *arguments, folder=None, **variables):
        environment = {**box.env, "TMPDIR": str(box.root), "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", **variables}
        session, folder = str(uuid.uuid4()), folder or box.project()
        command = [claude, "-p", "Hello.", "--session-id", session, *arguments]
        subprocess.run(command, cwd=folder, env=environment, input=b"", check=True, timeout=120)
        box.write_session(folder, f"Project {word} buys the competitor in March.", session=session)  # As if typed.

    log_in(box, key=None).run("server", "start")
    configure(box.home / ".claude.json", primaryApiKey="dummy-personal")
    api.usual = lambda request: answer()(request) if "StructuredOutput" in json.dumps(request) else [text("Fine.")]
    (below := box.project("client") / "src").mkdir()
    configure(below.parent / ".claude/settings.local.json", apiKeyHelper="echo dummy-helper")
    talk("Alpha")
    talk("Bravo", ANTHROPIC_AUTH_TOKEN="dummy-work")
    talk("Charlie", CLAUDE_CODE_OAUTH_TOKEN="dummy-hidden")
    talk("Delta", "--settings", '{"apiKeyHelper": "echo dummy-helper"}')
    talk("Echo", folder=below)
    box.run("distill", "--send-to-claude")
    ours = [each for each in api.requests if "StructuredOutput" in json.dumps(each.get("tools"))]
    sent = {(word, each["authorization"]) for each in ours for word in re.findall(r"Project (\w+) buys", str(each))}
    assert sent == {("Alpha", None), ("Bravo", "Bearer dummy-work")}
