"""How commands reach the server."""

import json
import os
import signal
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import orjson

from memshare import files
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.server import wire

_START_SECONDS = 60
_ANSWER_SECONDS = 5


def call(home: Home, operation: str, on_progress: Callable[[Any], None] = lambda _: None, **arguments: object) -> Any:
    """Run an operation, on a new server if none is running or the running one is out of date."""
    request = wire.encode(operation, files.as_utf8(json.dumps(arguments, ensure_ascii=False)).encode())
    try:
        for _ in range(3):
            connection = _wrap(wire.start_and_connect(str(home.root), time.monotonic() + _START_SECONDS))
            with connection, connection.makefile("rb") as reply:
                connection.settimeout(_ANSWER_SECONDS)
                wire.send(connection, request)
                if reply.read(1) != wire.OK:
                    continue
                connection.settimeout(None)
                for message in map(orjson.loads, reply):
                    if "error" in message:
                        raise MemshareError(message["error"])
                    if "result" in message:
                        return message["result"]
                    on_progress(message["progress"])
                break
    except wire.StartFailed:
        cause = home.startup_log.read_text(errors="replace").strip().rpartition("\n")[2]
        raise MemshareError(f"The server did not start: {cause}") from None
    except (TimeoutError, BlockingIOError):
        raise MemshareError("The server does not answer. Run `memshare server stop`, then try again.") from None
    except ConnectionError:
        pass
    raise MemshareError(f"The server stopped before it had answered. Try again, or see {home.log}.")


def running_pid(home: Home) -> int | None:
    """The server holds its lock for as long as it lives, so a pid that is read under it is never stale."""
    from filelock import FileLock, Timeout  # Slow to import, and most commands do not come here.

    if not home.server_lock.exists():
        return None
    try:
        with FileLock(home.server_lock, timeout=0):
            home.server_pid.unlink(missing_ok=True)
            return None
    except Timeout:
        with suppress(FileNotFoundError, ValueError):
            return int(home.server_pid.read_text())
        return None


def stop(home: Home) -> bool:
    """Return whether a server was running."""
    _wait(lambda: not wire.is_starting(str(home.root)), 10)
    pid = running_pid(home)
    if pid is None:
        return False
    for stop_signal in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError):
            os.kill(pid, stop_signal)
        if _wait(lambda: running_pid(home) != pid, 5):
            break
    return True


@contextmanager
def stopped(home: Home) -> Iterator[None]:
    """Meanwhile, no hook can start another server."""
    from filelock import FileLock, Timeout

    stop(home)
    try:
        with FileLock(home.server_lock, timeout=5):
            yield
    except Timeout:
        raise MemshareError("A session has started the server again. Try once more.") from None


def _wait(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def _wrap(connection: Any) -> socket.socket:
    descriptor = os.dup(connection.fileno())
    connection.close()
    return socket.socket(fileno=descriptor)
