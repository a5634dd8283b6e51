import os
import pty
import re
import shlex
import subprocess
from contextlib import suppress

import pytest
from rich.cells import cell_len

from memshare.cli.commands import cli

TEXT = "[bold]Never[/] deploy \x1b]0;title\x07 on a Friday :warning: " + "周五不要发布。" * 20 + " The end."


def on_a_terminal(box, project, *arguments):
    ours, theirs = pty.openpty()
    environment = {**box.env, "TERM": "xterm", "COLUMNS": "70"}
    with subprocess.Popen([box.executable, *arguments], cwd=project, env=environment, stdout=theirs):
        os.close(theirs)
        output = b""
        with suppress(OSError):  # Linux ends the output with an error.
            while piece := os.read(ours, 65536):
                output += piece
    os.close(ours)
    return output.decode()


def test_tables_wrap_and_have_colour_only_on_a_terminal_and_text_stays_text(common):
    project = common.project()
    id = common.remember(project, TEXT)
    for command in (["list"], ["search", "Friday"], ["show", id]):
        piped = common.run(*command, cwd=project, FORCE_COLOR="1", COLUMNS="70").stdout
        assert TEXT.replace("\x1b", "\\x1b").replace("\x07", "\\x07") + "\n" in piped
        assert "\x1b" not in piped

        shown = on_a_terminal(common, project, *command)
        plain = re.sub("\x1b\\[[0-9;]*m", "", shown)
        assert plain != shown
        assert "\x1b" not in plain
        assert "[bold]Never[/]" in plain
        assert "周五不要发布。" * 20 in "".join(plain.split())
        assert max(map(cell_len, plain.splitlines())) <= 70


@pytest.mark.parametrize(
    ("arguments", "text", "warning"),
    [
        (
            "search tax --all",
            ("tax", "--all"),
            "Did you mean '--all-projects'?",
        ),
        ("search --limt=3 tax", ("--limt=3", "tax"), "Did you mean '--limit'?"),
        ("search rm -rf", ("rm", "-rf"), "-rf is not an option of search, so it is taken as text. --help lists"),
        ("remember --pinn", ("--pinn",), "Did you mean '--pin'?"),
        ("search --limit 3 -- --force", ("--force",), ""),
        ("search '--force push' -5 -", ("--force push", "-5", "-"), ""),
    ],
)
def test_an_unknown_flag_is_taken_as_text_with_a_warning(capsys, arguments, text, warning):
    name, *rest = shlex.split(arguments)
    assert text in cli.get_command(None, name).make_context(name, rest).params.values()
    printed = capsys.readouterr()
    assert (warning in printed.err, bool(printed.err), printed.out) == (True, bool(warning), "")
