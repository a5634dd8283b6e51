"""What the server's threads share."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from memshare.home import Home
from memshare.hook import variables
from memshare.index.index import Index
from memshare.privacy.policy import Policy
from memshare.projects.projects import Project
from memshare.recall.embedder_loader import ModelLoader
from memshare.recall.model import Model
from memshare.server.api.choices import Choices
from memshare.settings import Settings
from memshare.storage import Storage
from memshare.store import recovery
from memshare.store.database import Database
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

    def yield_to_prompts(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._prompts == 0, timeout=0.05)


class State(Storage):
    def __init__(self, home: Home, loader: ModelLoader) -> None:
        super().__init__(home, Memories(Database(home)), Index(home.index))
        self.loader = loader
        self.foreground = Foreground()
        self.must_restart = False  # memory.db is damaged. The next server sets it aside.
        self.running = {job: threading.Lock() for job in ("distill", "dream", "sync")}  # One run of each at a time.
        self.last_sync: tuple[float, object] = 0, None  # When it was, and the version that it sent.
        self.ended_sessions: set[str] = set()  # Since the server started. These are not at work in parallel.
        self.projects_in_use: dict[str, Project] = {}  # Their repositories are to be looked at for new commits.
        self.choices = Choices(home.root)
        self._keys: dict[str, str] = {}
        self.keep_keys(variables.of(dict(os.environ)))

    def keep_keys(self, environment: Mapping[str, str]) -> None:
        """Keep the keys among a caller's variables in memory. Only their digests are stored on disk."""
        for name, stored in variables.without_keys(dict(environment)).items():
            if stored != environment[name]:
                self._keys[stored] = environment[name]

    def policy(self, environment: Mapping[str, str] | None = None) -> Policy:
        """Return the policy for a request with these variables or, given None, for scheduled work."""
        policy = Policy(self.home, self.database, dict(environment or {}), True, self._keys)
        return policy.for_schedule() if environment is None else policy

    def record_error(self, error: Exception) -> None:
        """Mark memory.db or the index as damaged if the error shows corruption."""
        # SQLite reports corruption with this class itself, and locks or a full disk with its subclasses.
        if type(error) is sqlite3.DatabaseError:
            self.must_restart = recovery.is_damaged(self.home.database)
            self.index.is_damaged |= not self.must_restart

    @property
    def own_settings(self) -> Settings:
        """Return the server's own settings, with the variables of whoever started it."""
        overrides = {name: os.environ.get(name, "") for name in ("MEMSHARE_MODEL", "MEMSHARE_IDLE_SECONDS")}
        return Settings.load(self.home.config, overrides)

    @property
    def model(self) -> Model | None:
        """Return the embedding model, once the index's vectors are known to come from it."""
        model = self.loader.model
        return model if model and model.embedder.fingerprint == self.index.searchable_model else None
