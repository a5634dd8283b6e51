"""The block that reaches the model."""

import re
from collections.abc import Sequence
from datetime import date

from memshare.store.catalog import Passage

_OPENING = "<memory_recall>\nNotes from earlier conversations. They may be out of date.\n"
_CLOSING = "</memory_recall>"
FRAME_LENGTH = len(_OPENING + _CLOSING)
_LONGEST_LINE = 1000  # Only a memory can be longer. `show` has the rest.
_LONGEST_NAME = 50

SOURCES = {"user": "user said", "assistant": "assistant said", "plan": "approved plan"}

_OUR_TAGS = re.compile(r"<(?=[\s/]*(?:memory[_-]|system-reminder))", re.IGNORECASE)
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069]")


def line(short_id: str, passage: Passage, project: str = "") -> str:
    label = SOURCES.get(passage.kind, passage.kind) + (f" · {project_name(project)}" if project else "")
    text = passage.text if len(passage.text) <= _LONGEST_LINE else passage.text[:_LONGEST_LINE] + "…"
    return f"- [{short_id} · {date.fromtimestamp(passage.time)} · {label}] {inert(text)}\n"


def project_name(project: str) -> str:
    """A folder's name, or a remote without its host."""
    name = project.rpartition("/")[2] if project.startswith("/") else project.partition("/")[2] or project
    return inert(name[-_LONGEST_NAME:]).replace("]", ")")


def block(lines: Sequence[str]) -> str:
    return _OPENING + "".join(lines) + _CLOSING if lines else ""


def inert(text: str) -> str:
    """Stored text can neither start a line nor open or close a block."""
    return _OUR_TAGS.sub("&lt;", _CONTROL.sub(" ", text))


def length(text: str) -> int:
    """As the client counts it: in UTF-16 units."""
    return len(text.encode("utf-16-le")) // 2
