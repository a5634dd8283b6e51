"""One sync: read what is new in each machine's table, then add what the hub lacks to our own.

`hub_items` lists the records that the hub is known to hold. A record that is sent or read twice does no harm, so
progress is saved only after the step that made it.

A data folder that is copied may go on beside its original, so each place of a folder has a table of its own. One that
was moved or restored leaves a table behind. After a forget, all of a machine's tables are therefore replaced with one.
If the original is still in use, it sees that its table is gone, and writes another.
"""

import hashlib
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from memshare.errors import Cancelled, MemshareError
from memshare.lenient_json import object_in
from memshare.privacy import ledger
from memshare.projects import projects
from memshare.store import hub_items
from memshare.store.database import SYNC_PROGRESS
from memshare.sync import old_formats, records
from memshare.sync.address import Address
from memshare.sync.hub import Hub, Row, Unreadable, name_of, writer_name
from memshare.sync.incoming import Incoming
from memshare.sync.outgoing import Cursors, Outgoing


@dataclass
class _Progress:
    terms: str  # A digest of what decides which records go where. If it changes, the sync starts over.
    forgets: str = ""  # The hub and the ledger's mark when our table was last rewritten.
    outdated: list[str] = field(default_factory=list)  # This machine's other writers, whose tables are to be replaced.
    is_whole: bool = False  # Our table has all that was sent.
    read: dict[str, int] = field(default_factory=dict)  # By writer, the last row's number.
    cursors: Cursors = field(default_factory=Cursors)


@dataclass
class Report:
    machines: int = 1
    sent: int = 0
    waiting: list[str] = field(default_factory=list)  # Tables that are not whole yet.


class Sync:
    def __init__(self, address: Address, incoming: Incoming, write: Callable[[Callable[[], Any]], Any]) -> None:
        """Connect to the hub, which is used on this thread. Our own files are changed only through `write`."""
        self._hub, self._incoming, self._write = Hub(address, incoming.policy.home.hub_drafts), incoming, write
        self._policy, self._memories = incoming.policy, incoming.storage.memories
        self._home, self._database, settings = self._policy.home, self._policy.database, self._policy.settings
        self._has_policy_changed = self._policy.watch()
        self._with_conversations = self._policy.may_receive_conversations()
        self._uri, self._machine, self._inode = address.uri, self._memories.machine(), self._home.root.stat().st_ino
        self._writer = writer_name(self._machine, _digest(self._inode))
        self._own_prefixes = tuple(map(writer_name, {self._machine, *address.machines}))
        conversations = settings.sync_conversations, self._with_conversations
        self._terms = _digest(address.uri, self._writer, settings.exclude, conversations)
        self._report = Report()

    def run(self) -> Report:
        self._generations = generations = self._hub.generations()
        self._progress = self._write(lambda: self._resume(generations.keys()))
        # Our own is read too, since memory.db may have been put back from a backup.
        by_writer = {self._writer: self._read_own(generations.get(self._writer, []))}
        for writer in sorted(generations.keys() - {self._writer}):
            if (rows := self._read(writer, generations[writer])) is not None:
                by_writer[writer] = rows
        self._require_consent()
        self._write(lambda: self._take(by_writer))
        replaced = self._send(readable=by_writer.keys())
        self._report.machines = len({*generations, self._writer}.difference(replaced))
        return self._report

    def _require_consent(self) -> None:
        if self._has_policy_changed() or not self._policy.may_send():
            raise Cancelled("The sync stopped, because of a pause, a forget or a change of settings. Run it again.")

    def _resume(self, writers: Iterable[str]) -> _Progress:
        stored = self._database.get_json(SYNC_PROGRESS, {})
        progress = _Progress(self._terms, stored.get("forgets") or "", stored.get("outdated", []))
        if stored.get("terms") == self._terms:
            progress = _Progress(**{**stored, "cursors": Cursors(**stored["cursors"])})
        # If a table is gone, such as a retired machine's, we must send the records that it held.
        present = [writer for writer in writers if writer in progress.read]
        if len(present) < len(progress.read) or stored.get("terms") != self._terms:
            progress.read, progress.cursors = {writer: progress.read[writer] for writer in present}, Cursors()
            with self._database.transaction():
                hub_items.keep_writers(self._database, present)
                self._database.put_json(SYNC_PROGRESS, progress)
        return progress

    def _read_own(self, generations: Sequence[int]) -> list[Row]:
        last, rows = self._progress.read.get(self._writer), None
        with suppress(Unreadable):
            rows = self._hub.read(self._writer, generations[0], last or 0) if generations else None
        # A kill may have cut its writing short, or a sync drive may have put an older copy back.
        if rows is None or (last and last not in (row.seq for row in rows)):
            self._progress.is_whole = False
        if rows is None and generations[1:]:
            return self._read(self._writer, generations[1:]) or []
        return [row for row in rows or () if row.seq != last]

    def _read(self, writer: str, generations: Sequence[int]) -> list[Row] | None:
        for generation in generations:
            try:
                return self._hub.read(writer, generation, self._progress.read.get(writer, 0) + 1)
            except Unreadable:
                self._report.waiting.append(name_of(writer, generation))
        return None

    def _take(self, by_writer: dict[str, list[Row]]) -> None:
        """Store what is new. A writer whose rows are not valid is taken out of `by_writer`."""
        arrived = []
        for writer, rows in list(by_writer.items()):
            try:
                arrived += self._parse_new(writer, rows)
            except MemshareError:
                self._report.waiting.append(f"{writer}-*")
                del by_writer[writer]
        self._incoming.take(arrived, with_messages=self._with_conversations)
        with self._database.transaction():
            for writer, rows in by_writer.items():
                self._save_progress(writer, rows)

    def _parse_new(self, writer: str, rows: Sequence[Row]) -> list[records.Record]:
        batch: Iterable[dict[str, Any] | None]
        if writer.startswith("memshare1-"):
            old = [object_in(row.body) for row in rows]
            if old_formats.is_own_table_1(writer, old, self._machine, self._inode):
                self._progress.outdated.append(writer)
            batch = old_formats.from_1(old, ledger.read(self._home.forgotten).forgotten)
        else:
            known = hub_items.among(self._database, (row.key for row in rows))
            batch = (object_in(row.body) for row in rows if row.key not in known)
        new = [records.parse(fields) for fields in batch if fields is not None]
        for record in new:
            records.rename_projects(record, lambda project: project.removeprefix(f"{self._machine}:"))
        return new

    def _send(self, readable: Collection[str]) -> list[str]:
        """Append to our table or write it anew. Return the other writers whose tables that has replaced."""
        replaced, is_anew, rows = self._write(lambda: self._gather(readable))
        self._require_consent()
        own = self._generations.get(self._writer, [])
        if is_anew:
            self._hub.create(self._writer, max(own, default=0) + 1, rows)
        elif rows:
            self._hub.append(self._writer, own[0], rows)
        # A sync drive may put a dropped table back, and some servers go on listing its empty folder.
        for writer in (self._writer, *replaced):
            for generation in self._generations.get(writer, [])[0 if is_anew else 1 :]:
                self._hub.drop(writer, generation)
        self._report.sent = len(rows)
        self._write(lambda: self._save_sent(rows, replaced, is_anew))
        return list(replaced)

    def _gather(self, readable: Collection[str]) -> tuple[list[str], bool, list[Row]]:
        self._has_policy_changed = self._policy.watch()  # The forgets that were just taken in are no reason to stop.
        progress, forgets = self._progress, f"{_digest(self._uri)} {ledger.read(self._home.forgotten).shared_mark}"
        if progress.forgets != forgets:
            progress.forgets, progress.is_whole = forgets, False
            progress.outdated += [writer for writer in self._generations if writer.startswith(self._own_prefixes)]
        progress.outdated = sorted(self._generations.keys() & set(progress.outdated) - {self._writer})
        replaced = [writer for writer in progress.outdated if writer in readable]
        if is_anew := bool(replaced) or not progress.is_whole:
            progress.cursors = Cursors()
        by_key = {}
        for record in Outgoing(self._policy, self._memories, progress.cursors).for_hub():
            records.rename_projects(record, partial(projects.shared_id, self._database))
            by_key[records.key_of(record)] = record
        known = hub_items.among(self._database, by_key, but_for=[self._writer, *replaced] if is_anew else ())
        # Readers keep their cursors from one generation to the next, so the numbers never start again.
        first = max(progress.read.get(self._writer, 0) + 1, int(time.time() * 1e6))
        unsent = [key for key in by_key if key not in known]
        return replaced, is_anew, [Row(seq, key, records.encode(by_key[key])) for seq, key in enumerate(unsent, first)]

    def _save_sent(self, rows: Sequence[Row], replaced: Sequence[str], is_anew: bool) -> None:
        progress = self._progress
        progress.is_whole, progress.outdated = True, [each for each in progress.outdated if each not in replaced]
        with self._database.transaction():
            if is_anew:
                hub_items.drop_writers(self._database, [self._writer, *replaced])
                progress.read[self._writer] = 0
            self._save_progress(self._writer, rows)

    def _save_progress(self, writer: str, rows: Sequence[Row]) -> None:
        hub_items.add(self._database, writer, (row.key for row in rows))
        if rows:
            self._progress.read[writer] = rows[-1].seq
        self._database.put_json(SYNC_PROGRESS, self._progress)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]
