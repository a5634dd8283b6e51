import shutil

import pytest

from memshare.store import index as index_module
from memshare.store.catalog import Passage
from memshare.store.index import Index
from tests.support.sandbox import eventually

FACT = "The ledger service keeps amounts as integer cents."


def add(index, number, project="shop"):
    with index.catalog.transaction():
        index.catalog.add(
            [Passage(0, f"p{number:025}", project, "s", "m", "user", 0, 0, number, 0, "", "x", f"w{number}")]
        )
    index.publish()


def test_old_versions_do_not_pile_up(home):
    index = Index(home.index)
    for number in range(100):
        add(index, number)
    assert len(list(home.index.rglob("*.manifest"))) < 20
    assert len(list(home.index.glob("*/*/data/*"))) < 20
    for reopened in (index, Index(home.index)):
        reopened.publish()
        assert sorted(reopened.start_keyword_search(["w0", "w99"], ["shop"], 10).result()) == [1, 100]


def test_a_project_name_is_never_read_as_sql(home):
    index = Index(home.index)
    add(index, 1, "bob's app")
    assert index.start_keyword_search(["w1"], ["bob's app"], 10).result() == [1]
    assert index.start_keyword_search(["w1"], ["') OR (1=1"], 10).result() == []


def test_ids_are_printed_long_enough_to_be_unique(home):
    index = Index(home.index)
    add(index, 1)
    assert index.catalog.short_id(f"p{1:025}") == "p000000"
    add(index, 2)
    assert index.catalog.find(index.catalog.short_id(f"p{1:025}")).position == 1


def test_an_index_of_another_format_is_emptied(home):
    index = Index(home.index)
    add(index, 1)
    index.catalog.run(f"PRAGMA user_version = {index_module.FORMAT + 1}")
    assert Index(home.index).catalog.projects() == {}


@pytest.mark.parametrize("pattern", ["passages.db*", "*/*/data/*", "*/*/_indices/*/*", "*/*/_versions/*"])
def test_a_damaged_index_mends_itself(common, pattern):
    project = common.project()
    common.converse(project, FACT)
    common.run("server", "stop")
    damaged = list((common.data / "index").glob(pattern))
    assert damaged
    for path in damaged:
        path.write_bytes(path.read_bytes()[:30])
    assert eventually(lambda: FACT in common.recall(project, "how does the ledger service keep amounts?"))


def test_an_index_deleted_under_the_server_comes_back_with_the_same_ids(common):
    project = common.project()
    common.converse(project, FACT)
    [before] = common.report("search", "ledger", cwd=project)
    shutil.rmtree(common.data / "index")
    common.settle()
    assert common.report("search", "ledger", cwd=project) == [before]
