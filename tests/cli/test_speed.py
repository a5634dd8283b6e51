"""Commands stay quick by leaving the store, the hosts and the search to the server."""

import pytest

FOR_THE_SERVER = {"sqlite3", "orjson", "numpy", "psutil", "memshare.hosts.registry", "memshare.server.api"}
SLOW = {*FOR_THE_SERVER, "rich", "subprocess", "logging", "tomllib", "dataclasses"}


def imported(box, *arguments, cwd=None):
    printed = box.run(*arguments, cwd=cwd, PYTHONPROFILEIMPORTTIME="1").stderr
    modules = {line.rpartition("|")[2].strip() for line in printed.splitlines()}
    assert "memshare.cli" in modules
    return modules


def test_everyday_commands_import_nothing_slow(common):
    project = common.project()
    id = common.remember(project, "The logo is teal.")
    common.converse(project, "Make the logo teal.", "It is teal now.")
    everyday = ["search logo", "list", f"show {id}", "timeline", "sessions", "about logo", "briefing", "status"]
    for command in (*everyday, "--help", "help search"):
        assert (command, imported(common, *command.split(), cwd=project) & SLOW) == (command, set())
    assert not imported(common, "statusline") & {*SLOW, "click", "pathlib", "socket"}


@pytest.mark.slow
def test_the_mcp_server_starts_without_the_store(bare):
    assert not imported(bare, "mcp") & (FOR_THE_SERVER - {"orjson"})
