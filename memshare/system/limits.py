"""The limits that a server inherits from the shell that happens to start it, as set by `ulimit`."""

import math
import resource
from contextlib import suppress
from typing import NamedTuple


class _Need(NamedTuple):
    flag: str
    least: int  # With less, the server fails soon after its start.
    ample: float  # More than this makes no difference.
    unit: int = 1


_NEEDS = {
    # Each thread opens SQLite files, and a compaction many more. macOS allows 256 unless asked.
    resource.RLIMIT_NOFILE: _Need("-n", 64, 8192),
    resource.RLIMIT_NPROC: _Need("-u", 64, 4096),
    resource.RLIMIT_AS: _Need("-v", 3 << 30, math.inf, 1024),
    resource.RLIMIT_DATA: _Need("-d", 1 << 30, math.inf, 1024),
    resource.RLIMIT_FSIZE: _Need("-f", 64 << 20, math.inf, 1024),
    resource.RLIMIT_CPU: _Need("-t", 30, math.inf),
}


def raise_soft_limits() -> None:
    """Raise this process's limits as far as it may, and as far as it is of use."""
    for kind, need in _NEEDS.items():
        soft, hard = resource.getrlimit(kind)
        if _size(soft) < (target := min(_size(hard), need.ample)):
            with suppress(ValueError, OSError):  # macOS has caps of its own below the hard limits.
                resource.setrlimit(kind, (hard if target == math.inf else int(target), hard))


def shortage() -> str:
    """Describe a limit that is too low for a server, or return "" if there is none."""
    for kind, need in _NEEDS.items():
        if _size(soft := resource.getrlimit(kind)[0]) < need.least:
            return f"`ulimit {need.flag}` is {soft // need.unit}, and the server needs {need.least // need.unit}."
    return ""


def _size(limit: int) -> float:
    return math.inf if limit == resource.RLIM_INFINITY else limit
