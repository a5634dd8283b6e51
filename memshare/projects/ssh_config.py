"""Look up a host's alias in ~/.ssh/config.

`ssh -G` would run the file's `Match exec` commands, and paramiko's parser does not follow `Include`.
"""

import glob
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import lru_cache

from memshare import files

_OPTION = re.compile(r"^[ \t]*(host|match|hostname|include)[ \t=]+(.+)", re.IGNORECASE | re.MULTILINE)
_ARGUMENT = re.compile(r'#.*|"([^"]*)"|(\S+)')
_DEEPEST_INCLUDE = 4


def host_name(alias: str) -> str:
    """Return the host that ssh connects to for this name. Both are in lower case."""
    return next(_host_names(os.path.expanduser("~/.ssh/config"), alias, 0), alias).lower().replace("%h", alias)


def _host_names(path: str, alias: str, depth: int) -> Iterator[str]:
    applies = True
    for keyword, arguments in _options(path, files.version(path)):
        if keyword == "host":
            matching = [pattern for pattern in arguments if fnmatchcase(alias, pattern.lower().lstrip("!"))]
            applies = bool(matching) and not any(pattern.startswith("!") for pattern in matching)
        elif keyword == "match":
            applies = False
        elif applies and keyword == "hostname":
            yield from arguments[:1]
        elif applies and depth < _DEEPEST_INCLUDE:
            for pattern in map(os.path.expanduser, arguments):
                for included in sorted(glob.glob(os.path.join(os.path.expanduser("~/.ssh"), pattern))):
                    yield from _host_names(included, alias, depth + 1)


@lru_cache(maxsize=64)
def _options(path: str, _version: object) -> list[tuple[str, list[str]]]:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            lines = _OPTION.findall(file.read())
    except OSError:
        return []
    return [(keyword.lower(), [a or b for a, b in _ARGUMENT.findall(rest) if a or b]) for keyword, rest in lines]
