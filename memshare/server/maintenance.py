"""The writer's background work. It runs in short steps, most urgent first, so a backfill never delays a live turn."""

import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from memshare import files
from memshare.capture.archive import Archive
from memshare.dream.pages import Pages
from memshare.errors import MemshareError
from memshare.forget import erasure
from memshare.hosts.base import Reader
from memshare.hosts.registry import HOSTS
from memshare.memories import markdown, unread
from memshare.server.api.state import State
from memshare.server.indexer import Indexer
from memshare.store import markdown_files
from memshare.sync import team
from memshare.system import processes

_REFRESH_SECONDS = 4  # How long changes may stay unsearchable while there is more work.
# Looking for changes costs more with each project and session, so the steps of a backfill do not all look.
_LOOK_SECONDS = 0.4


class Maintenance:
    def __init__(self, state: State) -> None:
        self._state = state
        self.readers: Mapping[str, Reader] = {name: host.reader(state, state.policy) for name, host in HOSTS.items()}
        self.indexer = Indexer(state)
        self.needs_recovery = True
        self._has_caught_up = False  # With what was said while no server ran.
        self._has_worked = False
        self._next_look = 0.0
        self._ledger_seen: object = None
        self._markdown = markdown.Markdown(state.home, state.memories)
        self._pages = Pages(state.home, state.memories)
        self._markdown_in_effect: dict[str, str] | None = None

    def step(self) -> bool:
        """Do the most urgent piece of work. Return whether there was any."""
        self._state.foreground.yield_to_prompts()
        if self._must_look():
            self.notice_changes()
        self._look_at_notes()
        has_read = self.catch_up(self.readers.values(), is_urgent=False)
        has_indexed, has_backfilled = self.indexer.index_next(), self._read_backlog()
        if has_read or has_indexed or has_backfilled or self.indexer.index_commits() or self.indexer.embed_batch():
            self.indexer.refresh(delay=_REFRESH_SECONDS)
            self._has_worked = True
            return True
        self.indexer.refresh()
        if self.indexer.merge_segments() or self._has_worked:
            self._has_worked = False
            self.sync_memories()  # Reading can add and retire memories.
            processes.release_free_memory()
        return False

    def is_behind(self) -> bool:
        """Return whether anything has changed that a prompt should wait for. Any thread may call this."""
        has_edits = unread.versions(self._state.home) != self._markdown_in_effect
        return not self._has_caught_up or has_edits or team.has_edits(self._state.database)

    def take_in_edits(self) -> None:
        self.notice_changes()
        if not self._has_caught_up:
            self.catch_up(self.readers.values(), is_urgent=True)
            self._has_caught_up = True

    def notice_changes(self) -> None:
        """Repair what a crash or a failure has left, and read what was changed from outside."""
        state = self._state
        self.indexer.repair()
        if self.needs_recovery:
            self.indexer.review()  # Before the Markdown files are read, while a new memory.db is seen to be behind.
            for path in state.home.session_files():
                Archive(state.home, state.database).recover(path)
            with suppress(MemshareError):  # The user has been told what is in the way.
                erasure.catch_up(state)
            self.needs_recovery = False
        self.sync_memories(may_lag=state.running["distill"].locked())
        self._next_look = time.monotonic() + _LOOK_SECONDS

    def sync_memories(self, may_lag: bool = False) -> None:
        """Make the Markdown files, memory.db and the index agree. Only the files may lag."""
        self._markdown.sync(may_lag)
        team.sync(self._state.home, self._state.memories)
        self.indexer.index_memories()
        self._markdown_in_effect = markdown_files.versions(self._state.database)
        self._pages.sync()

    def catch_up(self, readers: Iterable[Reader], is_urgent: bool = True) -> bool:
        has_read = self._index(path for reader in readers for path in reader.read_live(is_urgent))
        if is_urgent:  # The agents' notes may have changed too.
            self.sync_memories()
        if has_read:
            self.indexer.refresh_with_vectors()
        return has_read

    def read_commits(self, seconds: float) -> None:
        """Read the new commits of the projects in use for about this long, and make them searchable."""
        deadline, has_read = time.monotonic() + seconds, False
        while time.monotonic() < deadline and self.indexer.index_commits(only_in_use=True):
            has_read = True
        if has_read:
            self.indexer.refresh_with_vectors()

    def pending(self) -> dict[str, int]:
        self._read_backlog()
        state = self._state
        return {
            "model": not state.loader.is_settled.is_set() or bool(state.loader.model and not state.model),
            "transcripts": sum(reader.count_waiting() for reader in self.readers.values()),
            "sessions": self.indexer.count_waiting(),
            "commits": self.indexer.commits.count_waiting(),
            "passages": state.catalog.count_unembedded() if state.model else 0,
        }

    def _look_at_notes(self) -> None:
        """Look at the agents' notes right after a pause or a forget, so that later notes can be told from earlier."""
        if (version := [files.version(self._state.home.forgotten)]) != self._ledger_seen:
            self._ledger_seen = version
            for reader in self.readers.values():
                reader.mirror_notes()
            self._has_worked = True

    def _must_look(self) -> bool:
        is_repair_needed = self.needs_recovery or self._state.index.is_damaged
        return is_repair_needed or not self._has_worked or time.monotonic() >= self._next_look

    def _read_backlog(self) -> bool:
        busy = [reader for reader in self.readers.values() if self._index(reader.read_backlog())]
        if busy and not any(reader.count_waiting() for reader in busy):
            self.indexer.refresh()
        return bool(busy)

    def _index(self, session_files: Iterable[Path]) -> bool:
        """Index the session files, and return whether there were any."""
        grown = list(session_files)
        for path in grown:
            self.indexer.index(path)
        return bool(grown)
