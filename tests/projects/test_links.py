import json

import pytest
from click.testing import CliRunner

from memshare.cli.commands import cli

GATE, ASK_GATE = "The warehouse gate opens at 06:40.", "when does the warehouse gate open?"
DISCOUNT, ASK_DISCOUNT = "The wholesale discount is 37 percent.", "what is the wholesale discount percent?"


@pytest.fixture
def run(laptop, monkeypatch):
    monkeypatch.setenv("MEMSHARE_HOME", str(laptop.home.root))
    laptop.clone("library", "https://example.com/library")
    laptop.converse("library", GATE)
    laptop.converse("shop", DISCOUNT)

    def run(place, *arguments):
        monkeypatch.chdir(laptop.folder(place))
        result = CliRunner().invoke(cli, arguments)
        return str(result.exception or result.stdout)

    return run


def test_linked_projects_recall_from_each_other_until_they_are_unlinked(laptop, run):
    assert not laptop.recall("shop", ASK_GATE)
    run("shop", "link", "../library")
    assert "06:40" in laptop.recall("shop", ASK_GATE)
    assert "37" in laptop.recall("library", ASK_DISCOUNT)
    assert json.loads(run("shop", "link", "--json")) == [{"project": "example.com/library", "until": None}]
    run("library", "unlink", "git@github.com:acme/shop.git")
    assert not laptop.recall("shop", ASK_GATE) + laptop.recall("library", ASK_DISCOUNT)
    assert "not linked" in run("shop", "unlink", "../library")


def test_a_link_gives_no_briefing_no_right_to_erase_and_no_further_links(laptop, run):
    laptop.remember("Releases are cut on Tuesdays.", "library")
    run("shop", "link", "../library")
    run("blog", "link", "../shop")
    assert "Tuesdays" not in laptop.briefing("shop")
    assert not laptop.recall("blog", ASK_GATE)
    laptop.forget(laptop.shop, how="project")
    assert "06:40" in laptop.recall("library", ASK_GATE)


def test_a_link_outlives_a_new_remote_but_not_an_exclusion(laptop, run):
    run("shop", "link", "../library")
    laptop.clone("library", "https://example.com/renamed")
    laptop.converse("library", "The night courier is called Quillon.")
    assert "Quillon" in laptop.recall("shop", "what is the night courier called?")
    laptop.configure(exclude=["example.com/renamed"])
    assert not laptop.recall("shop", ASK_GATE)


def test_a_link_needs_another_project(run):
    assert "belongs to this project" in run("shop", "link", ".")
    assert "neither a folder nor" in run("shop", "link", "../libary")
