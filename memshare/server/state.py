"""What the server's threads share."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from memshare import settings
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.recall.model import Model
from memshare.settings import NO_MODEL, Settings
from memshare.store import models
from memshare.store.database import Database
from memshare.store.embedder import Embedder

_log = logging.getLogger(__name__)


class ModelLoader:
    """Loads the model in a thread of its own. Until then, or if it cannot, recall goes by keyword."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.model: Model | None = None
        self.is_settled = threading.Event()  # Loaded, or not to be had for now.
        self.is_exporting = name != NO_MODEL and not models.is_prepared(name)
        self._was_tried = False
        threading.Thread(target=self._load, daemon=True).start()

    def notice_prepared_model(self) -> None:
        """A command may have fetched the model since the server started."""
        if self.is_settled.is_set() and not self._was_tried and self.name != NO_MODEL and models.is_prepared(self.name):
            self.is_settled.clear()
            threading.Thread(target=self._load, daemon=True).start()

    def _load(self) -> None:
        try:
            if self.name != NO_MODEL:
                if not models.is_prepared(self.name):
                    models.prepare(self.name, models.fetch(self.name, offline=True))
                self._was_tried = True
                self.model = Model(Embedder(models.prepared_folder(self.name)))
        except MemshareError as error:
            _log.warning("%s Recall goes by keyword.", error)
        except Exception:
            _log.exception("The model could not be loaded. Recall goes by keyword.")
        finally:
            self.is_settled.set()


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
        # LanceDB takes over a second to import, which the model's thread uses.
        from memshare.store.index import Index

        self.home = home
        self.loader = loader
        self.database = Database(home)
        self.index = Index(home.index)
        self.foreground = Foreground()
        self.last_used = time.monotonic()

    @property
    def settings(self) -> Settings:
        return settings.current(self.home)

    @property
    def model(self) -> Model | None:
        """The model, once the index's vectors are known to be its own."""
        model = self.loader.model
        return model if model and model.embedder.fingerprint == self.index.published_model else None
