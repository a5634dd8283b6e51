"""The server's log: bounded, and never holding what anyone said."""

import logging
import traceback
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any


class _Formatter(logging.Formatter):
    def formatException(self, info: Any) -> str:
        """An exception's message can quote a prompt, so only its type and its place are written."""
        _, error, trace = info
        return "".join(traceback.format_tb(trace)) + f"{type(error).__name__} {getattr(error, 'strerror', None) or ''}"


def start(path: Path) -> None:
    handler = RotatingFileHandler(path, maxBytes=500_000, backupCount=1, encoding="utf-8")
    handler.setFormatter(_Formatter("%(asctime)s %(levelname)s %(message)s"))
    logger = logging.getLogger("memshare")
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logging.raiseExceptions = False
