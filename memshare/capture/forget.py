"""Take text out of every file that memshare owns, for good."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from memshare.capture import indexing, ledger, passages, session_files
from memshare.capture.entry import Entry
from memshare.capture.session_files import Line
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.store.catalog import Passage
from memshare.store.database import Database
from memshare.store.index import Index
from memshare.store.sqlite import LIST, as_list

Spans = list[tuple[int, int]]

# A passage shorter than this, such as "Yes, do that", is no more the same statement elsewhere than a word is.
_SHORTEST_COPY = 20


@dataclass
class Erasure:
    """What a forget would do. Making one changes nothing."""

    lines: dict[Path, list[Line]] = field(default_factory=dict)  # With the text already blanked.
    texts: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)  # Of sessions and projects that go as a whole.
    pattern: re.Pattern[str] | None = None  # Prompts in the recall log that go too.

    def blank(self, paths: Iterable[Path], choose: Callable[[Entry], Spans]) -> "Erasure":
        for path in paths:
            for line in session_files.read(path):
                text = line.entry.text
                for start, end in choose(line.entry):
                    if text[start:end].strip():
                        self.texts.append(" ".join(text[start:end].split()))
                        text = text[:start] + " " * (end - start) + text[end:]
                if text != line.entry.text:
                    entry = replace(line.entry, text=text, branch=line.entry.branch if text.strip() else "")
                    self.lines.setdefault(path, []).append(line._replace(entry=entry))
        return self


def of_passages(home: Home, chosen: Sequence[Passage]) -> Erasure:
    """Word-for-word copies go too, or recall would offer the next one."""
    pattern = _pattern([passage.text for passage in chosen if len(passage.text) >= _SHORTEST_COPY])

    def choose(entry: Entry) -> Spans:
        own = {passage.text for passage in chosen if passage.message == entry.id}
        spans = [(span.start, span.end) for span in passages.split(entry.text) if span.text in own] if own else []
        return spans + ([match.span() for match in pattern.finditer(entry.text)] if pattern else [])

    erasure = Erasure(pattern=pattern).blank(home.session_files(), choose)
    # Even if a crash left the text in the index alone, its session must be indexed again.
    for path in home.session_files():
        if any(path.stem == passage.session for passage in chosen):
            erasure.lines.setdefault(path, [])
    return erasure


def of_matches(home: Home, text: str, projects: Sequence[str]) -> Erasure:
    pattern = _pattern([text] if text.strip() else [])
    if not pattern:
        raise MemshareError("The text to match is empty. To forget a whole project, use --project.")

    def choose(entry: Entry) -> Spans:
        matches = [match.span() for match in pattern.finditer(entry.text)]
        spans = [(span.start, span.end) for span in passages.split(entry.text)] if matches else []
        return [span for span in spans if any(span[0] < end and start < span[1] for start, end in matches)] + matches

    return Erasure(pattern=pattern).blank(_files_of(home, projects), choose)


def of_session(home: Home, database: Database, prefix: str) -> Erasure:
    select = "SELECT DISTINCT session FROM messages WHERE session >= ? AND session < ? LIMIT 2"
    found = database.column(select, prefix, prefix + "~") if prefix else []
    if prefix not in found and len(found) != 1:
        problem = "Several sessions start with" if found else "No session has the id"
        raise MemshareError(f"{problem} {prefix!r}. `memshare show ID` names a passage's session.")
    # A fork shares messages with its parent, and they are stored with whichever was read first.
    messages = set(database.column("SELECT id FROM messages WHERE session = ?", found[0]))
    return Erasure(names=found[:1]).blank(home.session_files(), lambda entry: _whole(entry) * (entry.id in messages))


def of_project(home: Home, projects: Sequence[str]) -> Erasure:
    return Erasure(names=list(projects)).blank(_files_of(home, projects), _whole)


def carry_out(erasure: Erasure, home: Home, database: Database, index: Index) -> None:
    messages = [line.entry.id for lines in erasure.lines.values() for line in lines]
    ledger.forget(home.forgotten, [*erasure.names, *messages])
    for path, lines in erasure.lines.items():
        session_files.overwrite(path, lines)
    _purge_recall_log(
        erasure, database, index.catalog.column(f"SELECT id FROM passages WHERE message IN {LIST}", as_list(messages))
    )
    database.scrub()
    indexing.index_again(index.catalog, erasure.lines)
    index.catalog.scrub()
    index.publish()


def _purge_recall_log(erasure: Erasure, database: Database, passage_ids: list[str]) -> None:
    """A prompt that was said in the same session, or that recalled the text, is likely to hold a part of it."""
    places = as_list([*erasure.names, *(path.stem for path in erasure.lines)])
    database.run(f"DELETE FROM recalls WHERE session IN {LIST} OR project IN {LIST}", places, places)
    database.run(
        f"DELETE FROM recalls WHERE EXISTS (SELECT 1 FROM json_each(items) WHERE value IN {LIST})", as_list(passage_ids)
    )
    if erasure.pattern:
        rows = [
            row for row, prompt in database.run("SELECT rowid, prompt FROM recalls") if erasure.pattern.search(prompt)
        ]
        database.run(f"DELETE FROM recalls WHERE rowid IN {LIST}", as_list(rows))


def _pattern(texts: Sequence[str]) -> re.Pattern[str] | None:
    """Match any of the texts, whatever their case and line breaks."""
    choices = [r"\s*".join(map(re.escape, text.split())) for text in texts]
    return re.compile("|".join(choices), re.IGNORECASE) if choices else None


def _whole(entry: Entry) -> Spans:
    return [(0, len(entry.text))]


def _files_of(home: Home, projects: Sequence[str]) -> list[Path]:
    return [
        path
        for path in home.session_files()
        if (header := session_files.read_header(path)) and header.project in projects
    ]
