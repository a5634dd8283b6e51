import shutil
import time

import pytest
import time_machine

from memshare.errors import MemshareError
from memshare.store import summaries
from tests.support.machine import REMOTE, Machine, settle, text_in

PORT = "The walrus gateway listens on port 7311."
DEPLOYS = "Staging deploys from the release branch."
RULE = "From now on, always run the linter before you commit."


def history(machine, id):
    return [event.changes.get("text") for event in machine.memories.events("memory = ?", id)]


def test_a_memory_is_recalled_in_another_checkout_of_the_same_remote(laptop, hub, tmp_path):
    laptop.remember(PORT)
    laptop.remember("Answer in British English.", scope="core")
    assert laptop.sync()["sent"] >= 2
    with Machine(tmp_path / "desktop", hub, remote="git@GitHub.com:acme/shop.git") as desktop:
        assert desktop.sync()["received"]["memories"] == 2
        assert PORT in desktop.recall("shop", "which port does the walrus gateway listen on?")
        assert PORT in (desktop.home.memories / "project/shop.md").read_text()
        assert "British" in desktop.briefing("other")
        assert "7311" not in desktop.recall("other", "which port does the walrus gateway listen on?")


def test_a_sync_carries_only_what_changed(laptop, desktop):
    for number in range(5):
        laptop.remember(f"Warehouse{number} ships by barge{number}.")
    settle(laptop, desktop)
    laptop.remember(PORT)
    assert [machine.sync()["sent"] for machine in (laptop, desktop, laptop)] == [1, 0, 0]


def test_a_machine_writes_only_its_own_table(laptop, desktop, hub):
    laptop.remember(PORT)
    laptop.sync()
    before = {path: path.read_bytes() for path in hub.rglob("*") if path.is_file()}
    [own] = hub.iterdir()
    desktop.remember(DEPLOYS)
    desktop.sync()
    desktop.forget(*(memory.id for memory in desktop.memories.select()))
    desktop.sync()
    assert {path: path.read_bytes() for path in own.rglob("*") if path.is_file()} == before
    assert len(list(hub.iterdir())) == 2


def test_folders_with_no_remote_are_not_taken_for_one_project(laptop, desktop, tmp_path):
    (tmp_path / "scratch").mkdir()
    laptop.remember(PORT, "../scratch")
    settle(laptop, desktop)
    assert desktop.call("list_memories", folder=str(tmp_path / "scratch"), every_status=True) == []
    assert len(laptop.call("list_memories", folder=str(tmp_path / "scratch"), every_status=True)) == 1


def test_of_two_edits_one_wins_everywhere_and_the_other_stays_in_history(laptop, desktop):
    id = laptop.remember(PORT)
    settle(laptop, desktop)
    laptop.edit("7311", "7400")
    desktop.edit("7311", "7500")
    laptop.call("pin", id=id, pinned=True)
    settle(laptop, desktop)
    assert laptop.contents() == desktop.contents()
    assert laptop.active() == [PORT.replace("7311", "7500")]
    assert PORT.replace("7311", "7400") in history(desktop, id)
    assert desktop.call("show", id=id)["pinned"]


def test_an_edit_wins_over_what_it_saw_although_its_clock_is_a_year_behind(laptop, desktop):
    laptop.remember(PORT)
    settle(laptop, desktop)
    with time_machine.travel(time.time() - 365 * 86400):
        desktop.edit("7311", "7400")
        desktop.sync()
    settle(laptop, desktop)
    assert laptop.active() == desktop.active() == [PORT.replace("7311", "7400")]


def test_two_replacements_leave_one_current(laptop, desktop):
    id = laptop.remember(DEPLOYS)
    settle(laptop, desktop)
    laptop.remember("Staging follows trunk.", replaces=id)
    desktop.remember("Only tags reach staging.", replaces=id)
    settle(laptop, desktop)
    assert laptop.active() == desktop.active() == ["Only tags reach staging."]
    assert len(laptop.memories.select()) == 3


def test_the_same_statement_on_two_machines_becomes_one(laptop, desktop):
    laptop.remember(PORT, pin=True)
    desktop.remember(PORT.lower())
    settle(laptop, desktop)
    assert laptop.contents() == desktop.contents()
    assert [bool(memory.pinned) for memory in laptop.memories.select("status = 'active'")] == [True]


def test_two_machines_that_distil_one_transcript_make_one_memory(laptop, desktop):
    session = laptop.converse("shop", RULE, "I will.")
    copy = desktop.root / f"{session}.jsonl"
    copy.write_text((laptop.root / "transcripts" / copy.name).read_text().replace(laptop.shop, desktop.shop))
    desktop.call("ingest", paths=[str(copy)], wait=True)
    assert laptop.distill()["added"] == desktop.distill()["added"] == 1
    settle(laptop, desktop)
    assert laptop.contents() == desktop.contents()
    assert len(laptop.memories.select()) == 1


def test_a_statement_in_nearly_the_same_words_becomes_one_and_another_value_stays(laptop, desktop):
    laptop.remember("Run the linter on each commit.")
    laptop.remember(PORT)
    desktop.remember("Please run linter on each commit")
    desktop.remember(PORT.replace("walrus", "narwhal"))
    settle(laptop, desktop)
    assert laptop.contents() == desktop.contents()
    assert (sum("linter" in text for text in laptop.active()), len(laptop.active())) == (1, 3)


FIXED = "Yes: the handler now keeps the id of each callback that it has seen, and passes over a second one."


def test_summaries_travel_and_conversations_wait_for_both_sides_to_opt_in(laptop, desktop, hub):
    laptop.converse("shop", "Why do the callbacks arrive twice?", "The provider retries.", "Is it fixed?", FIXED)
    laptop.distill()
    settle(laptop, desktop)
    assert summaries.select(desktop.state.database) == summaries.select(laptop.state.database) != []
    assert "provider retries" not in text_in(hub)
    laptop.configure(sync_conversations="true")
    settle(laptop, desktop)
    assert not desktop.holds("provider retries")
    desktop.configure(sync_conversations="true")
    assert desktop.sync()["received"]["messages"] == 4
    assert desktop.passage("provider retries")
    assert desktop.distill()["sessions"] == 0
    assert desktop.sync()["sent"] == 0


def test_an_excluded_project_is_neither_sent_nor_taken(laptop, desktop, machine, hub):
    laptop.remember(PORT)
    laptop.configure(exclude=[REMOTE])
    desktop.remember(DEPLOYS)
    settle(laptop, desktop)
    assert "7311" not in text_in(hub)
    assert not laptop.holds(DEPLOYS)
    laptop.configure(exclude=[])
    settle(laptop, desktop)
    assert laptop.active() == desktop.active() == [DEPLOYS, PORT]


def test_a_forget_reaches_every_machine_and_then_the_hub(laptop, desktop, machine, hub):
    id, server = laptop.remember(PORT), machine("server")
    laptop.remember(DEPLOYS)
    settle(laptop, desktop, server)
    server.edit("7311", "7400")
    desktop.forget(id)
    settle(desktop, server, laptop)
    assert "walrus" not in text_in(hub)
    for each in (laptop, desktop, server, machine("newcomer")):
        each.sync()
        assert each.active() == [DEPLOYS]
        assert not each.holds("walrus")


def test_what_was_forgotten_can_be_remembered_again(laptop, desktop):
    id = laptop.remember(PORT)
    settle(laptop, desktop)
    desktop.forget(id)
    desktop.sync()
    with time_machine.travel(time.time() - 86400):
        laptop.sync()
        laptop.remember(PORT)
    settle(laptop, desktop)
    assert laptop.active() == desktop.active() == [PORT]


@pytest.mark.parametrize("how", ["ids", "session", "matching", "project"])
def test_forgetting_a_memory_or_its_source_takes_both_from_the_machine_that_heard_it(laptop, desktop, hub, how):
    for each in (laptop, desktop):
        each.configure(sync_conversations="true")
    session = laptop.converse("shop", RULE, "Understood.")
    laptop.distill()
    settle(laptop, desktop)
    [memory] = desktop.memories.select()
    values = {"ids": [memory.id], "session": [session], "matching": [desktop.shop, "linter"], "project": [desktop.shop]}
    desktop.forget(*values[how], how=how)
    settle(desktop, laptop)
    laptop.distill()
    assert not laptop.holds("linter")
    assert not desktop.holds("linter")
    assert "linter" not in text_in(hub)


@pytest.mark.parametrize("part", ["data", "_versions"])
@pytest.mark.parametrize("damage", ["missing", "empty", "half"])
def test_a_half_copied_table_is_read_later(laptop, desktop, machine, hub, part, damage):
    laptop.remember(PORT)
    laptop.sync()
    whole = {path: path.read_bytes() for path in hub.glob(f"*/{part}/*")}
    for path, content in whole.items():
        path.unlink() if damage == "missing" else path.write_bytes(content[: len(content) // 2 * (damage == "half")])
    server = machine("server")
    server.remember(DEPLOYS)
    server.sync()
    assert len(desktop.sync()["waiting"]) == 1
    assert desktop.active() == [DEPLOYS]
    for path, content in whole.items():
        path.write_bytes(content)
    assert desktop.sync()["waiting"] == []
    assert desktop.active() == [DEPLOYS, PORT]


def test_a_table_with_one_changed_byte_is_not_believed_and_is_written_anew(laptop, desktop, hub):
    laptop.remember(PORT)
    laptop.sync()
    [path] = hub.glob("*/data/*")
    assert b"7311" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"7311", b"7317"))
    assert len(desktop.sync()["waiting"]) == 1
    assert desktop.active() == []
    laptop.sync()
    assert desktop.sync()["waiting"] == []
    assert desktop.active() == [PORT]


def test_a_hub_that_was_wiped_or_put_back_is_filled_again(laptop, desktop, machine, hub, tmp_path):
    laptop.remember(PORT)
    settle(laptop, desktop)
    shutil.copytree(hub, tmp_path / "earlier")
    laptop.remember(DEPLOYS)
    laptop.sync()
    shutil.rmtree(hub)
    shutil.copytree(tmp_path / "earlier", hub)
    settle(laptop, desktop)
    assert desktop.active() == [DEPLOYS, PORT]
    shutil.rmtree(hub)
    hub.mkdir()
    settle(desktop, newcomer := machine("newcomer"))
    assert newcomer.active() == [DEPLOYS, PORT]


def test_a_copied_data_folder_gets_a_table_of_its_own(laptop, machine, hub, tmp_path):
    laptop.remember(PORT)
    laptop.sync()
    shutil.copytree(laptop.home.root, tmp_path / "copy" / ".memshare")
    copy = machine("copy")
    copy.remember(DEPLOYS)
    laptop.remember("Fonts are served from our own domain.")
    settle(laptop, copy)
    assert len(list(hub.iterdir())) == 2
    assert laptop.active() == copy.active()
    assert len(copy.active()) == 3


@pytest.mark.parametrize("is_database_lost", [False, True])
@pytest.mark.parametrize("is_synced_between", [False, True])
def test_a_forget_reaches_the_table_that_a_restored_folder_left_behind(
    laptop, machine, hub, tmp_path, is_database_lost, is_synced_between
):
    laptop.remember(PORT)
    laptop.remember(DEPLOYS)
    laptop.sync()
    lost = shutil.ignore_patterns(*["memory.db*", "memories"] * is_database_lost)
    shutil.copytree(laptop.home.root, tmp_path / "restored" / ".memshare", ignore=lost)
    restored = machine("restored")
    if is_synced_between or is_database_lost:
        restored.sync()
    restored.forget(restored.shop, "walrus", how="matching")
    assert restored.sync()["machines"] == len(list(hub.iterdir())) == 1
    assert ("walrus" in text_in(hub), DEPLOYS in text_in(hub)) == (False, True)
    laptop.remember("The original is still in use.")
    settle(laptop, restored)
    assert laptop.active() == restored.active() == [DEPLOYS, "The original is still in use."]
    assert "walrus" not in text_in(hub)


def test_a_drive_that_is_not_mounted_is_not_made(laptop, hub):
    laptop.sync()
    shutil.rmtree(hub)
    with pytest.raises(MemshareError, match="Mount it"):
        laptop.sync()
    assert not hub.exists()


def test_a_hub_with_a_newer_format_is_refused(laptop, hub):
    laptop.sync()
    [table] = hub.iterdir()
    shutil.copytree(table, hub / "memshare3-abcdef-1.lance")
    with pytest.raises(MemshareError, match="Upgrade memshare"):
        laptop.sync()


def test_more_machines_than_a_page_of_tables(laptop, desktop, hub):
    laptop.remember(PORT)
    laptop.sync()
    [table] = hub.iterdir()
    for number in range(14):
        shutil.copytree(table, hub / f"memshare2-{number:x}-1.lance")
    assert desktop.sync()["machines"] == 16
    assert desktop.active() == [PORT]
