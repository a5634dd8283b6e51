"""The record of each connected host: where the agent is installed, and the options that it was connected with.

The server inherits none of the agent's variables, so it can only know from here. Hooks do nothing without the record.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import orjson

from memshare import files
from memshare.home import Home
from memshare.hook import layout
from memshare.lenient_json import object_in


def file_of(home: Home, host: str) -> Path:
    return Path(layout.connection_file(str(home.root), host))


def read(home: Home, host: str) -> Mapping[str, Any]:
    """Return the record. A damaged one is as empty as a missing one, so that it stops no work for other agents."""
    return _read(file_of(home, host))


def save(home: Home, host: str, record: Mapping[str, Any]) -> None:
    files.replace(file_of(home, host), orjson.dumps(record, option=orjson.OPT_INDENT_2))


def drop(home: Home, host: str) -> None:
    file_of(home, host).unlink(missing_ok=True)


@files.cached_until_changed(maxsize=8)
def _read(path: Path, version: object) -> dict[str, Any]:
    return object_in(path.read_bytes()) if version else {}
