"""The format of a request, and how a client finds the server.

Every hook imports this module, so it uses only modules that are built into the interpreter.

A request is NUL-separated NAME=value fields, an empty field, and a payload. The fields in lower case describe the
request, and the others are the caller's variables. The reply is one status byte and a body.
"""

import _socket  # The `socket` module wraps this one, and costs as much to import as the interpreter does to start.
import os
import time

from memshare.hook import layout

Socket = _socket.socket
LARGEST_PAYLOAD = 32 << 20
OK = b"+"
RESTART = b"!"  # The server's code or settings are out of date, and it has stopped listening.
STARTING = b"."  # Comes before a hook's reply if the server has only just started, and needs more time.
WAKE = "nudge"  # The request to look at the inbox. Its payload is the session, if that has ended. It gets no reply.
PEEK = "peek"  # This field marks a request that must not stop the server, keep it alive, or wait for its model.
# `doctor` sends a prompt from this session. The server runs a recall, keeps no trace, and answers with the name.
PROBE_SESSION = "memshare-doctor"
_LONGEST_SOCKET_PATH = 100


class Request:
    """A request as the server has read it."""

    def __init__(self, data: bytes) -> None:
        header, _, self.payload = data.partition(b"\0\0")
        self.fields = fields = dict(field.split("=", 1) for field in os.fsdecode(header).split("\0"))
        self.name, self.stamp = fields.get("name", ""), fields.get("stamp", "")
        self.host = fields.get("host", "")  # The agent that asks, if one does.
        self.session, self.folder = fields.get("session", ""), fields.get("folder", "")  # The agent's, if any.
        self.started = float(fields.get("started", 0))  # When the caller's process began, by the monotonic clock.
        self.variables = {name: value for name, value in fields.items() if not name.islower()}


def encode(name: str, caller: dict[str, str], payload: bytes) -> bytes:
    """Build a request. `caller` has the fields that describe who asks."""
    # The process has not waited for anything yet, so its CPU time is about its age.
    fields = {"name": name, "stamp": code_stamp(), "started": f"{time.monotonic() - time.process_time():f}", **caller}
    return b"\0".join([*(os.fsencode(f"{key}={value}") for key, value in fields.items()), b"", payload])


def code_stamp() -> str:
    """Return a value that changes when memshare is upgraded, reinstalled or run from another environment."""
    status = os.stat(os.path.join(os.path.dirname(os.path.dirname(__file__)), "__init__.py"))
    return f"{status.st_ino}:{status.st_mtime_ns}"


def connect(home: str, timeout: float) -> Socket | None:
    """Return a connection to the server, or None if none is listening."""
    connection, path = Socket(_socket.AF_UNIX, _socket.SOCK_STREAM), os.path.join(home, layout.SOCKET)
    connection.settimeout(timeout)
    try:
        if len(os.fsencode(path)) < _LONGEST_SOCKET_PATH:
            connection.connect(path)
        else:
            _connect_from_inside(connection, home)
    except (FileNotFoundError, ConnectionRefusedError):
        connection.close()
        return None
    return connection


def send(connection: Socket, request: bytes) -> None:
    """Send a whole request, and close this end for writing."""
    connection.sendall(request)
    connection.shutdown(_socket.SHUT_WR)


def listen() -> int:
    """Listen in the working directory, and return the descriptor. The umask decides who may connect."""
    listener = Socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    listener.bind(layout.SOCKET)
    listener.listen(128)
    return listener.detach()


def _connect_from_inside(connection: Socket, home: str) -> None:
    previous = os.open(".", os.O_RDONLY)
    try:
        os.chdir(home)
        connection.connect(layout.SOCKET)
    finally:
        os.fchdir(previous)
        os.close(previous)
