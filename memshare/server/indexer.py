"""Keep the index in step with the session files and the memories, and repair it. Only for the writer's thread."""

import logging
import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from memshare import files
from memshare.capture import indexing
from memshare.hosts.transcripts import WRONG_SHAPE
from memshare.index import memory_rows
from memshare.index.catalog import Passage
from memshare.index.embedding import vectors
from memshare.index.index import Index, clear
from memshare.recall.model import Model
from memshare.server.api.state import State
from memshare.server.commit_reader import CommitReader
from memshare.store import cursors
from memshare.system import processes

_EMBEDDING_BATCH = 48
# A damaged page of the catalog can hide rows without any error. The first check waits until the first prompt is over.
FIRST_CHECK_SECONDS, _CHECK_SECONDS = 10, 86400

_log = logging.getLogger(__name__)


class Indexer:
    def __init__(self, state: State) -> None:
        self._state = state
        self._changed_at: float | None = None
        self._folders_seen: object = None
        self.commits = CommitReader(state)
        self._next_check = time.time() + FIRST_CHECK_SECONDS
        self._embedders = ThreadPoolExecutor(min(4, os.cpu_count() or 1), initializer=processes.lower_thread_priority)

    def count_waiting(self) -> int:
        return len(self._state.unindexed) + (self._changed_at is not None)

    def index(self, session_file: Path) -> None:
        """Index the next batch of a session file, and queue the file again if there is more."""
        catalog = self._state.catalog
        if indexing.has_unindexed(catalog, session_file):
            self._mark_changed()
            try:
                indexing.index_batch(catalog, session_file)
            except (PermissionError, *WRONG_SHAPE) as error:  # One session must not hold up the others.
                _log.exception("%s cannot be indexed", session_file)
                problem = f"its copy {session_file} fails with {type(error).__name__}"
                cursors.save_session_problem(self._state.database, session_file.stem, problem)
                return
            if indexing.has_unindexed(catalog, session_file):
                self._state.unindexed.append(session_file)

    def index_next(self) -> bool:
        """Index a batch of the next queued file, and return whether there was one."""
        if is_waiting := bool(self._state.unindexed):
            self.index(self._state.unindexed.pop())
        return is_waiting

    def index_commits(self, only_in_use: bool = False) -> bool:
        """Read a batch of commits, and return whether the index changed."""
        if has_changed := self.commits.look() | self.commits.read_batch(only_in_use):
            self._mark_changed()
        return has_changed

    def index_memories(self) -> None:
        if memory_rows.update(self._state.catalog, self._state.memories):
            self.embed_batch()
            self._refresh()

    def review(self) -> None:
        """Find out from the files what is still to do, after a start, a failure or a rebuild."""
        catalog = self._state.catalog
        memory_rows.update(catalog, self._state.memories)
        paths = sorted(self._state.home.session_files(), key=lambda path: path.stat().st_mtime)
        self._state.unindexed = [path for path in paths if indexing.has_unindexed(catalog, path)]
        self._mark_changed()

    def embed_batch(self) -> bool:
        """Embed a batch of passages, newest first, and return whether any lacked a vector."""
        model, catalog = self._state.model, self._state.catalog
        if not model or not (batch := catalog.unembedded(_EMBEDDING_BATCH)):
            return False
        catalog.add_vectors(list(self._embedders.map(lambda passage: self._vector(model, passage), batch)))
        self._mark_changed()
        return True

    def refresh_with_vectors(self) -> None:
        """Embed the new passages and then refresh, so that the gate sees keywords and vectors at once."""
        if self._changed_at is not None:
            self.embed_batch()
            self._refresh()

    def refresh(self, delay: float = 0) -> None:
        """Make the changes searchable, if the oldest has waited for `delay` seconds."""
        if self._changed_at is not None and time.monotonic() >= self._changed_at + delay:
            self._refresh()

    def merge_segments(self) -> bool:
        with self._writing() as index:
            return index.merge_segments()

    def rebuild(self) -> None:
        clear(self._state.home.index)
        self._state.index = Index(self._state.home.index)
        self.review()

    def repair(self) -> None:
        """Rebuild what is damaged or gone, and drop the vectors of another model."""
        state, index = self._state, self._state.index
        if is_suspect := index.is_damaged or time.time() > self._next_check:
            self._next_check = time.time() + _CHECK_SECONDS
        if not index.catalog.path.exists() or (is_suspect and not index.catalog.is_intact()):
            self.rebuild()
        elif index.is_damaged:
            index.is_damaged = False
            index.catalog.start_generation()
            self._refresh()
        self._drop_deleted_sessions()
        state.loader.notice_prepared_model()
        if state.loader.model and not state.model:
            state.catalog.use_model(state.loader.model.embedder.fingerprint)
            self._refresh()

    def _drop_deleted_sessions(self) -> None:
        """Drop the passages of session files deleted by hand. `forget` works from the files, and would miss them."""
        home, catalog = self._state.home, self._state.catalog
        folders = {folder: files.version(folder) for folder in home.session_folders()}
        if folders != self._folders_seen:
            present = {name.removesuffix(".jsonl") for folder in folders for name in os.listdir(folder)}
            if gone := catalog.sessions() - present:
                indexing.index_again(catalog, [home.session_file("", session) for session in gone])
                self._refresh()
                catalog.scrub()
            self._folders_seen = folders

    def _refresh(self) -> None:
        with self._writing() as index:
            index.refresh()
        self._changed_at = None

    @contextmanager
    def _writing(self) -> Iterator[Index]:
        """Yield the index, and have it repaired if a write to it fails."""
        try:
            yield self._state.index
        except Exception:
            self._state.index.is_damaged = True
            raise

    def _vector(self, model: Model, passage: Passage) -> tuple[int, bytes]:
        self._state.foreground.yield_to_prompts()
        return passage.key, vectors.pack(model.embedder.passage(passage.titled_text))

    def _mark_changed(self) -> None:
        self._changed_at = self._changed_at or time.monotonic()
