"""leash.py SECONDS PROGRAM...: run a program, and end it with all its children if it runs away.

That is when time is up, it has printed more than any answer needs, or our parent is gone. The server cannot do this
itself, because it may be killed first.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

TIMED_OUT = 124
LARGEST_OUTPUT = 8 << 20


def main(seconds: float, command: list[str]) -> int:
    parent, deadline = os.getppid(), time.monotonic() + seconds
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    child = subprocess.Popen(command, process_group=0)
    try:
        while time.monotonic() < deadline and os.getppid() == parent:
            with suppress(subprocess.TimeoutExpired):
                return child.wait(0.05)
            if max(os.fstat(stream).st_size for stream in (1, 2)) > LARGEST_OUTPUT:
                return 1
        return TIMED_OUT
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()


if __name__ == "__main__":
    sys.exit(main(float(sys.argv[1]), sys.argv[2:]))
