"""Reduce a message to what may be kept: no private part, no injected block, no secret."""

import re

from memshare.privacy.redact import redact

# Text that a client or a memory product put into a message. Ours matters most: if stored, it would be recalled,
# stored again and so on for ever.
_INJECTED_TAGS = """memory_recall memory_briefing system-reminder ide_opened_file ide_selection task-notification
    relevant-memories inherited-rules derived-focus error-detected active_memory_plugin""".split()
_TAG = re.compile(rf"<(/?)(private|{'|'.join(_INJECTED_TAGS)})\s*>", re.IGNORECASE)
_QUOTED_RECALL = re.compile(r"^[ \t>*-]*\[\w{6,32} · \d{4}-\d\d-\d\d · [^\]\n]{1,80}\].*\n?", re.MULTILINE)


def clean(text: str) -> str:
    return redact(strip_hidden(text)).strip()


def one_line(text: str) -> str:
    """Clean a memory or a summary, and put it on one line."""
    return " ".join(with_lines(text).split())


def with_lines(text: str) -> str:
    """Clean a memory and keep its lines, as code and lists need. A NUL would make its Markdown file look binary."""
    lines = re.split(r"\r\n?|\n", clean(text.replace("\0", " ")))
    return "\n".join(map(str.rstrip, lines)) if len(lines) > 1 else " ".join(lines[0].split())


def strip_hidden(text: str) -> str:
    return _QUOTED_RECALL.sub("", _strip_injected(without_private(text)))


def without_private(text: str) -> str:
    return "".join(_split_private(text)[::2])


def private_blocks(text: str) -> list[str]:
    return _split_private(text)[1::2]


def _split_private(text: str) -> list[str]:
    """Split a text into what is open and what is <private>, in turns.

    An unclosed tag hides the rest of the message, which is the safe reading of a typo.
    """
    pieces, position, depth = [""], 0, 0
    for tag in (tag for tag in _TAG.finditer(text) if tag[2].lower() == "private"):
        pieces[-1] += text[position : tag.start()]
        was_open, depth, position = not depth, max(0, depth + (-1 if tag[1] else 1)), tag.end()
        if was_open != (not depth):
            pieces.append("")
    pieces[-1] += text[position:]
    return pieces


def _strip_injected(text: str) -> str:
    """Remove injected blocks. An unclosed tag is someone talking about the tag, and stays."""
    spans = []
    opened: dict[str, int] = {}
    for tag in _TAG.finditer(text):
        if not tag[1]:
            opened[tag[2]] = tag.start()
        elif tag[2] in opened:
            spans.append((opened.pop(tag[2]), tag.end()))
    kept, position = [], 0
    for start, end in sorted(spans):
        kept.append(text[position:start])
        position = max(position, end)
    return "".join(kept) + text[position:]
