"""Publishing into memory-lancedb-pro's table, with a mock of its embedding endpoint."""

import json
import os
import subprocess
import time

import pytest

from tests.support.mock_api import vector
from tests.support.sandbox import eventually

OLD, NEW = "Staging deploys from the develop branch.", "Staging deploys from the release branch."
KEY = "jina_dummy_key"


@pytest.fixture
def pro(claw, api):
    claw.use_table(api)
    (claw.state / ".env").write_text(f"JINA_API_KEY={KEY}\n")
    return claw


def ours(claw):
    return {text: row for text, row in claw.rows().items() if "memshare" in json.loads(row["metadata"])}


def test_memories_are_published_on_request_then_superseded_and_forgotten(with_either_table, api):
    pro = with_either_table
    (pro.state / ".env").write_text(f"JINA_API_KEY={KEY}\n")
    box, shop, theirs = pro.box, pro.box.project("shop"), pro.rows()
    files = pro.snapshot(pro.table_folder)
    old = box.remember(shop, OLD)
    assert "memshare connect openclaw --publish" in pro.connect()
    box.run("distill")
    assert (api.embedded, pro.snapshot(pro.table_folder)) == ([], files)

    pro.connect("--publish")
    [(text, row)] = ours(pro).items()
    assert (text, row["scope"]) == (f"{OLD} (project shop)", "global")
    assert row["vector"] == pytest.approx(vector(text))
    assert api.embedded == [
        {
            "model": "jina-embeddings-v5-text-small",
            "input": [text],
            "encoding_format": "float",
            "normalized": True,
            "task": "retrieval.passage",
            "authorization": f"Bearer {KEY}",
        }
    ]
    # A Lance file ends in its format's number. The plugin cannot read a newer one than its own.
    assert len({path.read_bytes()[-8:] for path in pro.table_folder.glob("*/data/*")}) == 1

    new = box.remember(shop, NEW, "--replaces", old)
    box.run("distill")
    states = {text: json.loads(row["metadata"])["state"] for text, row in ours(pro).items()}
    assert states == {f"{OLD} (project shop)": "archived", f"{NEW} (project shop)": "confirmed"}
    box.run("distill")
    assert len(api.embedded) == 2

    box.run("forget", new, cwd=shop)
    assert pro.rows() == theirs
    assert files.items() <= pro.snapshot(pro.table_folder).items()
    assert len(list(pro.table_folder.glob("*/_indices/*"))) == 1
    assert box.files_holding(KEY) == []


def test_work_stays_queued_without_a_key_or_an_endpoint(pro, api):
    box = pro.box
    box.remember(box.project(), NEW)
    (pro.state / ".env").unlink()
    pro.connect("--publish")
    assert "needs JINA_API_KEY" in box.failures()["openclaw"]
    api.embedding_status = 401
    box.run("distill", check=False, JINA_API_KEY=KEY)
    assert "HTTP 401" in box.failures()["openclaw"]
    assert ours(pro) == {}
    api.embedding_status = 200
    box.run("distill")
    assert len(ours(pro)) == 1
    assert box.failures() == {}
    assert box.files_holding(KEY) == []


def test_rows_are_taken_back_on_exclusion_and_disconnect_and_not_forced_on_openclaw(pro):
    box, shop, theirs = pro.box, pro.box.project("shop"), pro.rows()
    box.remember(shop, NEW)
    for text in ("I like tabs.", "I work in Oslo."):
        box.remember(shop, text, "--scope", "user")
    pro.connect("--publish")
    pro.table().delete("text = 'I like tabs.'")
    box.run("exclude", cwd=shop)
    box.run("distill")
    assert list(ours(pro)) == ["I work in Oslo."]
    box.run("disconnect", "openclaw")
    assert pro.rows() == theirs


def test_the_plugins_lock_is_waited_for_unless_it_is_stale(pro, api):
    box, project, lock = pro.box, pro.box.project(), pro.table_folder / ".memory-write.lock.lock"
    pro.connect("--publish")
    box.remember(project, NEW)
    lock.mkdir()
    with subprocess.Popen([box.executable, "distill"], env=box.env, cwd=box.home, stdout=subprocess.DEVNULL):
        assert eventually(lambda: os.utime(lock) or api.embedded)
        assert not eventually(lambda: ours(pro), 1)
        os.utime(lock, (time.time() - 20,) * 2)
    assert len(ours(pro)) == 1
    assert not lock.exists()
