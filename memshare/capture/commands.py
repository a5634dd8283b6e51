"""Reduce a shell command to what is kept of it: its line, its outcome, and a signature of its error.

Output is where outside text could plant instructions, so none of it is kept. The signature is a hash.
"""

import hashlib
import re
from typing import Literal, NamedTuple

from memshare.display import shortened
from memshare.privacy.clean import clean, strip_hidden

# "red" is a test, a linter or a compiler that ran and found fault with the code. "unknown" is a command that exited
# with 0 and printed an error, as one does whose output is piped.
Outcome = Literal["ok", "failed", "red", "unknown"]

CUT = "…"  # A stored line that ends in this is not all of the line that ran.
_LONGEST_COMMAND = 600
_MASKED_CHARACTERS = 20_000
_READ_CHARACTERS = 4000  # A hook and the transcript cut long output in different places, but not this early.
_SHORT_OUTPUT = 300
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_ERROR = re.compile(
    r"error\b|exception\b|\b(?:fatal|panic|denied|refused|unknown|unrecogni[sz]ed|invalid|illegal|unsupported|missing"
    r"|cannot|can't|could ?n[o']t|unable|failed|not found|no such|no matches|no rule|not a|is a directory|not set"
    r"|timed out)\b|错误|失败|找不到|未找到",
    re.IGNORECASE,
)
# A task runner's own lines, which are the same whatever went wrong.
_GENERIC = re.compile(
    r"^(?:\[[\w:-]+\] )?[$>] |^Exit code|^Traceback|task failed|exited with|exit (?:code|status)|^FAILED: "
    r"|^(?:\S+ )?warn|^[\d\s>]*[│|]"  # Nor is a warning the error, or the code that a report quotes.
    r"|^make(?:\[\d+\])?: \*\*\* \[|^npm (?:ERR!|error)(?: code| errno| path|$)|\b0 (?:errors?|failed)",
    re.IGNORECASE,
)
_RED = re.compile(
    r"^\s*(?:--- )?FAIL(?:ED)?(?:\s|$)|^\(fail\)|^=== RUN|^=+ FAILURES|Assertion(?:Failed)?Error|^E +assert|^not ok"
    r"|\b[1-9]\d* (?:tests? )?(?:fail(?:ed|ing|ures?)?|problems?)\b|^Found [1-9]\d* errors?|^test result: FAILED"
    r"|^\s*[\w./-]+\.\w+(?::\d+:\d+|:\d+: error|\(\d+,\d+\))|^error\[E\d+\]|^CONFLICT \(|^\s*[✗✘✕×] ",
    re.MULTILINE,
)
_CHECK = re.compile(r"(?<![\w./-])(?:\w*(?:test|lint)s?|(?:type-?)?check|mypy|tsc|vet|clippy)(?![\w./])")
_VARYING = re.compile(r"(?:/private)?/(?:tmp|var/folders)/\S+|\b[0-9a-f]{7,}\b|0x[0-9a-f]+|(?<![a-z])\d[\d.]*")
_FOLDERS = re.compile(r"(?<![\w.])/(?:[^\s/'\"]+/)+")
_HIDES_FAILURE = re.compile(r"[|;\n]")


class Result(NamedTuple):
    outcome: Outcome
    signature: str = ""  # Empty unless it failed and said something.


def line_of(command: str) -> str:
    """Mask a command, and only then shorten it, since a cut could leave a secret that no rule knows any more."""
    start = command[:_MASKED_CHARACTERS]
    line = shortened(clean(start), _LONGEST_COMMAND)
    return line + CUT * (bool(line) and not line.endswith(CUT) and strip_hidden(start) != command)


def result_of(command: str, output: str, is_error: bool) -> Result:
    """Judge a command by whether it exited with an error, and by what it printed."""
    plain = _COLOUR.sub("", output[: 2 * _READ_CHARACTERS])[:_READ_CHARACTERS]
    is_red = bool(_RED.search(plain) or _RED.search(_COLOUR.sub("", output[-_READ_CHARACTERS:])))
    cause, is_check = _error_line(plain), bool(_CHECK.search(command))
    if not is_error:
        may_have_failed = _HIDES_FAILURE.search(command) and (is_red or cause)
        return Result("ok" if not may_have_failed else "red" if is_red and is_check else "unknown")
    # A check that could not start says why, or says little. One with a long report has run, whatever that looks like.
    is_red = is_red or (is_check and not cause and len(plain) > _SHORT_OUTPUT)
    if not cause and not is_red and len(plain) <= _SHORT_OUTPUT:  # A long one may end in any line at all.
        cause = " ".join(line for line in map(str.strip, plain.splitlines()) if not _GENERIC.search(line)).strip()
    return Result("red" if is_red else "failed", _signature(cause) if cause else "")


def _error_line(output: str) -> str:
    """Return the first line that names an error. The code that a traceback quotes is passed over."""
    is_traceback = "Traceback (most recent" in output
    lines = (line.strip() for line in output.splitlines() if not (is_traceback and line.startswith(" ")))
    return next((line for line in lines if _ERROR.search(line) and not _GENERIC.search(line)), "")


def _signature(line: str) -> str:
    """Hash the line without what differs from run to run: numbers, temporary files and the checkout's place."""
    stable = _FOLDERS.sub("", _VARYING.sub("#", clean(line).lower()))
    return hashlib.sha256(" ".join(stable.split())[:300].encode(errors="replace")).hexdigest()[:12]
