import gc
import json
import os
import time

import pytest
import time_machine

from memshare.home import Home
from memshare.store import backups, recovery
from memshare.store.database import Database
from tests.support.in_process import InProcess

PORT = "The walrus gateway listens on port 7311."
SAID = "Callbacks arrive twice because the provider retries."


def damage(box, how):
    box.run("server", "stop")
    box.report("status")  # The last connection to close empties the write-ahead log into the file.
    content = (path := box.data / "memory.db").read_bytes()
    damaged = {"header": b"rubbish" * 1000, "pages": content[:4096] + b"\xff" * (len(content) - 4096)}[how]
    path.write_bytes(damaged)
    return damaged


def test_a_damaged_database_is_set_aside_and_the_backup_is_offered(installed):
    box, shop = installed, installed.project("shop", "https://github.com/acme/shop")
    first = box.remember(shop, PORT, "--replaces", box.remember(shop, "Pelicans relay the traffic."))
    for text in ("Herons sign the releases.", "Fonts are served by us.", "The audit starts tomorrow."):
        box.remember(shop, text)
    backups.take(Home(box.data), Database(Home(box.data)))
    gc.collect()  # This closes the connection.
    box.remember(shop, "Staging follows trunk.", "--pin")
    file = box.data / "memories" / "project" / "shop.md"
    file.write_text(file.read_text().replace("Herons", "Egrets"))
    box.converse(shop, SAID)
    current, everything = sorted(box.listed(shop)), sorted(box.listed(shop, "--all"))

    damaged = damage(box, "pages")
    assert "`memshare recover`" in box.failures()["data"]
    assert "`memshare recover`" in json.loads(box.briefing(shop))["systemMessage"]
    assert sorted(box.listed(shop, "--all")) == everything
    assert SAID in box.recall(shop, "why do callbacks arrive twice?")
    box.remember(shop, meanwhile := "Refunds need approval.")

    box.run("recover")
    assert box.failures() == {}
    assert sorted(box.listed(shop)) == sorted([*current, meanwhile])
    assert [old["text"] for old in box.report("show", first)["supersedes"]] == ["Pelicans relay the traffic."]
    assert [memory["text"] for memory in box.report("list", cwd=shop) if memory["pinned"]] == ["Staging follows trunk."]
    assert box.found(shop, "walrus gateway") == [PORT]
    assert box.found(shop, "provider retries") == [SAID]
    assert [path.read_bytes() for path in box.data.glob("memory.db.damaged-*[0-9]")] == [damaged]
    assert "nothing to recover" in box.run("recover", check=False).stderr
    assert "may still hold the text" in box.run("forget", first).stderr


@pytest.mark.parametrize("command", ["list", "uninstall-hooks"])
def test_with_no_backup_commands_still_work(installed, command):
    shop = installed.project()
    installed.remember(shop, PORT)
    damage(installed, "header")
    done = installed.run(command, cwd=shop)
    if command == "list":
        assert PORT in done.stdout
        assert "There is no backup" in done.stderr
    else:
        assert "memshare" not in installed.settings.read_text()


def test_a_file_that_is_missing_or_locked_is_not_damaged(tmp_path):
    assert not recovery.is_damaged(tmp_path / "missing.db")
    with InProcess(tmp_path) as mind, mind.state.database.transaction():
        assert not recovery.is_damaged(mind.home.database)


def test_a_backup_is_taken_daily_while_memories_change(tmp_path):
    with InProcess(tmp_path) as mind:
        mind.call("remember", text=PORT, folder=mind.folder("shop"))
        counts = []
        for hours in (0, 2, 3, 50):
            with time_machine.travel(time.time() + hours * 3600):
                if backups.is_due(mind.home, mind.state.database):
                    backups.take(mind.home, mind.state.database)
            counts.append(len(backups.of(mind.home)))
    assert counts == [0, 1, 1, 1]


@pytest.mark.parametrize("loss", ["deleted", "cut short"])
def test_a_session_goes_on_after_its_file_was_lost(tmp_path, loss):
    rule = "From now on, always run the linter before you commit."
    with InProcess(tmp_path) as mind:

        def found(query):
            wanted = {"folder": mind.folder("shop"), "all_projects": False, "limit": 10}
            return {result["text"] for result in mind.call("search", query=query, **wanted)}

        session = mind.converse("shop", SAID, "A long reply. " * 100)
        mind.distill()
        [path] = mind.home.session_files()
        path.unlink() if loss == "deleted" else os.truncate(path, path.stat().st_size // 2)
        mind.call("ingest", paths=[], wait=True)
        assert (SAID in found("provider retries")) == (loss == "cut short")

        mind.converse("shop", rule, session=session)
        assert rule in found("linter")
        assert mind.distill()["added"] == 1

        path.unlink()
        assert mind.call("forget", how="session", values=[session], preview=False)["memories"] == 1
        assert found("linter") == set()
