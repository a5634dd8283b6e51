"""Keep a copy of OpenClaw's own notes or rows among the memories, so that they can be recalled."""

import time
from collections.abc import Iterable

from memshare.home import Home
from memshare.hosts.openclaw.notes import Note
from memshare.memories import outline
from memshare.privacy import ledger
from memshare.privacy.forgotten import BEFORE_ANY_FORGET, Item, hash_of
from memshare.privacy.policy import Policy
from memshare.recall.echoes import Echoes
from memshare.store.ids import make_id
from memshare.store.memories import CHAT, LONGEST_TEXT, Memories, Memory
from memshare.text import statements


def update(home: Home, memories: Memories, echoes: Echoes, origin: str, items: Iterable[Note]) -> None:
    """Make the memories of this origin match the items. A copy has no history: it is erased when its original goes."""
    forgotten, policy = ledger.read(home.forgotten).forgotten, Policy(home, memories.database)
    known = {memory.id: memory for memory in memories.from_origin(origin)}
    current: dict[str, Memory] = {}
    refused = []
    for item in items:
        wording = statements.key(item.text)
        id = make_id("m", origin, item.heading, wording)
        former_ids = [make_id("m", origin, heading, statements.key(text)) for heading, text in item.former]
        is_forgotten = any(map(forgotten.has, (id, *former_ids))) or forgotten.has(CHAT, item.time)
        if not wording or id in current or is_forgotten or forgotten.refuses(item.text, [CHAT], BEFORE_ANY_FORGET):
            continue
        text = outline.introduced([item.heading], item.text)
        if id not in known and (not policy.may_store(item.changed) or echoes.is_echo(item.text)):
            refused.append(id)  # For good: the file's time will change, and what it echoes may be forgotten.
        else:
            current[id] = Memory(id, text[:LONGEST_TEXT], "project", CHAT, item.type, item.time, origin)
    ledger.add(home.forgotten, [Item(hash_of(id), time.time(), is_local=True) for id in refused])
    with memories.database.transaction():
        memories.erase([id for id in known if id not in current])
        for id in (id for id in current if id not in known):
            memories.add(current[id], origin)
