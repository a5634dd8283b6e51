import random
import shutil
import time

import lancedb
import numpy as np
import pytest
import time_machine

from memshare.index import tables
from memshare.index.catalog import FORMAT, MEMORY, PASSAGE, Passage
from memshare.index.embedding import vectors
from memshare.index.index import Index
from memshare.index.tables import BATCH
from memshare.server.indexer import FIRST_CHECK_SECONDS
from tests.support.in_process import InProcess
from tests.support.sandbox import Sandbox, eventually
from tests.support.work import Session

FACT = "The ledger service keeps amounts as integer cents."


def add(index, *numbers, project="shop", kind=PASSAGE, terms=""):
    """Each has a word and a vector of its own."""
    rows = [
        Passage(0, f"p{n:025}", kind, project, "s", "m", "user", 0, "x", f"w{n} {terms}".strip(), position=n)
        for n in numbers
    ]
    with index.catalog.transaction():
        index.catalog.add(rows)
    unembedded = index.catalog.unembedded(len(rows))
    index.catalog.add_vectors([(row.key, vectors.pack(vector(row.position))) for row in unembedded])
    index.refresh()


def vector(number):
    return vectors.unit(np.random.default_rng(number).normal(size=32))


def by_word(index, word, project="shop", kind=PASSAGE):
    term = word if isinstance(word, str) else f"w{word}"
    return index.by_keyword({term: 1.0}, index.catalog.term_counts([kind], [project], [term]), 10, set())


def by_vector(index, number, project="shop", kind=PASSAGE, apart=frozenset()):
    return index.by_vector(vector(number), index.catalog.term_counts([kind], [project], []), 1, apart)


def test_a_row_is_found_before_and_after_it_fills_a_batch_and_old_versions_do_not_pile_up(home):
    index, step = Index(home.index), BATCH // 3
    for start in range(1, 5 * BATCH, step):
        add(index, *range(start, start + step))
        for number in (1, start, start + step - 1):
            assert by_word(index, number) == {number}
            assert number in by_vector(index, number)
    assert 0 < len(list(home.index.rglob("*.manifest"))) < 8
    assert 0 < len(list(home.index.glob("*/*/data/*"))) < 8
    add(index, last := start + step)
    index = Index(home.index)
    assert [by_word(index, number) for number in (1, last)] == [{1}, {last}]


def test_the_segments_of_the_indexes_do_not_pile_up(home, monkeypatch):
    def segments():
        database = lancedb.connect(next(home.index.glob("tables-*")))
        return [database.open_table(name).index_stats(f"{name}_idx").num_indices for name in ("terms", "vector")]

    monkeypatch.setattr(tables, "_MOST_SEGMENTS", 3)
    index = Index(home.index)
    for start in range(1, 6 * BATCH, BATCH):
        add(index, *range(start, start + BATCH))
        assert max(segments()) <= 3
    (index := Index(home.index)).refresh()
    index.merge_segments()
    assert segments() == [1, 1]
    for number in range(1, 6 * BATCH, 250):
        assert by_word(index, number) == by_vector(index, number) == {number}


@pytest.mark.parametrize("rows", [20, 2 * BATCH], ids=["scanned", "in LanceDB"])
def test_no_other_project_or_kind_crowds_out_a_row(home, rows):
    index = Index(home.index)
    add(index, 1, terms="ledger a b c d e f g")
    add(index, 2, kind=MEMORY, terms="ledger a b c d e f g")
    add(index, *range(3, rows), project="blog", terms="ledger ledger")
    assert [by_word(index, "ledger", kind=kind) for kind in (PASSAGE, MEMORY)] == [{1}, {2}]
    assert [by_vector(index, 7, kind=kind) for kind in (PASSAGE, MEMORY)] == [{1}, {2}]


@pytest.mark.parametrize("rows", [40, BATCH], ids=["scanned", "in LanceDB"])
def test_rows_that_are_set_apart_crowd_out_no_other_and_bring_no_more(home, rows):
    add(index := Index(home.index), *range(1, rows + 1))
    found = by_vector(index, 7, apart=set(range(1, 31)))
    assert [key == 7 or key > 30 for key in found] == [True, True]
    assert 7 in found


@pytest.mark.parametrize("removed", [30, 300])
def test_removed_rows_crowd_out_no_row_also_after_a_restart(home, removed):
    index = Index(home.index)
    add(index, *range(1, removed + 1), terms="ledger ledger")
    add(index, *range(removed + 1, 2 * BATCH), terms="ledger a b c d e f g")
    with index.catalog.transaction():
        index.catalog.remove(index.catalog.by_keys(range(1, removed + 1)))
    index.refresh()
    for each in (index, Index(home.index)):
        assert len(each.catalog.by_keys(by_word(each, "ledger"))) >= 10
        assert each.catalog.by_keys(by_vector(each, 1))


def test_a_long_rewound_turn_hides_nothing(dev):
    with Session(dev) as session:
        session.turn("How are amounts kept?", FACT)
        before = session.last
        session.turn("List the ledger amounts.")
        for number in range(BATCH + 100):
            session.reply(f"The ledger service has ledger amounts in ledger {number}.")
    with session:
        session.last = before
        session.turn("Never mind.", "Fine.")
    found = dev.call("search", query="ledger service amounts", folder=dev.shop, all_projects=False, limit=1)
    assert [each["text"] for each in found] == [FACT]


def test_a_single_turn_writes_nothing_to_the_tables(home):
    index = Index(home.index)
    add(index, *range(1, BATCH + 1))
    before = list(home.index.glob("tables-*/**/*"))
    add(index, BATCH + 1)
    assert list(home.index.glob("tables-*/**/*")) == before


@pytest.mark.parametrize("rows", [1, BATCH])
def test_a_search_keeps_to_its_project_whose_name_is_never_read_as_sql(home, rows):
    index = Index(home.index)
    add(index, *range(1, rows + 1), project="bob's app")
    assert by_word(index, 1, "bob's app") == {1}
    assert by_word(index, 1, "') OR (1=1") == by_vector(index, 1, "bob") == set()


def test_ids_are_printed_long_enough_to_be_unique(home):
    index = Index(home.index)
    add(index, 1)
    assert index.catalog.short_id(f"p{1:025}") == "p000000"
    add(index, 2)
    assert index.catalog.find(index.catalog.short_id(f"p{1:025}")).position == 1


def test_an_index_of_another_format_is_emptied(home):
    index = Index(home.index)
    add(index, 1)
    index.catalog.run(f"PRAGMA user_version = {FORMAT + 1}")
    assert Index(home.index).catalog.projects() == {}


def test_tables_that_outlive_their_catalog_are_not_believed(home):
    index = Index(home.index)
    add(index, *range(1, BATCH + 1))
    index.catalog.close()
    index.catalog.path.unlink()
    add(index := Index(home.index), 7, 1, *range(BATCH, 3 * BATCH))
    assert (by_word(index, 7), by_word(index, 1)) == ({1}, {2})


@pytest.mark.parametrize("pattern", ["*/data/*", "*/_indices/*/*.lance", "*/_indices/*/*.idx"])
def test_a_table_with_rubbish_in_the_middle_of_a_file_is_written_again(home, pattern):
    add(Index(home.index), *(numbers := range(1, BATCH + 1)))
    damaged = list(home.index.glob(f"tables-*/{pattern}"))
    for path in damaged:
        with path.open("r+b") as file:
            file.write(random.Random(1).randbytes(file.seek(path.stat().st_size // 4)))
    (index := Index(home.index)).refresh()
    assert damaged
    assert not any(path.exists() for path in damaged)
    for number in numbers[::100]:
        assert by_word(index, number) == by_vector(index, number) == {number}


def test_a_catalog_that_is_damaged_past_its_first_pages_is_emptied(home):
    index = Index(home.index)
    add(index, *range(1, BATCH))
    index.catalog.close()
    content = index.catalog.path.read_bytes()
    index.catalog.path.write_bytes(content[: len(content) // 2].ljust(len(content), b"\xff"))
    assert Index(home.index).catalog.select("1") == []


def test_damage_that_no_search_meets_is_found_soon_after_the_start(tmp_path):
    with InProcess(tmp_path) as mind:
        mind.converse("shop", FACT)
        catalog = mind.state.index.catalog
        page = catalog.value("SELECT rootpage FROM sqlite_schema WHERE name = 'message_times'")
        catalog.run("PRAGMA wal_checkpoint(TRUNCATE)")
        copy = bytearray(catalog.path.read_bytes())
    copy[(page - 1) * 4096 : page * 4096] = bytes(4096)
    catalog.path.write_bytes(copy)
    shutil.copytree(mind.home.root, tmp_path / "later" / ".memshare")  # Away from the first connections' caches.
    with InProcess(tmp_path / "later") as mind:
        assert not mind.state.index.catalog.is_intact()
        with time_machine.travel(time.time() + FIRST_CHECK_SECONDS):
            assert mind.call("ingest", paths=[], wait=True)["passages"] == 1
        assert mind.state.index.catalog.is_intact()


@pytest.fixture(scope="module")
def stocked():
    """An installation and its project, with enough passages that LanceDB has some."""
    with Sandbox(MEMSHARE_MODEL="none") as box:
        box.install()
        box.converse(project := box.project(), FACT, *(f"Shelf {number} is stocked." for number in range(BATCH)))
        yield box, project


@pytest.mark.slow
@pytest.mark.parametrize("pattern", ["passages.db*", "*/*/data/*", "*/*/_indices/*/*", "*/*/_versions/*"])
def test_a_damaged_index_mends_itself(stocked, pattern):
    box, project = stocked
    box.settle()
    box.run("server", "stop")
    damaged = list((box.data / "index").glob(pattern))
    assert damaged
    for path in damaged:
        path.write_bytes(path.read_bytes()[:30])
    assert eventually(lambda: FACT in box.recall(project, "how does the ledger service keep amounts?"))


def test_a_session_file_deleted_by_hand_leaves_no_trace_in_the_index(common):
    session = common.converse(common.project(), "The numbat gateway listens on port 7311.")
    common.settle()
    next(common.data.glob(f"agents/*/sessions/{session}.jsonl")).unlink()
    common.settle()
    assert common.files_holding("numbat") == []


def test_an_index_deleted_under_the_server_comes_back_with_the_same_ids(common):
    project = common.project()
    common.converse(project, FACT)
    before = common.report("search", "ledger", cwd=project)
    shutil.rmtree(common.data / "index")
    common.settle()
    assert common.report("search", "ledger", cwd=project) == before
    assert before[0]["text"] == FACT
