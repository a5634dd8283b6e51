"""Take what was forgotten out of an entry, whether it is arriving or stored."""

from collections.abc import Collection
from dataclasses import replace

from memshare.capture.entry import Entry
from memshare.privacy.forgotten import Forgotten, Spans, blank


def cut(entry: Entry, forgotten: Forgotten, places: Collection[str], also: Spans | None = None) -> tuple[Entry, Spans]:
    """Return what stays of the entry, and the spans of its text that go. `also` has further spans to erase."""
    if entry.kind == "rewind":  # It has only ids. Without them, the turns that it took back would return.
        return entry, []
    spans = _merged([*forgotten.spans(entry.id, entry.text, places, entry.time), *(also or ())], entry.text)
    if spans and entry.kind in ("command", "edit", "pr"):  # What is left would be another command, file or number.
        spans = [(0, len(entry.text))]
    text = blank(entry.text, spans)
    if entry.branch and (not text.strip() or forgotten.is_in(entry.branch, places, entry.time)):
        return replace(entry, text=text, branch=""), spans
    return replace(entry, text=text) if spans else entry, spans


def _merged(spans: Spans, text: str) -> Spans:
    """Join the spans that overlap, and leave out those that are blank already."""
    merged: Spans = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return [(start, end) for start, end in merged if text[start:end].strip()]
