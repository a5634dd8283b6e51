"""The logs of the server and of commands. They must never hold what anyone said."""

import logging
import traceback
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any


class _Formatter(logging.Formatter):
    def formatException(self, info: Any) -> str:
        """Format only the traceback and the type, since an exception's message can quote a prompt."""
        _, error, trace = info
        return "".join(traceback.format_tb(trace)) + f"{type(error).__name__} {getattr(error, 'strerror', None) or ''}"


def start(path: Path) -> logging.Logger:
    """Send this process's log to a file of bounded size."""
    handler = RotatingFileHandler(path, maxBytes=500_000, backupCount=1, encoding="utf-8")
    handler.setFormatter(_Formatter("%(asctime)s %(levelname)s %(message)s"))
    log = logging.getLogger("memshare")
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    logging.raiseExceptions = False
    return log
