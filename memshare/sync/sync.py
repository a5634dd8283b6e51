"""One sync: read what is new in each machine's table, then add what the hub lacks to our own.

`hub_items` lists the records that the hub is known to hold. A record that is sent or read twice does no harm, so
progress is saved only after the step that made it.
"""

import hashlib
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from memshare.errors import Cancelled, MemshareError
from memshare.privacy import ledger
from memshare.privacy.forgotten import hash_of
from memshare.projects import projects
from memshare.store import hub_items
from memshare.store.database import SYNC_PROGRESS
from memshare.sync import records
from memshare.sync.address import Address
from memshare.sync.hub import Hub, Row, Unreadable, name_of
from memshare.sync.incoming import Incoming
from memshare.sync.outgoing import Cursors, Outgoing


@dataclass
class _Progress:
    terms: str  # A digest of what decides which records go where. If it changes, the sync starts over.
    forgets: str | None = None  # The ledger's mark when our table was last rewritten.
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
        self._machine = self._memories.machine()
        # A data folder that was copied to another computer has the same name in it, and must not share a table.
        self._writer = _digest(self._machine, self._home.root.stat().st_ino)
        conversations = settings.sync_conversations, self._with_conversations
        self._terms = _digest(address.uri, self._writer, settings.exclude, conversations)
        self._report = Report()

    def run(self) -> Report:
        generations = self._hub.generations()
        self._report.machines = len({*generations, self._writer})
        self._progress = self._write(lambda: self._resume(generations.keys()))
        own_generations = generations.pop(self._writer, [])
        # Our own is read too, since memory.db may have been put back from a backup.
        by_writer = {self._writer: self._read_own(own_generations)}
        by_writer |= {writer: self._read(writer, numbers) for writer, numbers in generations.items()}
        self._require_consent()
        self._write(lambda: self._take(by_writer))
        self._send(own_generations)
        return self._report

    def _require_consent(self) -> None:
        if self._has_policy_changed() or not self._policy.may_send():
            raise Cancelled("The sync stopped, since memshare was paused or its settings changed. Run it again.")

    def _resume(self, writers: Iterable[str]) -> _Progress:
        stored = self._database.get_json(SYNC_PROGRESS, {})
        progress = _Progress(self._terms)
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
            self._progress.forgets = None
        if rows is None and generations[1:]:
            return self._read(self._writer, generations[1:])
        return [row for row in rows or () if row.seq != last]

    def _read(self, writer: str, generations: Sequence[int]) -> list[Row]:
        for generation in generations:
            try:
                return self._hub.read(writer, generation, self._progress.read.get(writer, 0) + 1)
            except Unreadable:
                self._report.waiting.append(name_of(writer, generation))
        return []

    def _take(self, by_writer: dict[str, list[Row]]) -> None:
        batches = []
        for writer, rows in list(by_writer.items()):
            try:
                batches.append(self._parse_new(rows))
            except MemshareError:
                self._report.waiting.append(name_of(writer, 0).removesuffix("0") + "*")
                del by_writer[writer]
        self._incoming.take(batches, with_messages=self._with_conversations)
        with self._database.transaction():
            for writer, rows in by_writer.items():
                self._save_progress(writer, rows)

    def _parse_new(self, rows: Sequence[Row]) -> list[records.Record]:
        known = hub_items.among(self._database, (row.key for row in rows))
        new = [records.parse(row.body) for row in rows if row.key not in known]
        # For a forget in format 1, only the rest of the message shows which part was removed.
        if named := {each.hash for each in new if isinstance(each, records.Forgotten) and each.format == 1}:
            again = (row for row in rows if row.key in known and hash_of(row.key.removeprefix("message ")) in named)
            new += [records.parse(row.body) for row in again]
        for record in new:
            records.rename_projects(record, lambda project: project.removeprefix(f"{self._machine}:"))
        return new

    def _send(self, generations: Sequence[int]) -> None:
        forgets, is_anew, rows = self._write(self._gather)
        self._require_consent()
        if is_anew:
            self._hub.create(self._writer, max(generations, default=0) + 1, rows)
        elif rows:
            self._hub.append(self._writer, generations[0], rows)
        # A sync drive may put a dropped table back, and some servers go on listing its empty folder.
        for generation in generations if is_anew else generations[1:]:
            self._hub.drop(self._writer, generation)
        self._report.sent, self._progress.forgets = len(rows), forgets
        self._write(lambda: self._save_sent(rows, is_anew))

    def _save_sent(self, rows: Sequence[Row], is_anew: bool) -> None:
        with self._database.transaction():
            if is_anew:
                hub_items.drop_writer(self._database, self._writer)
                self._progress.read[self._writer] = 0
            self._save_progress(self._writer, rows)

    def _gather(self) -> tuple[str, bool, list[Row]]:
        progress, forgets = self._progress, ledger.read(self._home.forgotten).shared_mark
        if is_anew := progress.forgets != forgets:
            progress.cursors = Cursors()
        outgoing = Outgoing(self._home, self._memories, progress.cursors, self._policy)
        by_key = {}
        for record in outgoing.for_hub():
            records.rename_projects(record, partial(projects.shared_id, self._database))
            by_key[records.key_of(record)] = record
        known = hub_items.among(self._database, by_key, but_for=self._writer if is_anew else "")
        # Readers keep their cursors from one generation to the next, so the numbers never start again.
        first = max(progress.read.get(self._writer, 0) + 1, int(time.time() * 1e6))
        unsent = [key for key in by_key if key not in known]
        return forgets, is_anew, [Row(seq, key, records.encode(by_key[key])) for seq, key in enumerate(unsent, first)]

    def _save_progress(self, writer: str, rows: Sequence[Row]) -> None:
        hub_items.add(self._database, writer, (row.key for row in rows))
        if rows:
            self._progress.read[writer] = rows[-1].seq
        self._database.put_json(SYNC_PROGRESS, self._progress)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]
