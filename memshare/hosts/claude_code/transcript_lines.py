"""The parts of a line of a Claude Code transcript. The format is internal, so only known shapes are kept."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from memshare.capture.entry import Kind

AGENT = "claude-code"


class Part(NamedTuple):
    """Something that was said or done in a line."""

    kind: Kind
    text: str
    via: str = ""
    outcome: str = ""
    signature: str = ""
    senders: tuple[str, ...] = ()
    folder: str = ""  # Where a command started. The line of its result has the folder after any `cd`.


def config_folder_of(transcript: Path | str) -> Path:
    return Path(transcript).parent.parent.parent


def folder_pattern(path: str) -> str:
    """Return a glob for the client's folder for a directory. The client cuts a long name and adds a hash."""
    name = re.sub(r"[^A-Za-z0-9]", lambda match: "--" if match[0] > "\uffff" else "-", path)
    return name if len(name) <= 200 else f"{name[:200]}*"


def blocks_of(content: Any) -> Any:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def texts_of(content: Any) -> list[str]:
    return [block["text"] for block in blocks_of(content) if block["type"] == "text"]
