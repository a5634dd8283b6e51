"""The one line that a failed command prints."""

import os
import sqlite3
import sys
import traceback

from memshare import __version__, logs
from memshare.display import printable
from memshare.errors import MemshareError
from memshare.home import Home


def message(error: Exception) -> str:
    """Explain a failure that the user can act on. Any other is a bug, and goes to a log."""
    home = Home.from_environment()
    if isinstance(error, FileNotFoundError) and not os.path.exists(os.environ.get("PWD") or "/") and not error.filename:
        return "Error: The folder that this shell is in no longer exists. Change to another."
    if isinstance(error, MemshareError | OSError | sqlite3.Error):
        return printable(f"Error: {home.explained(error)}")
    said = f"Error: memshare has hit a bug ({type(error).__name__})."
    try:
        home.create()
        log = logs.start(home.command_log)
    except OSError:
        return f"{''.join(traceback.format_tb(error.__traceback__))}{said} No log could be written."
    log.error("memshare %s failed, on Python %s", __version__, sys.version.split()[0], exc_info=error)
    return printable(f"{said} Please report it, with {home.command_log}.")
