"""A forget passes over what is out of its reach, and must find the same as if it read everything."""

import math

from memshare.capture.archive import Archive
from memshare.forget import selection
from memshare.forget.reach import Reach
from memshare.privacy.forgotten import Forgotten, Item, hash_of, quote_name, summary_name, wording_item
from memshare.store import summaries
from memshare.store.ids import make_id
from memshare.store.memories import BY_LLM, Memory, Source
from tests.support.machine import REMOTE

TEXT = "The vault code is under the fern."


def test_each_kind_of_item_finds_what_a_full_search_does(laptop, monkeypatch):
    state, ids, names = laptop.state, [], []
    projects = {"shop": REMOTE, "blog": laptop.folder("blog")}
    for folder, project in projects.items():
        session = laptop.converse(folder, TEXT, "Noted.")
        entry = Archive(laptop.home, state.database).entries(session)[0]
        summaries.save(state.database, summaries.Summary(session, project, entry.time, BY_LLM, TEXT, "", ""))
        for home in (*projects.values(), ""):  # A memory may have been moved from where it was said.
            ids.append(make_id("m", session, home))
            memory = Memory(ids[-1], TEXT, "project" if home else "user", home, "fact", entry.time, BY_LLM)
            state.memories.add(memory, BY_LLM, Source(session, entry.id, "user", TEXT, entry.time))
        names += [project, session, entry.id, summary_name(session)]
    names += [*ids, *(quote_name(event.id) for event in state.memories.history(ids))]
    items = [Item(hash_of(name), math.inf) for name in names]
    items += [wording_item(TEXT, "statement", within, math.inf) for within in ([], [""], [REMOTE], [projects["blog"]])]

    found = [selection.find(state, Forgotten([item])) for item in items]
    assert not any(each.is_empty for each in found)
    assert Reach(state.database, Forgotten([Item(hash_of(ids[0]), math.inf)])).memories() == {ids[0]}

    monkeypatch.setattr(Forgotten, "concerns", lambda *_: True)
    assert found == [selection.find(state, Forgotten([item])) for item in items]
