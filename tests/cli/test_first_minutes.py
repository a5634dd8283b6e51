"""What `install-hooks` tells a new user."""

import re

import pytest
from click.testing import CliRunner

from memshare.cli.commands import cli

HEADING = "What is sent to a language model"
REASON = "The bank's gateway drops a connection after nine seconds, so each upload has to finish sooner."


def question_in(said):
    folder, question = re.search(r" in (.*), and ask:\n\n +(.*)\n\Z", said).groups()
    return folder, question


@pytest.mark.slow
def test_it_ends_with_a_question_that_a_past_session_answers(bare):
    shop, elsewhere = bare.project("shop"), bare.project("elsewhere")
    bare.write_session(shop, "Move the refunds into the ledger.", "The refunds are in the ledger. The tests are next.")
    said = bare.run("install-hooks", cwd=elsewhere).stdout
    assert re.search(r"It has read 1 conversation.*\n.*“Move the refunds into the ledger.”", said)
    folder, question = question_in(said)
    assert folder == str(shop)
    assert "Move the refunds" in bare.recall(shop, question)


@pytest.mark.slow
def test_with_no_sessions_the_question_is_about_a_commit_that_gives_a_reason(bare):
    shop = bare.project("shop")
    (shop / "upload.py").touch()
    bare.git(shop, "add", ".")
    bare.git(shop, "commit", "-m", "Split the settlement upload into batches", "-m", REASON)
    bare.git(shop, "commit", "--allow-empty", "-m", "Fix a typo")
    said = bare.run("install-hooks", cwd=shop).stdout
    assert "It has read 3 commits in 1 project." in said
    assert REASON in bare.recall(shop, question_in(said)[1])


@pytest.mark.slow
def test_with_nothing_to_recall_it_says_what_to_do(bare):
    secret = bare.project("secret")
    bare.write_session(secret, "Move the refunds into the ledger.", "Done.")
    bare.run("exclude", secret)
    said = bare.run("install-hooks", cwd=secret).stdout
    assert ("Work on something" in said, "already knows" in said, "refunds" in said) == (True, False, False)


@pytest.mark.parametrize(
    ("has_claude", "settings", "expected"),
    [
        (True, {}, ["Claude (haiku)", "30 calls and 500,000 characters a day", "sent at once", "daily_choices 0"]),
        (True, {"DAILY_CHOICES": "0"}, ["30 calls"]),
        (False, {"LLM": "openai", "LLM_URL": "http://key@127.0.0.1:1/v1"}, ["at 127.0.0.1.", "sent at once"]),
        (False, {}, []),
        (True, {"LLM": "none"}, []),
        (True, {"LLM": "openai"}, []),
        (True, {"DAILY_CALLS": "0", "DAILY_CHOICES": "0"}, []),
    ],
)
def test_the_notice_appears_only_if_something_would_be_sent(tmp_path, has_claude, settings, expected):
    if has_claude:
        (tmp_path / "claude").touch(0o755)
    variables = {"PATH": str(tmp_path), **{f"MEMSHARE_{name}": value for name, value in settings.items()}}
    said = CliRunner().invoke(cli, ["install-hooks", "--dry-run"], env=variables).output
    assert (HEADING in said, "sent at once" in said) == (bool(expected), "sent at once" in expected)
    assert [text for text in expected if text not in said] == []


@pytest.mark.parametrize("command", ["install-hooks", "statusline on"])
def test_an_environment_in_a_cache_is_refused(tmp_path, monkeypatch, command):
    (environment := tmp_path / "cache" / "archive" / "env").mkdir(parents=True)
    monkeypatch.setattr("sys.prefix", str(environment))
    (environment / "CACHEDIR.TAG").touch()  # uv puts one into every environment.
    assert CliRunner().invoke(cli, ["install-hooks", "--dry-run"]).exit_code == 0
    (tmp_path / "cache" / "CACHEDIR.TAG").touch()
    assert "uvx" in str(CliRunner().invoke(cli, command.split()).exception)
    assert [path.name for path in tmp_path.iterdir()] == ["cache"]
