from dataclasses import dataclass, field
from pathlib import Path

from memshare.home import Home
from memshare.index.catalog import Catalog
from memshare.index.index import Index
from memshare.store.database import Database
from memshare.store.memories import Memories


@dataclass
class Storage:
    """The data folder, opened. The index is replaced when it is rebuilt, so nothing else keeps a reference to it."""

    home: Home
    memories: Memories
    index: Index
    unindexed: list[Path] = field(default_factory=list)  # Session files that wait for the indexer, newest last.

    @property
    def database(self) -> Database:
        return self.memories.database

    @property
    def catalog(self) -> Catalog:
        return self.index.catalog
