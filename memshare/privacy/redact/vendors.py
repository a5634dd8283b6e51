"""Recognise vendors' tokens by their shape, with the rules that Kingfisher ships.

Only its offline scanner is used. Its validator, which would send a token to the vendor, never is.
"""

import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TYPE_CHECKING

import orjson

from memshare.home import Home, cache_folder
from memshare.privacy.redact import values
from memshare.privacy.redact.values import Span

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

# Kingfisher wants the exact length and checksum. These common ones are masked even when cut short or mistyped.
_COMMON = re.compile(
    r"""(?<![A-Za-z\d])(?:
    sk-(?:ant|proj|or|svcacct|admin|live|test)-[\w-]{8} | sk-(?:\w{1,8}-)?[A-Za-z\d]{16}
    | (?:[rs]k_(?:live|test)|whsec|github_pat|gh[pousr]|hf|npm|gsk|jina)_[A-Za-z\d]{16}
    | (?:xapp-\d|xox[a-z]-\d|glpat-|GOCSPX-|ya29\.|AIza)[\w-]{12} | A[KS]IA[A-Z\d]{16} | eyJ[\w-]{8,}\.eyJ
    | [\da-f]{32}(?:\.[A-Za-z\d]{16}|-us\d) | (?:SK|key-)[\da-f]{32}$
    )""",
    re.VERBOSE,
)
_LONG_WORD = re.compile(r"[\w+/=.~-]{14}", re.ASCII)
# Many rules want a space or a quote after a token, but prose and URLs put other marks there.
_PUNCTUATION = re.compile(rb"[^\w+/=.~|:$-]|[.:](?![\w+/=~-])")
_SHORTEST_TOKEN = 12
_RULES = "secret-rules"


def start_of_common(word: str) -> int | None:
    """Return where in a word one of the common tokens starts."""
    common = None if _is_placeholder(word) else _COMMON.search(word)
    return common.start() if common else None


def find(text: str) -> Iterator[Span]:
    """Yield the spans of the tokens that Kingfisher finds. It gets the whole text, since many rules need a name."""
    # The rules take time to load and memory to keep, so they wait until a text may hold a token.
    if not _LONG_WORD.search(text):
        return
    content = text.encode("ascii", "replace")  # One byte for each character, so that offsets agree.
    versions, (usual, of_halves) = {content, _PUNCTUATION.sub(b" ", content)}, _scanners()
    hits = [hit for version in versions for hit in usual.scan(version) if hit.visible]
    hits += [hit for version in versions for hit in of_halves.scan(version) if _is_generated(hit.secret)]
    for hit in hits:
        start = text.find(hit.secret, hit.location["start_offset"], hit.location["end_offset"])
        if start >= 0 and len(hit.secret) >= _SHORTEST_TOKEN and not _is_placeholder(hit.secret):
            yield start, start + len(hit.secret)


def _is_generated(token: str) -> bool:
    return any(map(values.is_random, [token, *_LONG_WORD.findall(token)]))


def _is_placeholder(token: str) -> bool:
    return "xxxx" in token.lower() or values.MASK.strip("[]") in token


@cache
def _scanners() -> "tuple[Scanner, Scanner]":
    """Load the rules. Compiling them takes seconds, so the result is kept on disk.

    Kingfisher reports some secrets only beside the id that they go with. The second scanner finds them alone.
    """
    from kingfisher_sdk import Rules, Scanner

    folder = _rules_folder()
    usual = Rules(cache_dir=folder)
    details = (usual.detail(rule["id"]) for rule in usual.metadata() if rule["visible"])
    halves = [
        {"id": f"half.{number}", "name": rule["id"], "pattern": rule["pattern"], "confidence": "medium"}
        for number, rule in enumerate(details)
        if rule["depends_on_rule"] and not rule["pattern"].startswith("(?i")  # Those go by a name, as `pairs` does.
    ]
    with NamedTemporaryFile(suffix=".yml") as file:
        file.write(orjson.dumps({"rules": halves}))  # JSON is YAML too.
        file.flush()
        alone = Rules([file.name], builtins=False, cache_dir=folder)
    return Scanner(usual, base64=False), Scanner(alone, base64=False)


def _rules_folder() -> Path:
    """Return a folder for the compiled rules. Kingfisher refuses one that other users could write to or replace."""
    ours = cache_folder()
    with suppress(OSError):
        for folder in (ours.parent, ours):
            folder.mkdir(0o700, parents=True, exist_ok=True)
        ours.chmod(0o700)
        modes = (folder.stat().st_mode for folder in ours.resolve().parents)
        if not any(mode & (stat.S_IWGRP | stat.S_IWOTH) and not mode & stat.S_ISVTX for mode in modes):
            return ours / _RULES
    return Home.from_environment().root / _RULES
