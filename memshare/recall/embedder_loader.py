"""Load the embedding model, while the rest of the server starts."""

import logging
import threading
import time

from memshare.errors import MemshareError
from memshare.index.embedding import cache
from memshare.index.embedding.embedder import Embedder
from memshare.recall.model import Model
from memshare.settings import NO_MODEL

# A cold prompt has five seconds. Past this, a keyword answer is better than none.
_WAIT_SECONDS = 3.5
_FIRST_PROMPT_SECONDS = 0.3

_log = logging.getLogger(__name__)


class ModelLoader:
    """Loads the model in a thread of its own. Until then, or if it cannot, recall goes by keyword."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.model: Model | None = None
        self.is_settled = threading.Event()  # Set once the model is loaded, or cannot be for now.
        self.is_exporting = name != NO_MODEL and not cache.is_prepared(name)
        self._was_tried = False
        self._ready_at = time.monotonic() + (0 if self.is_exporting else _WAIT_SECONDS)  # At the latest.
        threading.Thread(target=self._load, daemon=True).start()

    @property
    def has_just_started(self) -> bool:
        """Return whether the prompt that started the server may still be unanswered."""
        return time.monotonic() < self._ready_at + _FIRST_PROMPT_SECONDS

    def wait(self) -> None:
        """Wait for the first load, for as long as a prompt can."""
        self.is_settled.wait(self._ready_at - time.monotonic())

    def notice_prepared_model(self) -> None:
        """Load the model if a command has fetched it since the server started."""
        if self.is_settled.is_set() and not self._was_tried and self.name != NO_MODEL and cache.is_prepared(self.name):
            self.is_settled.clear()
            threading.Thread(target=self._load, daemon=True).start()

    def _load(self) -> None:
        try:
            if self.name != NO_MODEL:
                if not cache.is_prepared(self.name):
                    cache.prepare(self.name, cache.fetch(self.name, offline=True))
                self._was_tried = True
                self.model = Model(Embedder(cache.prepared_folder(self.name)))
        except MemshareError as error:
            _log.warning("%s Recall goes by keyword.", error)
        except Exception:
            _log.exception("The model could not be loaded. Recall goes by keyword.")
        finally:
            self._ready_at = min(self._ready_at, time.monotonic())
            self.is_settled.set()
