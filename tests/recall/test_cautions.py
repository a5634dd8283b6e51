"""The check of a memory when it is used."""

import time

import pytest

from tests.support.git import read, start
from tests.support.machine import Machine, settle

RETRIES = "Retries are configured in payments/client.py, and nowhere else."
LATER = 7200


def cautions(dev, text=RETRIES):
    """Return what a search, a briefing and a recall each add to the memory."""
    read(dev)
    results = dev.call("search", query="retries", folder=dev.shop, all_projects=False, limit=9)
    blocks = dev.briefing("shop"), dev.recall("shop", "where are the retries configured?")
    assert all(text in block for block in blocks)
    added = {block.partition(text)[2].partition("\n")[0].strip(" ()") for block in blocks}
    return added | {found["caution"] or "" for found in results if found["text"] == text}


def test_a_memory_says_when_commits_have_changed_or_deleted_its_file(dev):
    git = start(dev)
    git.commit("Add the client", {"payments/client.py": "1", "web/client.py": "1"}, 9)
    dev.remember(RETRIES)
    git.commit("The work that the memory is about", {"payments/client.py": "2"})
    git.commit("Elsewhere", {"web/client.py": "2"}, at=time.time() + LATER)
    assert cautions(dev) == {""}
    for content in "34":
        git.commit("Tune it", {"payments/client.py": content}, at=time.time() + LATER)
    assert cautions(dev) == {"Since then, 2 commits changed payments/client.py."}
    git.commit("Drop it", {"payments/client.py": None}, at=time.time() + LATER + 9)
    assert cautions(dev) == {"Since then, a commit deleted or moved payments/client.py."}


@pytest.mark.parametrize("name", ["config/local.yaml", "Node.js", "client.py", "~/app/payments/client.py"])
def test_a_file_that_was_never_there_or_could_be_several_gets_no_caution(dev, name):
    dev.remember(text := f"Retries are configured in {name}, and nowhere else.")
    start(dev).commit("Add clients", {"payments/client.py": "1", "web/client.py": "1"}, at=time.time() + LATER)
    assert cautions(dev, text) == {""}


def test_a_fact_about_the_machine_is_marked_on_another(dev, tmp_path):
    dev.remember(fact := "This machine has no Docker, only Podman.", scope="user")
    assert f"] {fact}\n" in dev.briefing("blog")
    with Machine(tmp_path / "desktop", dev.hub) as desktop:
        settle(dev, desktop)
        assert f"{fact} (This was said on another machine.)" in desktop.briefing("blog")
