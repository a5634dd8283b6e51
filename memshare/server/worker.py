"""The one thread that writes the session files, the memories and the index.

It works in short steps, most urgent first, so that a backfill never holds up a live turn or a command.
"""

import logging
import os
import queue
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from memshare import system
from memshare.capture import claude_code, indexing
from memshare.capture.archive import Archive
from memshare.capture.transcripts import Transcripts
from memshare.dream.pages import Pages
from memshare.errors import MemshareError
from memshare.recall import history, loans
from memshare.recall.model import Model
from memshare.server.openclaw_reader import OpenClawReader
from memshare.server.state import State
from memshare.server.watch import Watch
from memshare.share import auto_memory, markdown, team, unread
from memshare.store import shelves, vectors
from memshare.store.catalog import Passage
from memshare.store.database import FAILURE
from memshare.store.index import Index

T = TypeVar("T")

_POLL_SECONDS = 0.5
_RETRY_SECONDS = 5
_PUBLISH_SECONDS = 4
_EMBEDDING_BATCH = 48
_NEWEST_CONVERSATIONS = 3

_log = logging.getLogger(__name__)


class Worker:
    def __init__(self, state: State) -> None:
        self._state = state
        self.transcripts = Transcripts(state.home, state.database, self._own_words)
        self.watch = Watch(state.home, state.database, self.transcripts)
        self.openclaw = OpenClawReader(state)
        self.is_idle = False
        self._has_caught_up = False  # With what changed in OpenClaw while no server ran.
        self._markdown = markdown.Markdown(state.home, state.memories)
        self._pages = Pages(state.home, state.memories)
        self._markdown_in_effect: dict[str, str] | None = None
        self._tasks: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
        self._unindexed: list[Path] = []  # Newest last.
        self._unpublished_since: float | None = None
        self._stopping = False
        self._needs_recovery = True
        self._has_worked = False
        self._embedders = ThreadPoolExecutor(min(4, os.cpu_count() or 1), initializer=system.lower_thread_priority)
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self, timeout: float) -> None:
        self._stopping = True
        self.submit(lambda: None)
        self._thread.join(timeout)

    def submit(self, task: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        self._tasks.put((task, future))
        return future

    def run(self, task: Callable[[], T]) -> T:
        return self.submit(task).result()

    def take_in_edits(self, timeout: float) -> None:
        """Wait until what was saved in the Markdown files, or before the start in OpenClaw, is in effect."""
        if not self._has_caught_up:
            wait([self.submit(self.catch_up_openclaw)], timeout)
        elif unread.versions(self._state.home) != self._markdown_in_effect or team.has_edits(self._state.database):
            wait([self.submit(self.sync_memories)], timeout)

    def sync_memories(self) -> None:
        """Make the Markdown files, memory.db and the index agree."""
        self._markdown.sync()
        team.sync(self._state.home, self._state.memories)
        if shelves.update(self._state.index.catalog, self._state.memories):
            self._embed()
            self._publish()
        self._markdown_in_effect = unread.known_versions(self._state.database)
        self._pages.sync()

    def mirror_auto_memory(self) -> None:
        auto_memory.mirror(self._state.home, self._state.memories, self._state.settings.exclude)
        self.sync_memories()

    def catch_up_live(self) -> bool:
        """Make what running sessions have said searchable. Only for the worker's own thread."""
        sessions = {self._read(path) for path in self.watch.live()} - {""}
        for session in sessions:
            self._index(self._state.home.session_file(claude_code.AGENT, session))
        if self._unpublished_since is not None and sessions:
            # A turn's own vectors come first, being the newest. Published together, the gate sees both signals.
            self._embed()
            self._publish()
        return bool(sessions)

    def catch_up_openclaw(self) -> None:
        """Make its notes, rows and newest conversations searchable now."""
        self._notice_changes()
        self.openclaw.poll_soon()
        has_read = [self._read_openclaw() for _ in range(_NEWEST_CONVERSATIONS)]
        self.sync_memories()
        if any(has_read) and self._unpublished_since is not None:
            self._embed()
            self._publish()
        self._has_caught_up = True

    def index_soon(self, session_files: Iterable[Path]) -> None:
        self._unindexed += session_files

    def rebuild_index(self) -> None:
        shutil.rmtree(self._state.home.index, ignore_errors=True)
        self._state.index = Index(self._state.home.index)
        self._needs_recovery = True

    def pending(self) -> dict[str, int]:
        """What is still to do. Asked through `submit`, so that no step is half done."""
        if failure := self._state.database.get(FAILURE):
            raise MemshareError(f"{failure} Nothing is lost; memshare tries again by itself.")
        self._notice_changes()
        self.watch.next_in_backlog()
        self._read_openclaw()
        self.sync_memories()
        state = self._state
        return {
            "model": not state.loader.is_settled.is_set() or bool(state.loader.model and not state.model),
            "transcripts": self.watch.backlog_size + len(self.watch.live()) + self.openclaw.backlog_size,
            "sessions": len(self._unindexed) + (self._unpublished_since is not None),
            "passages": state.index.catalog.count_unembedded() if state.model else 0,
        }

    def _run(self) -> None:
        pause = 0.0
        self._state.database.put(FAILURE, None)
        has_failed = False
        while not self._stopping:
            self._run_tasks(pause)
            try:
                self.is_idle = not self._stopping and not self._step()
                pause = _POLL_SECONDS if self.is_idle else 0
                if has_failed:
                    self._state.database.put(FAILURE, None)
                    has_failed = False
            except Exception as error:  # A full disk, say. The cursors have not moved, so nothing is lost.
                self._note_failure(error, is_first=not has_failed)
                self.is_idle, has_failed, pause = True, True, _RETRY_SECONDS

    def _run_tasks(self, pause: float) -> None:
        for number in range(100):
            try:
                task, future = self._tasks.get(timeout=0 if number else pause)
            except queue.Empty:
                return
            try:
                future.set_result(task())
            except Exception as error:
                future.set_exception(error)

    def _step(self) -> bool:
        """Do the most urgent piece of work. Return whether there was any."""
        self._state.foreground.give_way()
        self._notice_changes()
        if self.catch_up_live() | self._read_openclaw() | self._backfill() or self._embed():
            if time.monotonic() > (self._unpublished_since or float("inf")) + _PUBLISH_SECONDS:
                self._publish()
            self._has_worked = True
            return True
        if self._unpublished_since is not None:
            self._publish()
        if self._has_worked:
            self._has_worked = False
            system.release_free_memory()
        return False

    def _notice_changes(self) -> None:
        state = self._state
        if not state.index.catalog.path.exists() or (state.index.is_damaged and not state.index.catalog.is_sound()):
            self.rebuild_index()
        if state.index.is_damaged:
            state.index.is_damaged = False
            state.index.catalog.start_generation()
            self._publish()
        if self._needs_recovery:
            shelves.update(state.index.catalog, state.memories)  # While a new memory.db is still seen to be behind.
            history.age_out(state.database)
            loans.age_out(state.database)
            paths = sorted(state.home.session_files(), key=lambda path: path.stat().st_mtime)
            for path in paths:
                Archive(state.home, state.database).recover(path)
            self._unindexed = [path for path in paths if indexing.has_unindexed(state.index.catalog, path)]
            self._needs_recovery = False
            self._mark_unpublished()
        state.loader.notice_prepared_model()
        if state.loader.model and not state.model:
            state.index.catalog.use_model(state.loader.model.embedder.fingerprint)
            self._publish()
        self.sync_memories()

    def _backfill(self) -> bool:
        if self._unindexed:
            self._index(self._unindexed.pop())
        elif transcript := self.watch.next_in_backlog():
            if session := self._read(transcript):
                self._index(self._state.home.session_file(claude_code.AGENT, session))
            if not self.watch.next_in_backlog():
                self._publish()
        else:
            return False
        return True

    def _read_openclaw(self) -> bool:
        if path := self.openclaw.step():
            self._index(path)
        return bool(path)

    def _read(self, transcript: Path) -> str:
        return self.transcripts.read_some(transcript, self._state.settings.exclude)

    def _own_words(self, session: str) -> Callable[[str], str]:
        borrowed = loans.borrowed(self._state.database, self._state.index.catalog, session)
        return partial(loans.without_repeats, others=borrowed)

    def _index(self, path: Path) -> None:
        catalog = self._state.index.catalog
        if indexing.has_unindexed(catalog, path):
            self._mark_unpublished()
            indexing.index_some(catalog, path)
            if indexing.has_unindexed(catalog, path):
                self._unindexed.append(path)

    def _embed(self) -> bool:
        model, catalog = self._state.model, self._state.index.catalog
        if not model or not (batch := catalog.unembedded(_EMBEDDING_BATCH)):
            return False
        catalog.add_vectors(list(self._embedders.map(lambda passage: self._vector(model, passage), batch)))
        self._mark_unpublished()
        return True

    def _vector(self, model: Model, passage: Passage) -> tuple[int, bytes]:
        self._state.foreground.give_way()
        return passage.key, vectors.pack(model.embedder.passage(passage.titled_text))

    def _mark_unpublished(self) -> None:
        self._unpublished_since = self._unpublished_since or time.monotonic()

    def _publish(self) -> None:
        try:
            self._state.index.publish()
        except Exception:
            self._state.index.is_damaged = True
            raise
        self._unpublished_since = None

    def _note_failure(self, error: Exception, is_first: bool) -> None:
        if is_first:
            _log.exception("Background work failed")
        self._needs_recovery = True
        self._state.note_error(error)
        try:
            cause = (
                str(error) if isinstance(error, MemshareError) else f"Capture failed: {type(error).__name__}: {error}."
            )
            self._state.database.put(FAILURE, " ".join(cause.split())[:400])
        except (sqlite3.Error, OSError):
            _log.warning("The failure could not be recorded")
