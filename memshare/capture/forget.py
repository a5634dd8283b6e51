"""Work out what each form of `forget` has to erase."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from memshare.capture import ledger, passages, projects, session_files
from memshare.capture.entry import Entry
from memshare.capture.erasure import Erasure, Spans, carry_out
from memshare.capture.ledger import Ledger
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.store import statements, summaries
from memshare.store.catalog import Passage
from memshare.store.index import Index
from memshare.store.memories import BY_USER, Memories, Memory
from memshare.store.sqlite import LIST, as_list

# A passage shorter than this, such as "Yes, do that", is no more the same statement elsewhere than a word is.
_SHORTEST_COPY = 20


def of_items(home: Home, memories: Memories, excerpts: Sequence[Passage], chosen: Sequence[Memory]) -> Erasure:
    erasure = _of_passages(home, memories, excerpts) if excerpts else Erasure()
    for memory in chosen:
        _add_memory(erasure, home, memories, memory)
    return erasure


def _of_passages(home: Home, memories: Memories, chosen: Sequence[Passage]) -> Erasure:
    """Word-for-word copies go too, or recall would offer the next one."""
    pattern = _pattern([passage.text for passage in chosen if len(passage.text.encode()) >= _SHORTEST_COPY])

    def choose(entry: Entry) -> Spans:
        own = {passage.text for passage in chosen if passage.message == entry.id}
        spans = [(span.start, span.end) for span in passages.split(entry.text) if span.text in own] if own else []
        return spans + _matches(pattern, entry)

    erasure = Erasure(patterns=[pattern] if pattern else []).blank(home.session_files(), choose)
    # Even if a crash left the text in the index alone, its session must be indexed again.
    for path in home.session_files():
        if any(path.stem == passage.session for passage in chosen):
            erasure.lines.setdefault(path, {})
    _add_matching_memories(erasure, memories, memories.select())
    return _add_derived_memories(erasure, memories)


def _add_memory(erasure: Erasure, home: Home, memories: Memories, chosen: Memory) -> None:
    """With it go the versions that it superseded, the passages that they came from, and those that repeat them."""
    line = {chosen.id: chosen}
    while older := memories.select(f"superseded_by IN {LIST} AND id NOT IN {LIST}", as_list(line), as_list(line)):
        line.update((memory.id, memory) for memory in older)
    events = memories.events(f"memory IN {LIST}", as_list(line))
    texts = {event.changes["text"] for event in events if "text" in event.changes}
    sources = [event.source for event in events if event.source]
    wordings = [text.rstrip(".。") for text in (*texts, *(source.quote for source in sources))]
    pattern = _pattern([text for text in wordings if len(text.encode()) >= _SHORTEST_COPY])
    source_messages = {source.message for source in sources}
    is_in_source_turn = False

    def choose_in_source_session(entry: Entry) -> Spans:
        nonlocal is_in_source_turn
        is_in_source_turn = entry.id in source_messages or (is_in_source_turn and entry.kind != "user")
        quotes = _pattern([source.quote for source in sources if source.message == entry.id and source.quote])
        repeats = statements.touches if is_in_source_turn and entry.id not in source_messages else statements.echoes
        return _passages_around(_matches(quotes, entry) + _matches(pattern, entry), entry) + [
            (span.start, span.end)
            for span in passages.split(entry.text)
            if any(repeats(statements.subject(span.text), text) for text in texts)
        ]

    sessions = {source.session for source in sources}
    in_view = _files_of(home, projects.named(memories.database, chosen.project).ids) if chosen.project else None
    others = [path for path in (home.session_files() if in_view is None else in_view) if path.stem not in sessions]
    erasure.memories |= line
    erasure.patterns += [pattern] if pattern else []
    erasure.blank([path for path in home.session_files() if path.stem in sessions], choose_in_source_session)
    erasure.blank(others, lambda entry: _matches(pattern, entry))
    erasure.quotes += [e.number for e in memories.events("quote != ''") if e.source and erasure.matches(e.source.quote)]


def of_matches(home: Home, memories: Memories, text: str, projects: Sequence[str]) -> Erasure:
    pattern = _pattern([text] if text.strip() else [])
    if not pattern:
        raise MemshareError("The text to match is empty. To forget a whole project, use --project.")
    erasure = Erasure(patterns=[pattern])
    erasure.blank(_files_of(home, projects), lambda entry: _passages_around(_matches(pattern, entry), entry))
    return _add_matching_memories(erasure, memories, memories.in_view(projects))


def of_session(home: Home, memories: Memories, prefix: str) -> Erasure:
    select = "SELECT DISTINCT session FROM messages WHERE session >= ? AND session < ? LIMIT 2"
    found = memories.database.column(select, prefix, prefix + "~") if prefix else []
    if prefix not in found and len(found) != 1:
        problem = "Several sessions start with" if found else "No session has the id"
        raise MemshareError(f"{problem} {prefix!r}. `memshare show ID` names a passage's session.")
    # A fork shares messages with its parent, and they are stored with whichever was read first.
    messages = set(memories.database.column("SELECT id FROM messages WHERE session = ?", found[0]))
    return replace(of_messages(home, memories, messages), names=found[:1])


def of_messages(home: Home, memories: Memories, messages: Collection[str]) -> Erasure:
    erasure = Erasure().blank(home.session_files(), lambda entry: _whole(entry) * (entry.id in messages))
    return _add_derived_memories(erasure, memories, messages)


def of_project(home: Home, memories: Memories, projects: Sequence[str]) -> Erasure:
    own = {memory.id: memory for memory in memories.in_view(projects) if memory.project}
    erasure = Erasure(names=list(projects), memories=own).blank(_files_of(home, projects), _whole)
    return _add_derived_memories(erasure, memories)


def follow_ledger(home: Home, memories: Memories, index: Index) -> Erasure:
    """Erase what is still here of all that the ledger names, after a sync or the return of a backup."""
    if (erasure := _of_ledger(home, memories)).is_needed:
        carry_out(erasure, home, memories.database, index, is_news=False)
    return erasure


def _of_ledger(home: Home, memories: Memories) -> Erasure:
    record, erasure, database = ledger.read(home.forgotten), Erasure(), memories.database

    @cache
    def ids_of(project: str) -> Sequence[str]:
        return projects.named(database, project).ids

    for session, agent, project in database.run("SELECT id, agent, project FROM sessions"):
        names = [name for name in (session, *ids_of(project)) if record.has_forgotten(name)]
        messages = set(
            filter(record.has_forgotten, database.column("SELECT id FROM messages WHERE session = ?", session))
        )
        if (names or messages) and (path := home.session_file(agent, session)).exists():
            erasure.blank([path], partial(_named_in, record, names, messages))
    for memory in (memory for memory in memories.select() if not memory.is_mirror):
        # What the user wrote is erased only by its id. A wrong clock could make it seem to be from before the forget.
        names = [] if memory.origin == BY_USER else [statements.key(memory.text), *ids_of(memory.project)]
        if record.has_forgotten(memory.id) or any(record.has_forgotten(name, memory.time) for name in names if name):
            erasure.memories[memory.id] = memory
            if not any(record.has_forgotten(id, memory.time) for id in ids_of(memory.project) if id):
                _add_memory(erasure, home, memories, memory)
    quoted = database.run("SELECT number, id FROM memory_events WHERE quote != ''")
    erasure.quotes += [number for number, id in quoted if record.has_forgotten(ledger.quote_name(id))]
    for each in summaries.select(database):
        if record.has_forgotten(ledger.summary_name(each.session), each.time):
            erasure.summaries.append(each.session)
    return erasure


def _named_in(record: Ledger, names: Sequence[str], messages: Collection[str], entry: Entry) -> Spans:
    return _whole(entry) * (entry.id in messages or any(record.has_forgotten(name, entry.time) for name in names))


def _add_matching_memories(erasure: Erasure, memories: Memories, candidates: Sequence[Memory]) -> Erasure:
    by_id = {memory.id: memory for memory in candidates}
    for event in memories.events(f"memory IN {LIST}", as_list(by_id)):
        is_quoted = bool(event.source and erasure.matches(event.source.quote))
        if erasure.matches(event.changes.get("text", "")) or (is_quoted and event.action == "added"):
            erasure.memories[event.memory] = by_id[event.memory]
        elif is_quoted:
            erasure.quotes.append(event.number)
    return erasure


def _add_derived_memories(erasure: Erasure, memories: Memories, whole: Collection[str] = ()) -> Erasure:
    """A memory goes with the words that it was made from. One that they only repeated loses its quote.

    `whole` are messages of which nothing stays, even if no session file has them any more.
    """
    left = dict.fromkeys(whole, "") | {entry.id: " ".join(entry.text.split()) for entry in erasure.entries}
    for event in memories.events(f"message IN {LIST}", as_list(left)):
        assert event.source
        remainder = left[event.source.message]
        if not remainder or event.source.quote not in remainder:
            if "text" in event.changes:
                erasure.memories.update(memories.get([event.memory]))
            else:
                erasure.quotes.append(event.number)
    return erasure


def _pattern(texts: Sequence[str]) -> re.Pattern[str] | None:
    """Match any of the texts, whatever their case and line breaks."""
    choices = [r"\s*".join(map(re.escape, text.split())) for text in sorted(texts, key=len, reverse=True)]
    return re.compile("|".join(choices), re.IGNORECASE) if choices else None


def _matches(pattern: re.Pattern[str] | None, entry: Entry) -> Spans:
    return [match.span() for match in pattern.finditer(entry.text)] if pattern else []


def _passages_around(matches: Spans, entry: Entry) -> Spans:
    spans = [(span.start, span.end) for span in passages.split(entry.text)] if matches else []
    return [span for span in spans if any(span[0] < end and start < span[1] for start, end in matches)] + matches


def _whole(entry: Entry) -> Spans:
    return [(0, len(entry.text))]


def _files_of(home: Home, projects: Sequence[str]) -> list[Path]:
    return [
        path
        for path in home.session_files()
        if (header := session_files.read_header(path)) and header.project in projects
    ]
