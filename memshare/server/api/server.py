"""Check and stop the server. All but `ping` and `check_model` run in the caller's process."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING

from memshare import files
from memshare.client import operation
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.hook import launch, layout, transport
from memshare.system import processes, waiting

if TYPE_CHECKING:  # `server stop` needs nothing of the rest.
    from memshare.server.api.context import Context


@operation
def ping(_context: "Context") -> int:
    """Return the server's pid. Like any request, this makes it read the edits in the Markdown files."""
    return os.getpid()


@operation
def check_model(context: "Context") -> bool:
    loader = context.state.loader
    context.writer.write(loader.notice_prepared_model)
    loader.is_settled.wait()
    return loader.model is not None


def running_pid(home: Home) -> int | None:
    """Return the pid of the server. If that runs in a container, the pid is the container's own."""
    from filelock import FileLock, Timeout  # Slow to import, and most commands do not come here.

    if not home.server_lock.exists():
        return None
    try:
        with FileLock(home.server_lock, timeout=0):
            home.server_pid.unlink(missing_ok=True)
    except Timeout:
        with suppress(FileNotFoundError, ValueError):
            return int(home.server_pid.read_text())
    return None


def proven_pid(home: Home) -> int | None:
    """Return the recorded pid, if that process is this folder's server. One from a container means another here."""
    with suppress(FileNotFoundError, ValueError):
        pid = int(home.server_pid.read_text())
        return pid if processes.runs_with_file(pid, launch.SERVER_MODULE, str(home.server_lock)) else None
    return None


def stop(home: Home) -> bool:
    """Stop the server, and return whether one was running. Only a process that is proven to be it gets a signal."""
    root = str(home.root)
    waiting.until(lambda: not launch.is_locked(root, layout.START_LOCK), 10)
    if not launch.is_locked(root, layout.SERVER_LOCK):
        return False
    recorded = files.version(home.server_pid)

    def has_ended() -> bool:  # A hook may have started the next one.
        return not launch.is_locked(root, layout.SERVER_LOCK) or files.version(home.server_pid) != recorded

    for force in (False, True):
        if pid := proven_pid(home):
            processes.ask_to_end(pid, force)
        if waiting.until(has_ended, 5 if pid or _ask_to_exit(root) else 0.5):
            return True
        if not pid:
            break
    raise MemshareError(f"The server was not stopped. {launch.HELD_ELSEWHERE}")


def _ask_to_exit(root: str) -> bool:
    """Ask through the socket, and return whether anything listens. Any release exits when told that it is outdated."""
    with suppress(OSError):
        if connection := transport.connect(root, 1):
            with closing(connection):
                transport.send(connection, transport.encode(ping.__name__, {"stamp": ""}, b""))
            return True
    return False


@contextmanager
def stopped(home: Home) -> Iterator[None]:
    """Stop the server, and keep hooks from starting another."""
    from filelock import FileLock, Timeout

    stop(home)
    try:
        with FileLock(home.server_lock, timeout=5):
            yield
    except Timeout:
        raise MemshareError("A session has started the server again. Try once more.") from None
