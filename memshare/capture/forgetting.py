"""Take what was forgotten out of an entry, whether it is arriving or stored."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from memshare.capture.entry import Entry
from memshare.privacy.forgotten import Forgotten, Spans, blank


def cut(entry: Entry, forgotten: Forgotten, places: Collection[str], also: Spans | None = None) -> tuple[Entry, Spans]:
    """Return what stays of the entry, and the spans of its text that go. `also` has further spans to erase."""
    if entry.kind == "rewind":  # It has only ids. Without them, the turns that it took back would return.
        return entry, []
    spans = _merged([*forgotten.spans(entry.id, entry.text, places, entry.time), *(also or ())], entry.text)
    # What is left would be another command, file or number. So would a command without its folder.
    is_in_folder = entry.kind == "command" and entry.text.strip() and forgotten.is_in(entry.folder, places, entry.time)
    if is_in_folder or (spans and entry.kind in ("command", "edit", "pr")):
        spans = [(0, len(entry.text))]
    text = blank(entry.text, spans)
    names = {name: getattr(entry, name) for name in ("branch", "folder") if getattr(entry, name)}
    lost: dict[str, Any] = {
        name: "" for name, value in names.items() if not text.strip() or forgotten.is_in(value, places, entry.time)
    }
    return replace(entry, text=text, **lost) if spans or lost else entry, spans


def _merged(spans: Spans, text: str) -> Spans:
    """Join the spans that overlap, and leave out those that are blank already."""
    merged: Spans = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return [(start, end) for start, end in merged if text[start:end].strip()]
