"""Take text out of every file that memshare owns, for good."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import orjson

from memshare import files
from memshare.capture import indexing, ledger, session_files
from memshare.capture.entry import Entry
from memshare.capture.session_files import Line
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.store import backups, dreams, shelves, statements, summaries
from memshare.store.database import UNFINISHED_FORGET, Database
from memshare.store.index import Index
from memshare.store.memories import Memories, Memory
from memshare.store.sqlite import LIST, as_list

Spans = list[tuple[int, int]]


@dataclass
class Erasure:
    """What a forget would do. Making one changes nothing."""

    lines: dict[Path, dict[int, Line]] = field(default_factory=dict)  # By offset, with the text already blanked.
    texts: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)  # Of sessions and projects that go as a whole.
    patterns: list[re.Pattern[str]] = field(default_factory=list)  # Logged prompts, summaries and quotes that go too.
    memories: dict[str, Memory] = field(default_factory=dict)
    quotes: list[int] = field(default_factory=list)  # Events of memories that stay, whose quotes go.
    summaries: list[str] = field(default_factory=list)  # Sessions whose summaries go, besides those that lose a line.

    def blank(self, paths: Iterable[Path], choose: Callable[[Entry], Spans]) -> "Erasure":
        """`choose` sees each line as it is stored. What it picks is blanked on top of what was picked before."""
        for path in paths:
            for line in session_files.read(path):
                text = self.lines.get(path, {}).get(line.start, line).entry.text
                for start, end in choose(line.entry):
                    if text[start:end].strip():
                        self.texts.append(" ".join(text[start:end].split()))
                        text = text[:start] + " " * (end - start) + text[end:]
                if text != line.entry.text:
                    entry = replace(line.entry, text=text, branch=line.entry.branch if text.strip() else "")
                    self.lines.setdefault(path, {})[line.start] = line._replace(entry=entry)
        return self

    @property
    def entries(self) -> list[Entry]:
        return [line.entry for lines in self.lines.values() for line in lines.values()]

    @property
    def is_needed(self) -> bool:
        return bool(self.lines or self.memories or self.quotes or self.summaries)

    def matches(self, text: str) -> bool:
        return any(pattern.search(text) for pattern in self.patterns)


def carry_out(erasure: Erasure, home: Home, database: Database, index: Index, is_news: bool = True) -> None:
    """The Markdown files, the dreams' pages too, are the caller's to write again.

    What another machine forgot is no news, and keeps the time at which it did.
    """
    memories = Memories(database)
    messages = [entry.id for entry in erasure.entries]
    wordings = [statements.key(memory.text) for memory in erasure.memories.values()]
    summarised = _doomed_summaries(erasure, database)
    quoted = database.column(f"SELECT id FROM memory_events WHERE number IN {LIST}", as_list(erasure.quotes))
    names = [*erasure.names, *messages, *erasure.memories, *wordings]
    names += [*map(ledger.summary_name, summarised), *map(ledger.quote_name, quoted)]
    record = ledger.read(home.forgotten)
    ledger.forget(home.forgotten, [name for name in names if is_news or not record.has_forgotten(name)])
    touched = {*_unfinished(database), *(str(path.relative_to(home.root)) for path in erasure.lines)}
    database.put(UNFINISHED_FORGET, as_list(touched))
    had_backups = backups.drop_all(home)
    for page in (home.promoted, *home.dream_pages()):
        page.unlink(missing_ok=True)
    for path, lines in erasure.lines.items():
        session_files.overwrite(path, list(lines.values()))
    passages = index.catalog.column(f"SELECT id FROM passages WHERE message IN {LIST}", as_list(messages))
    with database.transaction():
        _purge_by_products(erasure, database, [*passages, *erasure.memories], summarised)
        memories.erase_quotes(erasure.quotes)
        memories.erase(list(erasure.memories))
    if had_backups:
        backups.take(home, database)
    finish(home, database, index)


def finish(home: Home, database: Database, index: Index) -> None:
    """Remove the traces of what was erased. If that was interrupted, no second `forget` could find them."""
    if database.get(UNFINISHED_FORGET) is None:
        return
    for draft in [*files.drafts_in(home.memories), *files.drafts_in(home.dreams)]:
        files.remove(draft)
    shelves.update(index.catalog, Memories(database))
    indexing.index_again(index.catalog, [home.root / name for name in _unfinished(database)])
    index.publish()
    if busy := [file.path for file in (index.catalog, database) if not file.scrub()]:
        raise MemshareError(
            f"It is forgotten, but traces remain while another program reads {busy[0]}. "
            "Close that, then run `memshare server stop`: the next start removes them."
        )
    database.put(UNFINISHED_FORGET, None)


def _unfinished(database: Database) -> list[str]:
    return list(orjson.loads(str(database.get(UNFINISHED_FORGET) or "[]")))


def _places(erasure: Erasure) -> list[str]:
    return [*erasure.names, *(path.stem for path in erasure.lines)]


def _doomed_summaries(erasure: Erasure, database: Database) -> list[str]:
    places = {*_places(erasure), *erasure.summaries}
    return [
        each.session
        for each in summaries.select(database)
        if places & {each.session, each.project} or any(map(erasure.matches, each.parts.values()))
    ]


def _purge_by_products(erasure: Erasure, database: Database, ids: list[str], summarised: list[str]) -> None:
    """The same session's summary and prompts, and a prompt that recalled the text, are likely to hold a part of it."""
    places = as_list(_places(erasure))
    database.run(f"DELETE FROM summaries WHERE session IN {LIST}", as_list(summarised))
    database.run(f"DELETE FROM matches WHERE session IN {LIST}", places)
    database.run(f"DELETE FROM recalls WHERE session IN {LIST} OR project IN {LIST}", places, places)
    database.run(
        f"DELETE FROM recalls WHERE EXISTS (SELECT 1 FROM json_each(items) WHERE value IN {LIST})", as_list(ids)
    )
    rows = [row for row, prompt in database.run("SELECT rowid, prompt FROM recalls") if erasure.matches(prompt)]
    database.run(f"DELETE FROM recalls WHERE rowid IN {LIST}", as_list(rows))
    rows = [row for row, text in database.run("SELECT rowid, text FROM dream_notes") if erasure.matches(text)]
    dreams.erase(database, [*ids, *_places(erasure), *summarised], rows)
