"""The names in the data folder that hooks need. The rest are in home.py, whose `pathlib` is too slow for hooks."""

import os

# The socket is named relative to the data folder, because a whole path may not fit in a socket address.
SOCKET = "server.sock"
START_LOCK = "start.lock"
SERVER_LOCK = "server.lock"
SERVER_PID = "server.pid"
INBOX = "inbox"
DISABLED = "disabled"
VARIABLES = "variables"
WAITING = "waiting"
SESSION_ENDED = "session-ended"  # A file, so that a server which is not running yet hears of it too.
LOGS = "logs"
SERVER_LOG = "server.log"
STARTUP_LOG = "stderr.log"
# These two are in the logs folder, from when a server declines to start until one does.
REFUSAL = "refusal"  # Why it declined.
TOLD = "told"  # Digests of the sessions that have been told so.


def data_folder() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("MEMSHARE_HOME") or "~/.memshare"))


def create_data_folder(home: str) -> None:
    os.makedirs(home, 0o700, exist_ok=True)
    for name in (INBOX, LOGS):
        os.makedirs(os.path.join(home, name), 0o700, exist_ok=True)


def connection_file(home: str, host: str) -> str:
    """Return the file that exists while a host is connected."""
    return os.path.join(home, f"{host}.json")


def waiting_file(home: str, session: str) -> str:
    """Return the marker that the server has lines for a session. Only while it exists do "tool" events reach it."""
    return os.path.join(home, WAITING, file_name(session))


def file_name(session: str) -> str:
    return "".join(c if c.isascii() and (c.isalnum() or c in "-_") else "_" for c in session[:128])


def owed_file(home: str, session: str) -> str:
    """Return the marker that a session's briefing is not delivered yet. Its next prompt would get it."""
    return f"{waiting_file(home, session)}.briefing"
