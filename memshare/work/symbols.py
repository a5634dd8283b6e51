"""Find the functions and classes that commits changed. The patches are streamed, and only these names are kept."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from memshare.work import git

_SECONDS = 10
_MOST_SYMBOLS = 40
_KEYWORDS = "def|class|fn|fun|func|function|struct|impl|interface|module|trait|enum|type"
_STATEMENTS = "if|else|for|while|switch|catch|return|with|match|await|new|elif|assert"
# Git heads each hunk with the nearest line above it that fits one of these, unless it fits the first. Its own rule
# takes only lines that are not indented, and so would name a method's class.
_HEADS = (
    rf"!^[[:space:]}}]*({_STATEMENTS})[ (]",
    rf"^[[:space:]]*(([a-z]+(\([a-z]+\))? ){{0,3}}({_KEYWORDS}) [A-Za-z_(][^;]*)$",
    r"^([A-Za-z_$][^;]*\(.*)",
    r"^[[:space:]]+([][A-Za-z0-9_<>?,. ]+\([^;]*\)[^;()=]*\{)[[:space:]]*$",
)
_DEFINITION = re.compile(
    rf"\s*(?:[a-z]+(?:\([a-z]+\))? ){{0,3}}(?:{_KEYWORDS}) (?:\([^)]*\) |self\.)?(\w+)(?=\s*(?:[(<\[:{{]|$)| (?:struct|"
    r"interface|extends|implements|=))"
    r"|(?:export )?(?:const|let|var) (\w+)[^=]*= (?:async )?(?:\(|function)"
    rf"|(?!(?:{_STATEMENTS})\b)(?=[A-Za-z_])[\w\s*&:<>,?\[\]]*?(\w+) ?\((?!.*;)"
)
_METHOD = re.compile(rf"\s+(?!(?:{_STATEMENTS})\b)(?:[\w<>?,\[\]]+ )*(\w+)\([^;]*\)[^;()=]*\{{\s*$")
_NOT_CODE = re.compile(rb"\.(?:md|rst|txt|html|xml|svg|json|jsonl|ya?ml|toml|lock|csv|po|snap|\d)\"?\s*$")
_BETWEEN_FUNCTIONS = re.compile(r"\s*(?:$|[#@*]|/[/*])")


def of_commits(root: Path, hashes: Sequence[str]) -> dict[str, list[str]]:
    settings = "-c", "core.bigFileThreshold=512k", "-c", "diff.default.xfuncname=" + "\n".join(_HEADS)
    log = *settings, "log", "--no-walk", "--format=commit %H", *git.PATCH, *hashes, "--"
    found: dict[str, dict[str, None]] = defaultdict(dict)
    hash, is_code, is_in_hunk, around = "", False, False, ""
    for line in git.stream(root, *log, seconds=_SECONDS) if hashes else ():
        if line.startswith(b"commit "):
            hash = line[7:].decode().strip()
        elif line.startswith(b"diff "):
            is_code, is_in_hunk = not _NOT_CODE.search(line), False
        elif is_code and line.startswith(b"@@"):
            is_in_hunk, around = True, _name(line.partition(b" @@ ")[2].decode(errors="replace"))
        elif is_in_hunk and not _BETWEEN_FUNCTIONS.match(text := line[1:160].decode(errors="replace")):
            # A hunk that opens with a definition only follows the function that heads it.
            if name := _name(text) or around:
                found[hash][name] = None
            around = ""
    return {hash: list(names)[:_MOST_SYMBOLS] for hash, names in found.items()}


def _name(line: str) -> str:
    """Return the name that a line defines, if any."""
    match = _DEFINITION.match(line) or _METHOD.match(line)
    return match[match.lastindex or 0] if match else ""
