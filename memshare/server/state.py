"""What the server's threads share."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from memshare import settings
from memshare.home import Home
from memshare.recall.model import Model
from memshare.recall.recall import Recaller
from memshare.server.model_loader import ModelLoader
from memshare.settings import Settings
from memshare.store import recovery
from memshare.store.database import Database
from memshare.store.index import Index
from memshare.store.memories import Memories


class Foreground:
    """Lets background work stand aside while a prompt is being answered."""

    def __init__(self) -> None:
        self._prompts = 0
        self._changed = threading.Condition()

    @contextmanager
    def answering(self) -> Iterator[None]:
        with self._changed:
            self._prompts += 1
        try:
            yield
        finally:
            with self._changed:
                self._prompts -= 1
                self._changed.notify_all()

    def give_way(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._prompts == 0, timeout=0.05)


class State:
    def __init__(self, home: Home, loader: ModelLoader) -> None:
        self.home = home
        self.loader = loader
        self.database = Database(home)
        self.memories = Memories(self.database)
        self.index = Index(home.index)
        self.foreground = Foreground()
        self.must_restart = False  # memory.db is damaged. The next server sets it aside.
        self.last_used = time.monotonic()
        # Scheduled work follows the settings of the latest session, not of whichever started the server.
        self.session_environment: Mapping[str, str] = os.environ

    def note_error(self, error: Exception) -> None:
        """SQLite reports corruption with this class itself, and locks or a full disk with its subclasses."""
        if type(error) is sqlite3.DatabaseError:
            self.must_restart = recovery.is_damaged(self.home.database)
            self.index.is_damaged |= not self.must_restart

    def recaller(self, projects: Sequence[str], for_openclaw: bool = False) -> Recaller:
        return Recaller(self.index, self.model, self.memories, projects, for_openclaw)

    @property
    def settings(self) -> Settings:
        return settings.current(self.home)

    @property
    def model(self) -> Model | None:
        """The model, once the index's vectors are known to be its own."""
        model = self.loader.model
        return model if model and model.embedder.fingerprint == self.index.published_model else None
