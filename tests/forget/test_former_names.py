"""A changed remote is a new name for one project, or the parting of two."""

import shutil
from pathlib import Path

from tests.support.machine import REMOTE, settle

EARLIER, LATER = "The warehouse gate opens at 06:40.", "The wholesale discount is 37 percent."
ASK_EARLIER, ASK_LATER = "when does the warehouse gate open?", "what is the wholesale discount percent?"
NEW_REMOTE = "https://github.com/other/store"


def change_remote(machine, name="shop"):
    machine.clone(name, NEW_REMOTE)
    machine.briefing(name)


def test_a_clone_with_a_new_remote_keeps_what_it_knew_and_no_more(laptop):
    laptop.clone("client", f"https://{REMOTE}")
    session = laptop.converse("shop", EARLIER)
    laptop.remember("Invoices are numbered per country.", "client")
    change_remote(laptop, "client")
    laptop.converse("shop", LATER)
    laptop.remember(LATER)
    assert "06:40" in laptop.recall("client", ASK_EARLIER)
    assert "per country" in laptop.briefing("client")
    seen = laptop.call("search", query="wholesale", folder=laptop.folder("client"), all_projects=False, limit=9)
    listed = laptop.call("list_memories", folder=laptop.folder("client"), every_status=True)
    assert "wholesale" not in f"{laptop.recall('client', ASK_LATER)} {laptop.briefing('client')} {seen} {listed}"

    assert REMOTE in laptop.forget(laptop.folder("client"), how="project")["left"][0]
    assert (laptop.said(session), len(laptop.active())) == (EARLIER, 2)


def test_forgetting_the_original_leaves_the_clone(laptop):
    laptop.clone("client", f"https://{REMOTE}")
    laptop.briefing("client")
    change_remote(laptop, "client")
    session = laptop.converse("client", LATER)
    laptop.forget(laptop.shop, how="project")
    assert laptop.said(session) == LATER


def test_an_original_on_another_machine_is_neither_followed_nor_erased(laptop, desktop):
    desktop.remember(EARLIER)
    laptop.briefing("shop")
    settle(desktop, laptop)
    change_remote(laptop)
    laptop.forget(laptop.shop, how="project")
    settle(laptop, desktop)
    desktop.remember(LATER)
    settle(desktop, laptop)
    assert desktop.active() == [EARLIER, LATER]
    assert "wholesale" not in laptop.briefing("shop") + laptop.recall("shop", ASK_LATER)


def test_a_renamed_project_is_one_project_once_every_clone_has_the_name(laptop, desktop):
    session, id = laptop.converse("shop", EARLIER), laptop.remember("Only tags reach staging.")
    change_remote(laptop)
    desktop.remember(LATER)
    change_remote(desktop)
    settle(laptop, desktop)
    assert "wholesale" in laptop.briefing("shop")
    laptop.remember("Staging follows trunk.", replaces=id)
    laptop.forget(laptop.shop, how="project")
    assert (laptop.said(session), laptop.active()) == ("", [LATER])


def test_a_new_folder_in_the_place_of_a_moved_one_is_another_project(laptop):
    laptop.remember(EARLIER, "notes")
    shutil.move(laptop.folder("notes"), Path(laptop.root, "archive"))
    assert "06:40" in laptop.briefing("archive")
    laptop.remember(LATER, "notes")
    assert ("06:40" in laptop.briefing("notes"), "wholesale" in laptop.briefing("archive")) == (False, False)
    laptop.forget(laptop.folder("notes"), how="project")
    assert laptop.active() == [EARLIER]
