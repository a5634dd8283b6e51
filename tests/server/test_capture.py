import json
import os
import signal
from datetime import UTC, datetime, timedelta

from tests.support import transcript
from tests.support.sandbox import eventually

FACT = "The staging database listens on port 5544."
PROMPT = "which port does the staging database listen on?"


def is_recalled(box, project):
    return eventually(lambda: FACT in box.recall(project, PROMPT))


def test_stop_only_links_the_transcript(common):
    project = common.project()
    session = common.write_session(project, FACT)
    common.run("server", "start")
    pid = common.server_pid()
    os.kill(pid, signal.SIGSTOP)
    try:
        assert common.hook("Stop", project, session, last_assistant_message='"transcript_path": "/x"') == ""
        assert (common.data / "inbox" / f"{session}.jsonl").readlink() == common.transcript(project, session)
    finally:
        os.kill(pid, signal.SIGCONT)
    assert is_recalled(common, project)
    assert not list((common.data / "inbox").iterdir())


def test_a_transcript_that_lags_stop(common):
    project = common.project()
    session = common.converse(project, "Look up the ports.")
    transcript.append(common.transcript(project, session), transcript.record("assistant", FACT, project, session))
    assert is_recalled(common, project)


def test_a_session_that_no_hook_reported(common):
    project = common.project()
    common.write_session(project, FACT)
    assert is_recalled(common, project)


def test_lines_written_while_the_server_was_dead_outlive_the_transcript(common):
    project = common.project()
    session = common.converse(project, "Look up the ports.")
    os.kill(common.server_pid(), signal.SIGKILL)
    common.write_session(project, FACT, session=session)
    assert is_recalled(common, project)
    common.transcript(project, session).unlink()
    common.run("reindex")
    assert common.found(project, "staging").count(FACT) == 1


def test_a_turn_has_its_branch_and_edited_files(common):
    project = common.project()
    session = common.write_session(project, "Move the staging database.")
    result = [{"type": "tool_result", "content": "Updated"}]
    edit = transcript.record(
        "user", result, project, session, toolUseResult={"filePath": "db.yaml", "structuredPatch": []}
    )
    transcript.append(common.transcript(project, session), edit, transcript.record("assistant", FACT, project, session))
    common.converse(project, "Something else.", session=session)
    shown = common.report("show", common.report("search", "5544", cwd=project)[0]["id"])
    assert (shown["branch"], shown["files"], shown["session"]) == ("main", ["db.yaml"], session)


def test_nothing_said_while_paused_is_ever_stored(common):
    project = common.project()
    common.converse(project, FACT)
    common.run("pause")
    try:
        assert "paused" in json.loads(common.hook("SessionStart", project, source="startup"))["systemMessage"]
        assert common.recall(project, PROMPT + " pangolin") == ""
        common.converse(project, "The pangolin project is cancelled.")
        unseen = common.write_session(project, "So is the pangolin budget.")
    finally:
        common.run("resume")
    common.run("ingest", common.transcript(project, unseen))
    assert common.files_holding("pangolin") == []
    assert "paused" not in common.briefing(project)
    assert FACT in common.recall(project, PROMPT)


def test_an_excluded_project_is_neither_stored_nor_recalled(common):
    project, clone = (common.project(remote="git@example.com:client/secret.git") for _ in range(2))
    common.converse(project, FACT)
    common.run("exclude", cwd=project)
    common.converse(clone, "The ocelot contract is signed.")
    assert common.recall(clone, PROMPT + " ocelot") == ""
    common.run("exclude", "--remove", cwd=project)
    common.run("ingest")
    assert common.files_holding("ocelot") == []
    assert FACT in common.recall(clone, PROMPT)


def test_a_disabled_session_stays_off_for_good(common):
    project = common.project()
    common.converse(project, FACT)
    assert common.recall(project, PROMPT, "off", MEMSHARE_DISABLE="1") == ""
    common.write_session(project, "The ibex key is under the mat.", session="off")
    assert common.recall(project, PROMPT + " ibex", "off") == ""
    common.run("ingest")
    assert common.files_holding("ibex") == []


def test_install_reads_the_history_unless_told_not_to(bare):
    project = bare.project()
    old = bare.transcript(project, bare.write_session(project, FACT, when=datetime.now(UTC) - timedelta(days=9)))
    bare.run("install-hooks", "--no-backfill")
    bare.converse(project, "Hello there.")
    assert bare.found(project, "staging") == []
    assert "2 past conversations" in bare.run("install-hooks").stdout
    assert is_recalled(bare, project)
    assert bare.report("ingest", old)["new_passages"] == 0


def test_broken_settings_stop_capture_and_lose_nothing(bare):
    bare.install()
    project = bare.project()
    (bare.data / "config.toml").write_text('exclude = ["/clients"\n')
    bare.hook("Stop", project, bare.write_session(project, FACT))
    assert "config.toml" in bare.run("search", "staging", check=False).stderr
    assert "config.toml" in json.loads(bare.hook("SessionStart", project, source="startup"))["systemMessage"]
    assert bare.files_holding("5544") == []
    (bare.data / "config.toml").unlink()
    assert is_recalled(bare, project)
