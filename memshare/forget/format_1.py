"""Read the forgets of format 1, which names a message alike whether all of it went or only a part.

Where the rest of such a message can be seen, the spaces that were left in it show which part that was.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from memshare.capture import session_files
from memshare.capture.entry import Entry
from memshare.home import Home
from memshare.privacy import fingerprints, ledger
from memshare.privacy.forgotten import Forgotten, Item, Part, Span, hash_of
from memshare.projects import projects
from memshare.storage import Storage
from memshare.store import sessions
from memshare.store.memories import by_memory

_BLANKS = re.compile(r" {2,}")


def own_parts(home: Home) -> list[Item]:
    """Return exact items for the messages of which format 1 erased a part on this machine."""
    old = ledger.read(home.forgotten).old_items
    stored = (line.entry for path in home.session_files() for line in session_files.read(path)) if old else ()
    return [item for item in with_parts(old, stored) if item.part]


def closed_until(home: Home) -> dict[str, float]:
    """Return, for each stored session, when format 1 last erased a message in its project.

    That may have been a `forget --matching`, whose words were not recorded. This release reads the transcripts again
    and keeps more of them, such as commands, so whatever it added from before then could bring those words back.
    """
    old = Forgotten(ledger.read(home.forgotten).old_items)
    project_of, last_forget = {}, dict[str, float]()
    for path in home.session_files() if old.items else ():
        header, ids = session_files.read_ids(path)
        project = project_of[path.stem] = header.project if header else ""
        for item in (item for id in ids for item in old.named(id)):
            last_forget[project] = max(item.time, last_forget.get(project, 0))
    return {session: last_forget[project] for session, project in project_of.items() if project in last_forget}


def with_parts(items: Sequence[Item], remainders: Iterable[Entry]) -> list[Item]:
    """Give the items their parts. The remainders must come from the machine that the items come from."""
    without_part = {item.hash for item in items if item.format == 1 and not item.part}
    parts = {}
    for entry in remainders if without_part else ():
        if hash_of(entry.id) in without_part and entry.text.strip():
            spans = tuple(Span(*run.span()) for run in _BLANKS.finditer(entry.text))
            parts[hash_of(entry.id)] = Part(len(entry.text), spans) if spans else None
    return [replace(item, part=parts.get(item.hash)) if item.format == 1 and not item.part else item for item in items]


def quoted_words(storage: Storage, arrived: Sequence[Item]) -> Iterator[Item]:
    """Name the sentence behind each memory that was forgotten on a machine which never had its conversation."""
    old = Forgotten(item for item in arrived if item.format == 1)
    database = storage.database
    named = [memory.id for memory in storage.memories.select() if old.has(memory.id)] if old.items else []
    for id, history in by_memory(storage.memories.history(named)).items():
        sources = [event.source for event in history if event.source]
        places = {
            source: projects.names(database, sessions.project_of(database, source.session, source.message))
            for source in sources
        }
        if not any(old.has(name) for source in sources for name in (source.message, source.session, *places[source])):
            moment = max(item.time for item in old.named(id))
            for source in (source for source in sources if source.quote):
                part = Part(0, (Span(0, 0, fingerprints.of(source.quote)),))  # It is found by its fingerprint.
                yield Item(hash_of(source.message), moment, format=1, part=part)
