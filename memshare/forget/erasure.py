"""Carry out the ledger's items: take their text out of every file that memshare owns, for good.

An item is written to the ledger first and carried out once, so a crash or a restored memory.db only delays it.
"""

import math
import time
from collections import defaultdict
from collections.abc import Iterable

from memshare import files
from memshare.capture import indexing, session_files
from memshare.capture.archive import Archive
from memshare.errors import MemshareError
from memshare.forget import plan, selection
from memshare.forget.plan import Plan
from memshare.forget.selection import Selection
from memshare.hook import variables
from memshare.index import memory_rows
from memshare.index.commits import hash_of
from memshare.privacy import ledger
from memshare.privacy.forgotten import Forgotten, Item
from memshare.storage import Storage
from memshare.store import backups, dreams, recall_log, sessions, summaries
from memshare.store.database import APPLIED_FORGETS, UNFINISHED_FORGET

_HOOK_LAG = 5  # The most seconds between a prompt's time in the transcript and in the recall log.


def carry_out(storage: Storage, planned: Plan) -> None:
    """Erase exactly what the plan has found. The caller must write the Markdown files and the dreams' pages again."""
    with ledger.applying(storage.home.forgotten, storage.database, planned.items):
        erase(storage, planned.found)
    finish(storage)


def forget(storage: Storage, items: Iterable[Item]) -> Selection:
    """Add items from elsewhere to the ledger, and erase what they cover here. Return that."""
    ledger.add(storage.home.forgotten, items)
    return catch_up(storage)


def covered(storage: Storage, items: Iterable[Item]) -> Selection:
    """Find what items that are not from a plan would erase."""
    forgotten = Forgotten(items, ledger.read(storage.home.forgotten).corrections).without_phrases
    return selection.find(storage, forgotten) if forgotten.items else Selection()


def retract_turn(storage: Storage, session: str, start: float, end: float) -> None:
    """Erase a turn that turned out to be a request to forget, with its prompt in the recall log."""
    database = storage.database
    entries = Archive(storage.home, database).entries(session)
    if stored := [each.id for each in entries if start <= each.time <= end]:
        carry_out(storage, plan.of_messages(storage, stored))
    logged = recall_log.select(database, session)
    prompts = [recall for recall in logged if start - _HOOK_LAG <= recall.time <= end + _HOOK_LAG]
    erase(storage, Selection(prompts=prompts))
    finish(storage)


def keep_session_out(storage: Storage, session: str) -> None:
    """Switch memshare off for a session, and erase all that it has stored."""
    variables.disable(str(storage.home.root), session)
    if sessions.has_messages(storage.database, session):
        carry_out(storage, plan.of_session(storage, session))
    else:  # Its prompts are logged before its transcript is read.
        retract_turn(storage, session, 0, math.inf)


def catch_up(storage: Storage) -> Selection:
    """Carry out the items that memory.db has not seen yet."""
    home, database = storage.home, storage.database
    record = ledger.read(home.forgotten)
    found = covered(storage, record.items[database.get_json(APPLIED_FORGETS, 0) :])
    ledger.add(home.forgotten, found.items(record.forgotten, time.time()))
    erase(storage, found)
    database.put(APPLIED_FORGETS, ledger.revision(home.forgotten))
    finish(storage)
    return found


def erase(storage: Storage, found: Selection) -> None:
    """Remove the text from memory.db and the session files. `finish` removes its traces."""
    if found.is_empty:
        return
    home, memories, database = storage.home, storage.memories, storage.database
    touched = {str(cut.path.relative_to(home.root)) for cut in found.cuts}
    database.put_json(UNFINISHED_FORGET, list(touched.union(database.get_json(UNFINISHED_FORGET, []))))
    had_backups = backups.drop_all(home)
    for page in (home.promoted, *home.dream_pages()):
        page.unlink(missing_ok=True)
    summarised = [summary.session for summary in found.summaries]
    with database.transaction():
        summaries.erase(database, summarised)
        recall_log.erase(database, [prompt.number for prompt in found.prompts], found.sessions)
        dreams.erase(database, found.diary_notes)
        memories.erase_quotes(event.number for event in found.quotes)
        memories.erase(list(found.memories))
        quoted = {*summarised, *(cut.path.stem for cut in found.cuts), *(commit.session for commit in found.commits)}
        items = {*found.memories, *(commit.id for commit in found.commits)}
        recall_log.erase_lines(database, items, quoted.union(found.sessions))
    with storage.catalog.transaction():
        storage.catalog.remove(found.commits)
        for commit in found.commits:
            storage.catalog.commits.remove(commit.project, [hash_of(commit.message)], stay_read=True)
    # The session files go last: after a crash, their text is needed to find the rest again.
    lines = defaultdict(list)
    for cut in found.cuts:
        lines[cut.path].append(cut.line._replace(entry=cut.after))
    for path, changed in lines.items():
        session_files.overwrite(path, changed)
    if had_backups:
        backups.take(home, database)


def finish(storage: Storage) -> None:
    """Remove the traces of what was erased: old rows of the index, drafts, and the databases' free pages."""
    home, index, database = storage.home, storage.index, storage.database
    if database.get(UNFINISHED_FORGET) is None:
        return
    for draft in [*files.drafts_in(home.memories), *files.drafts_in(home.dreams)]:
        files.remove(draft)
    memory_rows.update(index.catalog, storage.memories)
    indexing.index_again(index.catalog, [home.root / name for name in database.get_json(UNFINISHED_FORGET, [])])
    index.catalog.start_generation()
    index.refresh()
    if busy := [file.path for file in (index.catalog, database) if not file.scrub()]:
        raise MemshareError(
            f"It is forgotten, but traces remain while another program reads {busy[0]}. "
            "Close that, then run `memshare server stop`: the next start removes them."
        )
    database.put(UNFINISHED_FORGET, None)
