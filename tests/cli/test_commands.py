"""What all commands share: help, suggestions, completion and failures."""

import re
import sys

import pytest
from click.testing import CliRunner

from memshare.cli import main
from memshare.cli.commands import cli


def run(line):
    return CliRunner().invoke(cli, line.split(), prog_name="memshare")


def test_every_command_is_listed_and_has_help():
    overview = run("help").output
    assert overview == run("--help").output
    for name in [*cli.list_commands(None), "server stop"]:
        assert re.search(rf"^  {name.split()[0]} +\w", overview, re.MULTILINE)
        assert run(f"help {name}").output == run(f"{name} --help").output == run(f"{name} -h").output
        assert run(f"help {name}").output.startswith(f"Usage: memshare {name} ")


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("serach tax", "'search'"),
        ("install", "'install-hooks'"),
        ("recall tax", "'search'"),
        ("help remeber", "'remember'"),
        ("server strat", "'start'"),
        ("timeline --sinse monday", "'--since'"),
        ("list --type decisoin", "'decision'"),
        ("list --type facts", "'fact'"),
        ("remember Tax is due. --scoep user", "'--scope'"),
        ("dream staus", "'status'"),
        ("xyzzy", None),
    ],
)
def test_a_typo_gets_a_suggestion_and_does_nothing(tmp_path, line, meant):
    result = run(line)
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert meant in result.output.partition("Did you mean")[2] if meant else "Did you mean" not in result.output


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("se", ["search", "server", "sessions"]),
        ("help tim", ["timeline"]),
        ("list --type f", ["feedback", "fact"]),
        ("config un", ["unset"]),
        ("config set daily_ch", ["daily_chars", "daily_choices"]),
        ("config set llm ", ["auto", "claude", "openai", "none"]),
        ("config notify t", ["true"]),
        ("config get notify ", []),
    ],
)
def test_the_shell_completes_commands_and_settings(bare, typed, offered):
    words = {"COMP_WORDS": f"memshare {typed}", "COMP_CWORD": str(len(typed.split(" ")))}
    printed = bare.run(_MEMSHARE_COMPLETE="bash_complete", **words).stdout
    assert [line.removeprefix("plain,") for line in printed.split()] == offered


def test_a_bug_is_one_line_and_a_log_without_the_users_words(home, monkeypatch):
    def fail(_operation, text, *_, **__):
        raise KeyError(text)

    monkeypatch.setattr("memshare.server.remote.call", fail)
    monkeypatch.setattr("gc.set_threshold", lambda _: None)
    monkeypatch.setattr("logging.Logger.manager.loggerDict", {})
    monkeypatch.setattr(sys, "argv", ["memshare", "search", "pangolin"])
    with pytest.raises(SystemExit) as raised:
        main()
    assert raised.value.code == f"Error: memshare has hit a bug (KeyError). Please report it, with {home.command_log}."
    logged = home.command_log.read_text()
    assert ("in search" in logged, "KeyError" in logged, "pangolin" in logged) == (True, True, False)


@pytest.mark.parametrize(
    ("line", "since", "query"),
    [
        ("search --since last week tax", "last week", ("tax",)),
        ("search tax --since=3 days ago", "3 days ago", ("tax",)),
        ("search --since monday last week", "monday", ("last", "week")),
        ("timeline --since Last Friday --open", "Last Friday", None),
    ],
)
def test_a_time_of_several_words_needs_no_quotes(line, since, query):
    name, *rest = line.split()
    taken = cli.get_command(None, name).make_context(name, rest).params
    assert (taken["since"], taken.get("query")) == (since, query)


def test_an_export_replaces_no_data_and_no_pipe_and_makes_no_folder(installed):
    for path, cause in [(installed.data / "memory.db", "cannot go into"), (installed.home / "typo/x", "no folder")]:
        assert cause in installed.run("export", path, check=False).stderr
    assert installed.run("export", "/dev/stdout").stdout.startswith("{")


def test_a_deleted_working_folder_is_named_as_the_cause(bare):
    command = f"mkdir gone && cd gone && rmdir ../gone && {bare.executable} statusline && {bare.executable} list"
    done = bare.shell(command, b"", bare.home)
    assert (done.stdout, b"no longer exists" in done.stderr) == (b"memshare: nothing stored yet\n", True)
