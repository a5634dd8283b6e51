"""What a server makes sure of before it loads anything: that its limits will do, and that it is the only one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from filelock import BaseFileLock, FileLock, Timeout

from memshare.errors import MemshareError
from memshare.home import Home
from memshare.hook import launch, layout
from memshare.server.api.server import proven_pid
from memshare.system import limits

# How long to wait for the lock. A server of ours that has stopped listening is finishing its last write.
_WAIT_FOR_OURS_SECONDS = 10
_WAIT_FOR_OTHERS_SECONDS = 0.5


def require_limits(home: Home) -> None:
    """Decline to run under a low limit, so that a session with a higher one starts the server."""
    limits.raise_soft_limits()
    if shortage := limits.shortage():
        _refuse(home, f"{shortage} Raise it, or run `memshare server start` in another shell.")


@contextmanager
def as_only_server(home: Home) -> Iterator[None]:
    lock = FileLock(home.server_lock)
    has_lock = _acquire(lock, _WAIT_FOR_OTHERS_SECONDS)
    if not has_lock and proven_pid(home):
        has_lock = _acquire(lock, _WAIT_FOR_OURS_SECONDS)
    if not has_lock:
        _refuse(home, launch.HELD_ELSEWHERE)
    try:
        home.server_pid.write_text(str(os.getpid()))
        (home.log.parent / layout.TOLD).unlink(missing_ok=True)
        yield
    finally:
        lock.release()


def _acquire(lock: BaseFileLock, seconds: float) -> bool:
    try:
        lock.acquire(timeout=seconds)
    except Timeout:
        return False
    return True


def _refuse(home: Home, cause: str) -> NoReturn:
    (home.log.parent / layout.REFUSAL).write_text(cause, encoding="utf-8")
    raise MemshareError(cause)
