"""Make a store large, with sentences from the sessions that are in it."""

import random
import re
import time
from pathlib import Path

from memshare.capture import session_files
from memshare.home import Home
from memshare.store.database import Database
from memshare.store.ids import make_id
from memshare.store.memories import BY_LLM, Memories, Memory
from tests.support.sandbox import Sandbox


def sentences(home: Home, shortest: int, longest: int) -> list[str]:
    texts = [line.entry.text for path in home.session_files() for line in session_files.read(path)]
    return sorted({s.strip() for text in texts for s in re.split(r"(?<=\.)\s|\n", text) if shortest < len(s) < longest})


def add_memories(box: Sandbox, project: Path, size: int, texts: list[str]) -> None:
    """Add so many of the texts as memories. One in twenty is there twice."""
    box.run("server", "stop")
    generator, memories = random.Random(1), Memories(Database(Home(box.data)))
    chosen = generator.sample(texts, size - size // 20)
    with memories.database.transaction():
        for number, text in enumerate([*chosen, *chosen[: size // 20]]):
            id, said = make_id("m", str(number)), time.time() - generator.random() * 100 * 86400
            memories.add(Memory(id, text, "project", str(project), "fact", said, BY_LLM), BY_LLM)
    box.run("ingest")
