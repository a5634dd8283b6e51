"""A session's MEMSHARE_* variables govern its own text, for good, and no other session's."""

import json
import shlex
import shutil
import uuid

import pytest

from tests.support.machine import text_in
from tests.support.sandbox import Sandbox

OKAPI, TAPIR = "The okapi contract runs for nine years.", "The tapir budget is still open."
RULE = "From now on, always mention the okapi contract."


def sent(api):
    return json.dumps(api.requests)


@pytest.mark.slow
def test_an_exclusion_outlasts_the_server_and_restarts_nothing(plain):
    secret, other, session = plain.project(), plain.project(), str(uuid.uuid4())
    plain.recall(other, "hello")
    pid = plain.server_pid()
    plain.recall(secret, OKAPI, session, MEMSHARE_EXCLUDE=str(secret), MEMSHARE_MODEL="another/model")
    plain.converse(secret, TAPIR)
    assert plain.server_pid() == pid
    plain.run("server", "stop")
    plain.converse(secret, OKAPI, session=session)
    plain.run("ingest")
    assert (plain.files_holding("okapi"), plain.found(secret, "tapir")) == ([], [TAPIR])


@pytest.mark.slow
@pytest.mark.parametrize("is_python_missing", [False, True])
def test_a_relative_exclusion_starts_from_the_sessions_folder(plain, is_python_missing):
    secret, other = plain.project("secret"), plain.project("secrets")
    for project, folder, text in [(secret, secret, OKAPI), (other, secret, TAPIR)]:
        session = plain.write_session(project, text)
        command = plain.command("Stop").replace("/bin/python", "/bin/gone" if is_python_missing else "/bin/python", 1)
        plain.shell(command, plain.payload("Stop", project, session), folder, MEMSHARE_EXCLUDE=".")
    plain.run("ingest")
    assert (plain.files_holding("okapi"), plain.found(other, "tapir")) == ([], [TAPIR])


def test_a_variable_does_not_undo_the_exclude_command(plain):
    plain.run("exclude", cwd=(secret := plain.project()))
    plain.converse(secret, OKAPI, MEMSHARE_EXCLUDE="/elsewhere")
    assert plain.files_holding("okapi") == []


@pytest.mark.slow
def test_the_variables_of_ingest_govern_the_history_that_it_reads(plain):
    secret, shop = plain.project(), plain.project()
    plain.write_session(secret, OKAPI)
    plain.write_session(shop, TAPIR)
    plain.run("ingest", MEMSHARE_EXCLUDE=str(secret), MEMSHARE_LLM="none")
    plain.distill_on_schedule()
    assert (plain.files_holding("okapi"), plain.claude.readers_of("tapir")) == ([], set())
    plain.run("distill", "--send-to-claude")
    assert plain.claude.readers_of("tapir") == {""}


@pytest.mark.slow
def test_an_endpoint_gets_its_own_sessions_text_and_nothing_else(plain, api, endpoint):
    plain.run("config", "set", "llm", "none")
    project = plain.project()
    plain.remember(project, "Okapis are my favourite.", "--scope", "user")
    plain.converse(project, RULE)
    plain.distill_on_schedule()
    plain.converse(project, TAPIR, **endpoint)
    plain.run("server", "stop")
    plain.distill_on_schedule()
    plain.run("dream", "--force")
    plain.run("distill", **endpoint, CLAUDE_CODE_SESSION_ID="that-session")
    assert ("tapir" in sent(api), "okapi" in sent(api).lower(), len(api.requests)) == (True, False, 2)


@pytest.mark.slow
def test_llm_none_in_a_session_holds_against_the_settings_a_resume_and_an_export(plain, api, endpoint):
    project = plain.project()
    session = plain.converse(project, RULE, MEMSHARE_LLM="none")
    plain.converse(project, "And the okapi price is fixed.", session=session)
    plain.converse(project, TAPIR)
    plain.run("distill", **endpoint)
    plain.run("dream", "--force", **endpoint)
    assert plain.listed(project) == [RULE]
    plain.run("export", plain.root / "all.jsonl")
    with Sandbox(MEMSHARE_MODEL="none", **endpoint) as other:
        other.run("import", plain.root / "all.jsonl")
        other.run("distill")
    assert ("tapir" in sent(api), "okapi" in sent(api)) == (True, False)


@pytest.mark.slow
def test_a_key_is_used_and_never_written_down(plain, api, endpoint):
    project, keyed = plain.project(), {**endpoint, "MEMSHARE_LLM_KEY": "made-up-quagga"}
    plain.run("server", "start")
    plain.converse(project, TAPIR, **keyed, ANTHROPIC_API_KEY="made-up-quagga")
    plain.distill_on_schedule()
    plain.converse(project, OKAPI, **keyed)
    plain.run("server", "stop")
    plain.distill_on_schedule()
    assert [request["authorization"] for request in api.requests] == ["Bearer made-up-quagga"]
    assert "key was kept only until" in plain.run("status").stdout
    assert plain.files_holding("quagga") == []


def test_one_sessions_bad_value_cap_or_dead_endpoint_holds_up_no_other(plain):
    project = plain.project()
    plain.converse(project, TAPIR)
    plain.converse(project, OKAPI, MEMSHARE_LLM="nonsense", MEMSHARE_MAX_CHARS="many")
    plain.converse(project, OKAPI, MEMSHARE_DAILY_CALLS="0")
    plain.converse(project, OKAPI, MEMSHARE_LLM="openai")
    plain.distill_on_schedule()
    assert (plain.claude.readers_of("tapir"), plain.claude.readers_of("okapi")) == ({""}, set())


@pytest.mark.slow
def test_syncing_conversations_is_each_sessions_own_choice(plain):
    project, hub = plain.project(), plain.root / "hub"
    plain.converse(project, OKAPI)
    plain.converse(project, TAPIR, MEMSHARE_SYNC_CONVERSATIONS="1")
    plain.converse(project, "The quagga stays here.", MEMSHARE_SYNC_CONVERSATIONS="0")
    plain.run("sync", hub)
    assert [word in text_in(hub) for word in ("okapi", "tapir", "quagga")] == [False, True, False]
    plain.run("config", "set", "sync_conversations", "true")
    plain.run("sync")
    assert [word in text_in(hub) for word in ("okapi", "tapir", "quagga")] == [True, True, False]


def test_a_prompt_in_an_excluded_folder_is_not_logged(plain):
    shop, secret = plain.project(), plain.project()
    plain.run("exclude", cwd=secret)
    plain.shell(plain.command("UserPromptSubmit"), plain.payload("UserPromptSubmit", secret, prompt=OKAPI), shop)
    plain.settle()
    assert plain.files_holding("okapi") == []


@pytest.mark.slow
@pytest.mark.parametrize("missing", ["python", "package"])
@pytest.mark.parametrize("variable", ["MEMSHARE_DISABLE", "MEMSHARE_EXCLUDE", "MEMSHARE_LLM"])
def test_the_variables_hold_although_memshare_was_missing_while_the_session_ran(plain, missing, variable):
    project = plain.project()
    value = {"MEMSHARE_DISABLE": "True", "MEMSHARE_EXCLUDE": str(project), "MEMSHARE_LLM": "none"}[variable]
    command = plain.command("UserPromptSubmit")
    python, _, _, script, *_ = shlex.split(command)
    (alone := plain.root / "lib" / "hooks").mkdir(parents=True)
    broken = (
        command.replace(python, "/gone") if missing == "python" else command.replace(script, shutil.copy(script, alone))
    )
    session = plain.write_session(project, OKAPI)
    payload = plain.payload("UserPromptSubmit", project, session, prompt='Say "session_id": "other", {please}')
    done = plain.shell(broken, payload, project, **{variable: value})
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    plain.run("ingest")
    plain.run("distill")
    assert (bool(plain.files_holding("okapi")), plain.claude.readers_of("okapi")) == (variable == "MEMSHARE_LLM", set())
