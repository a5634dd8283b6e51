import time
import uuid
from datetime import datetime, timedelta

import pytest
import time_machine

from memshare.store.ids import make_id
from memshare.store.memories import BY_LLM, Memory
from tests.support.in_process import InProcess

FILLERS = [
    "Invoices are numbered per country.",
    "Thumbnails are cut by imagemagick.",
    "Translations live in gettext catalogues.",
    "Fonts are served from our own domain.",
    "Refunds need a manager's approval.",
    "Sitemaps get rebuilt on publish.",
]


class Mind(InProcess):
    def add(self, text, project="shop", type="fact", origin=BY_LLM, scope="project", **fields):
        """As the distiller would have, had it seen nothing to reconcile."""
        place = self.folder(project) if scope == "project" else ""
        memory = Memory(make_id("m", str(uuid.uuid4())), text, scope, place, type, time.time(), origin, **fields)
        self.writer.write(lambda: self.memories.add(memory, origin))
        return memory.id

    def fill(self, type="lesson"):
        """Enough besides that a few changes are no large share."""
        return [self.add(text, type=type) for text in FILLERS]

    def outdate(self, *shards):
        """Give each shard a memory that the next dream will supersede, and return the ids of those."""
        old = [self.add(f"Shard {shard} uses port 3100.") for shard in shards]
        for shard in shards:
            self.add(f"Shard {shard} uses port 3200.")
        return old

    def show(self, id):
        return self.call("show", id=id)

    def statuses(self, *ids):
        return [self.show(id)["status"] for id in ids]

    def wait(self, **span):
        self.clock.shift(timedelta(**span))

    def page(self, name="dreams/DREAMS.md"):
        return (self.home.root / name).read_text()

    def files(self):
        paths = [*self.home.dreams.rglob("*"), *self.home.memories.rglob("*")]
        return {path: path.read_bytes() for path in paths if path.is_file()}


@pytest.fixture
def mind(tmp_path):
    """It is noon on Wednesday 4 March 2026."""
    with time_machine.travel(datetime(2026, 3, 4, 12).timestamp()) as clock, Mind(tmp_path) as mind:
        mind.clock = clock
        yield mind
