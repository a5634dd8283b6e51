"""Start the server, and find out why it does not start.

A hook imports this module when no server answers, so it imports nothing that takes time.
"""

import fcntl
import os
import sys
import time

from memshare.hook import layout, transport, variables

SERVER_MODULE = "memshare.server"
START_SECONDS = 60
HELD_ELSEWHERE = (
    "Its lock is held by a process that does not answer here, such as a server in a container or on another machine "
    "that shares the data folder. Stop that one, or give each its own MEMSHARE_HOME."
)

# The server works for every project, so it must not inherit the keys or endpoints of the one that starts it.
_INHERITED = "HOME USER LOGNAME PATH LANG TZ TMPDIR XDG_CACHE_HOME HF_HOME HF_HUB_CACHE LD_LIBRARY_PATH".split()
_LOOPBACK = "localhost,127.0.0.1,::1"


class StartFailed(Exception):
    """The server exited before it began to listen."""


class StartRefused(StartFailed):
    """No server can start from here, for a reason outside memshare. The message says which."""


def start(home: str, environment: dict[str, str]) -> bool:
    """Start a server unless one is listening or on its way. Return whether this call started it.

    Raise StartRefused if the last server could not get its lock, and that is still held.
    """
    layout.create_data_folder(home)
    lock = try_lock(os.path.join(home, layout.START_LOCK))
    if lock is None:
        return False
    try:
        if connection := transport.connect(home, 1):
            connection.close()
            return False
        refusal = os.path.join(home, layout.LOGS, layout.REFUSAL)
        if _read(refusal) == HELD_ELSEWHERE and is_locked(home, layout.SERVER_LOCK):
            raise StartRefused(HELD_ELSEWHERE)
        if os.path.exists(refusal):
            os.unlink(refusal)
        os.utime(lock)
        _spawn(home, environment, lock)
        return True
    finally:
        os.close(lock)


def _spawn(home: str, environment: dict[str, str], lock: int) -> None:
    """Start a server that outlives this process. It gets none of our streams: the host waits for them to close."""
    import subprocess  # Slow to import, and only needed when no server runs.

    inherited = {k: v for k, v in environment.items() if k in _INHERITED or k.startswith("MEMSHARE_")}
    # The proxy is for calls that belong to no session. It could not deliver those to this machine.
    network = variables.of_network(environment)
    inherited |= network and {**network, "NO_PROXY": f"{network.get('NO_PROXY', '')},{_LOOPBACK}".lstrip(",")}
    log = os.path.join(home, layout.LOGS, layout.STARTUP_LOG)
    with open(log, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as output:
        subprocess.Popen(
            [sys.executable, "-P", "-X", "utf8", "-m", SERVER_MODULE],
            stdin=lock,  # The server lets go of the lock once it listens, or by dying.
            stdout=output,
            stderr=output,
            env={**inherited, "MEMSHARE_HOME": home},
            start_new_session=True,
        )


def try_lock(path: str) -> int | None:
    """Return a descriptor that holds the lock until its last copy is closed, or None if the lock is taken."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


def is_locked(home: str, name: str) -> bool:
    path = os.path.join(home, name)
    if not os.path.exists(path):
        return False
    if (lock := try_lock(path)) is not None:
        os.close(lock)
    return lock is None


def start_and_connect(home: str, environment: dict[str, str], deadline: float) -> transport.Socket:
    has_started, began = False, time.monotonic()
    while (left := deadline - time.monotonic()) > 0:
        has_failed = has_started and not is_locked(home, layout.START_LOCK)
        if connection := transport.connect(home, left):
            return connection
        if has_failed:
            cause = _read(os.path.join(home, layout.LOGS, layout.REFUSAL))
            raise StartRefused(cause) if cause else StartFailed
        has_started = has_started or start(home, environment)
        # The pause gives whoever has just taken the lock the time to date it.
        if not has_started and time.monotonic() - began > 0.2 and _is_start_overdue(home):
            raise StartRefused(HELD_ELSEWHERE)
        time.sleep(0.02)
    raise TimeoutError


def _is_start_overdue(home: str) -> bool:
    return time.time() - os.stat(os.path.join(home, layout.START_LOCK)).st_mtime > START_SECONDS


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except FileNotFoundError:
        return ""
