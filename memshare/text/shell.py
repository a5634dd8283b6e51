"""Read a command line well enough to compare it with another. What this makes of a line must never be shown."""

import re
from functools import lru_cache

# Quoted text is matched first, so that an operator inside it splits nothing.
_QUOTED_OR_OPERATOR = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.|(&&|\|\||[;\n|])""", re.DOTALL)
_REDIRECTION = re.compile(r"\s+(?:2>&1|[12&]?>\s*/dev/null)")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_PAGERS = ("tail", "head", "grep", "rg", "cat", "less", "wc", "sort", "uniq")
_LOOKS = re.compile(
    r"(?:ls|cat|head|tail|grep|rg|find|fd|pwd|echo|printf|which|type|wc|tree|stat|file|sleep|cd|env$|true|test|diff|jq"
    r"|awk|sed|ps|lsof|date|man|git (?:status|diff|log|show|branch|blame|grep|rev-parse|ls-files|remote -v)"
    r"|\S+ (?:\S+ )?(?:--help|-h|--version))(?: |$)"
)
_CHANGES_FILES = re.compile(
    r"\b(?:sed|perl) (?:-\w+ )*-\w*i|\b(?:cat|echo|printf|tee)\b[^|;&]*>\s*[^\s&]|\bpatch\b|<<"
    r"|\bgit (?:stash|checkout|restore|reset|revert|apply|switch)\b"
)


@lru_cache(maxsize=8192)
def parts(command: str) -> tuple[str, ...]:
    """Split a line into its simple commands, without the redirections and pipes that only trim output."""
    found: list[str] = []
    start, is_piped = 0, False
    command = command.replace("\\\n", " ")
    for match in [*(each for each in _QUOTED_OR_OPERATOR.finditer(command) if each[1]), None]:
        text = " ".join(_REDIRECTION.sub("", command[start : match.start() if match else None]).split())
        if text and not (is_piped and program(text) in _PAGERS):
            found.append(text)
        if match:
            start, is_piped = match.end(), match[1] == "|"
    return tuple(found)


def key(command: str) -> str:
    """Return a key that is equal for two spellings of one command."""
    return " ; ".join(parts(command))


def program(command: str) -> str:
    """Return the name of the program that a simple command runs."""
    return next((word.rpartition("/")[2] for word in command.split() if not _ASSIGNMENT.match(word)), "")


def only_looks(command: str) -> bool:
    return all(map(_LOOKS.match, parts(command))) and not changes_files(command)


def changes_files(command: str) -> bool:
    """Return whether it does what an edit would."""
    return bool(_CHANGES_FILES.search(_REDIRECTION.sub("", command)))
