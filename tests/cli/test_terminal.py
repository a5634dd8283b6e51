import os
import pty
import re
import subprocess
from contextlib import suppress

from rich.cells import cell_len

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
