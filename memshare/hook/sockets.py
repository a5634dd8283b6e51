"""Unix sockets. Every hook imports this module."""

# The `socket` module wraps this one, and costs as much to import as the interpreter does to start.
import _socket
import os

Socket = _socket.socket
_LONGEST_PATH = 100


def connect(folder: str, name: str, timeout: float) -> Socket | None:
    """Return a connection, or None if nothing is listening."""
    connection, path = Socket(_socket.AF_UNIX, _socket.SOCK_STREAM), os.path.join(folder, name)
    connection.settimeout(timeout)
    try:
        if len(os.fsencode(path)) < _LONGEST_PATH:
            connection.connect(path)
        else:
            _connect_from_inside(connection, folder, name)
    except (FileNotFoundError, ConnectionRefusedError):
        connection.close()
        return None
    return connection


def send(connection: Socket, request: bytes) -> None:
    """Send a whole request, and close this end for writing."""
    connection.sendall(request)
    connection.shutdown(_socket.SHUT_WR)


def listen(name: str) -> int:
    """Listen in the working directory, and return the descriptor. The umask decides who may connect."""
    listener = Socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    listener.bind(name)
    listener.listen(128)
    return listener.detach()


def _connect_from_inside(connection: Socket, folder: str, name: str) -> None:
    previous = os.open(".", os.O_RDONLY)
    try:
        os.chdir(folder)
        connection.connect(name)
    finally:
        os.fchdir(previous)
        os.close(previous)
