"""Print the status line. A running server answers in a fraction of the time that loading the store would take."""

import os
import sys

from memshare.server import remote


def show() -> None:
    client = remote.client()
    try:
        folder = os.getcwd()
    except FileNotFoundError:  # A worktree was removed, say. The input names the project too.
        folder = ""
    payload = "" if sys.stdin.isatty() else sys.stdin.buffer.read().decode(errors="replace")
    if not (text := client.peek(remote.status_line, payload, folder)):
        from memshare.server.api.status_line import from_files

        text = from_files(client.caller, payload, folder)
    print(f"memshare: {text}")
