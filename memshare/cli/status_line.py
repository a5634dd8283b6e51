import os
import sqlite3
import sys

import click

from memshare.cli.output import say
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.hosts.claude_code import status_line
from memshare.server.api.status_line import describe


@click.command()
@click.argument("action", type=click.Choice(["on", "off"]), required=False)
def statusline(action: str | None) -> None:
    """Print one line about this project's memory, or put it under Claude Code's prompt.

    `on` makes it Claude Code's status line, unless you have one of your own, and `off` takes it out. It never starts
    the server.
    """
    home = Home.from_environment()
    if action:
        say(status_line.add(home) if action == "on" else status_line.remove() or "memshare's status line was not on.")
        return
    session, folder, current_folder = status_line.parse(b"" if sys.stdin.isatty() else sys.stdin.buffer.read())
    try:
        text = describe(home, session, folder or os.getcwd(), current_folder)
    except (MemshareError, OSError, sqlite3.Error):  # The client shows nothing of a command that fails.
        text = "not working, see `memshare doctor`"
    say(f"memshare: {text}")
