"""Identify, limit and end processes."""

import ctypes
import os
import resource
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # From glibc's malloc.h.


def runs_with_file(pid: int, argument: str, path: str) -> bool:
    """Return whether the process has the argument in its command line, and the file open."""
    import psutil  # Slow to import, and most commands do not come here.

    with suppress(psutil.Error, OSError):  # It has exited, or is another user's.
        # A sandbox can show the /proc of another set of pids.
        if sys.platform != "linux" or os.readlink("/proc/self") == str(os.getpid()):
            process = psutil.Process(pid)
            return argument in process.cmdline() and os.path.realpath(path) in (f.path for f in process.open_files())
    return False


def environments_of_parents() -> Iterator[dict[str, str]]:
    """Yield the variables that each process above this one was started with, nearest first, if they can be read."""
    import psutil

    with suppress(psutil.Error):
        for parent in psutil.Process().parents():
            with suppress(psutil.Error, OSError):
                if environment := parent.environ():
                    yield environment


def lower_thread_priority() -> None:
    # Only Linux has a priority for each thread. Elsewhere this call would slow the whole server.
    if sys.platform == "linux":
        os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 19)


def limit_kept_memory() -> None:
    """Have glibc return the free end of each thread's heap. It would keep up to 64 MB of each, even after a trim."""
    if sys.platform == "linux" and (set_option := getattr(ctypes.CDLL(None), "mallopt", None)):
        for option in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):  # Setting one stops glibc from adjusting the other.
            set_option(option, 4 << 20)


def release_free_memory() -> None:
    """Return freed memory to the system. glibc would keep it for later, even in an idle server."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def ask_to_end(pid: int, force: bool) -> None:
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL if force else signal.SIGTERM)


def end_children() -> None:
    """Send SIGTERM to this process's group, but only if it leads it, so that nothing else is signalled."""
    if os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGTERM)


def limit(size: int, seconds: int) -> None:
    """Make this process die, with no core file, past these limits of size and time. Only Linux enforces the size."""
    signal.alarm(seconds)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
    if sys.platform == "linux" and (hard == resource.RLIM_INFINITY or hard > size):
        resource.setrlimit(resource.RLIMIT_DATA, (size, size))
