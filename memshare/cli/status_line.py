import os
import sqlite3
import sys

import click

from memshare.cli.output import say, say_lines
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.hosts.registry import DEFAULT
from memshare.server.api.status_line import describe

_HELP = f"""Print one line about this project's memory, or put it under {DEFAULT.title}'s prompt.

`on` makes it the status line there, unless you have one of your own, and `off` takes it out. It never starts the
server.
"""


@click.command(help=_HELP)
@click.argument("action", type=click.Choice(["on", "off"]), required=False)
def statusline(action: str | None) -> None:
    home = Home.from_environment()
    if action:
        say_lines(DEFAULT.switch_status_line(home, action == "on"))
        return
    event = DEFAULT.parse_status_line(b"" if sys.stdin.isatty() else sys.stdin.buffer.read())
    try:
        text = describe(home, event.session, event.folder or os.getcwd(), event.current_folder)
    except (MemshareError, OSError, sqlite3.Error):  # The client shows nothing of a command that fails.
        text = "not working, see `memshare doctor`"
    say(f"memshare: {text}")
