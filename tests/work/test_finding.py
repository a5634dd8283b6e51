"""`sessions`, `about`, and the ids of sessions."""

import json
import re
import shlex

import pytest
from click.testing import CliRunner

from memshare.cli.commands import cli
from memshare.client import OPERATIONS
from memshare.errors import MemshareError
from tests.support.codex import Rollout
from tests.support.git import read, start
from tests.support.machine import Machine, settle
from tests.support.stories import GOAL, OPEN, refunds, search_box
from tests.support.work import Session


@pytest.fixture
def run(dev, monkeypatch):
    """Run a command in the shop, against the server's parts in this process."""

    def call(operation, *arguments, **options):
        names = OPERATIONS[operation.__name__].__code__.co_varnames[1:]
        return dev.call(operation.__name__, **dict(zip(names, arguments, strict=False)), **options)

    monkeypatch.setattr("memshare.server.remote.call", call)
    monkeypatch.setenv("MEMSHARE_HOME", str(dev.home.root))
    monkeypatch.chdir(dev.shop)
    return lambda *arguments: CliRunner().invoke(cli, arguments, catch_exceptions=False).stdout


def found(dev, query, all_projects=False):
    return dev.call("find_sessions", query=query, folder=dev.shop, all_projects=all_projects, limit=10)


def test_sessions_are_found_by_words_anywhere_in_them_by_branch_and_by_file(dev):
    first, second = refunds(dev, days_ago=3), search_box(dev, days_ago=2)
    with first:
        first.turn("Ask Ülrich about the 发票.", "I will.")
    other = refunds(dev, project="blog")
    expected = {
        "": [second, first],
        "partial ülrich 发票": [first],
        "search-box": [second],
        "web/search.ts": [second],
        "refunds.py webhook": [first],
        "refunds debounce": [],
        "%' OR 1=1 --": [],
    }
    for query, sessions in expected.items():
        assert [each["session"] for each in found(dev, query)] == [session.id for session in sessions]
    assert [each["session"] for each in found(dev, "webhook", all_projects=True)] == [other.id, first.id]


def test_each_agents_session_comes_with_the_command_that_resumes_it(dev):
    own = refunds(dev, days_ago=3, project="it's $HOME")
    with Rollout(dev) as rollout:
        rollout.turn("Check the refunds.", "They are fine.")
    assert [shlex.split(each["resume"]) for each in found(dev, "refunds", all_projects=True)] == [
        ["cd", dev.shop, "&&", "codex", "resume", rollout.id],
        ["cd", own.folder, "&&", "claude", "--resume", own.id],
    ]


def test_every_printed_session_id_opens_with_show(dev, run, tmp_path):
    with Machine(tmp_path / "desktop", dev.hub) as desktop:
        elsewhere = refunds(desktop, days_ago=2)
        desktop.distill()
        settle(desktop, dev)
    ids = {elsewhere.id, refunds(dev).id}
    ids |= {dev.converse("shop", "Check the refunds.", "Fine.", session=id) for id in ("main", "p1", "gamma-run")}
    printed = run("timeline") + run("timeline", "--open") + run("sessions") + run("about", "refunds")
    assert set(re.findall(r"· session (\S+)", printed)) == ids
    for id in ids:
        assert "refunds" in run("show", id)
        assert dev.call("show", id=id)["session"] == id


@pytest.fixture
def shop(dev):
    git = start(dev)
    git.commit("Round refunds down", {"payments/refunds.py": "1", "payments/old.py": ""}, 9)
    git.commit("Debounce the box", {"web/search.ts": "1", "payments/old.py": None}, 8)
    git("branch", "refunds")
    git("branch", "search-box")
    dev.remember("Refunds are rounded down in refunds.py.", type="decision", replaces=dev.remember("Refunds round up."))
    dev.remember("A refund in refunds.py must be idempotent.", type="lesson")
    dev.remember("The logo is teal.")
    return refunds(dev, days_ago=3), search_box(dev, days_ago=2)


@pytest.mark.parametrize("topic", ["refunds", "payments/refunds.py", "./payments/refunds.py", "refunds.py"])
def test_about_gathers_what_holds_now_on_a_topic_or_a_file(dev, shop, topic):
    page = dev.call("about", topic=topic, folder=dev.shop)
    assert page["path"] == (None if topic == "refunds" else "payments/refunds.py")
    assert {
        key: [item["text"] for item in page[key]] for key in ("decisions", "lessons", "other_memories", "commits")
    } == {
        "decisions": ["Refunds are rounded down in refunds.py."],
        "lessons": ["A refund in refunds.py must be idempotent."],
        "other_memories": [],
        "commits": ["Round refunds down"],
    }
    assert [(entry["goal"], entry["open"][0]) for entry in page["open"]] == [(GOAL, f"{OPEN}.")]
    assert [each["session"] for each in page["sessions"]] == [shop[0].id]


def test_about_takes_a_folder_a_deleted_file_and_says_when_it_knows_nothing(dev, shop, run):
    for path in ("payments/", "payments/old.py"):
        commits = json.loads(run("about", path, "--json"))["commits"]
        assert [item["text"] for item in commits] == ["Debounce the box", "Round refunds down"]
    assert run("about", "giraffes").startswith("Nothing is known about giraffes.")
    with pytest.raises(MemshareError, match="empty"):
        dev.call("about", topic=" ", folder=dev.shop)


def test_a_topics_many_passages_hide_none_of_its_memories(dev):
    dev.remember(text := "After a long talk with accounting we keep each refund for seven years, in cold storage.")
    dev.converse("shop", *(f"Refund {number} is a refund of a refund." for number in range(450)))
    assert [item["text"] for item in dev.call("about", topic="refund", folder=dev.shop)["other_memories"]] == [text]


def test_each_line_from_a_linked_project_names_it(dev, run):
    dev.clone("library", "https://example.com/acme/library")
    start(dev, "library").commit("Make the gate time out\n\nIt hung for ever, because the warehouse never answers.")
    read(dev, "library")
    dev.remember("The warehouse gate opens at 06:40.", "library")
    dev.converse("library", "Why is the warehouse gate slow?", "The warehouse gate is slow because it polls.")
    run("link", "../library")
    lines = dev.recall("shop", "what did we find out about the warehouse gate?").splitlines()[2:-1]
    assert lines
    assert all(" · acme/library] " in line for line in lines)
    assert run("about", "warehouse gate").count("example.com/acme/library") == 2
    assert run("search", "warehouse gate").count("example.com/acme/library") == 4


@pytest.mark.parametrize("known", [[], ["relay.go"], ["net/relay.go"], ["net/relay.go", "web/relay.go"]])
def test_a_files_name_matches_only_what_names_that_file(dev, known):
    git, others = start(dev), "Go to the relay. See myrelay.go, relay.go.bak and relay_test.go. Nope, it is in py."
    git.commit("Add it", dict.fromkeys(known, ""))
    git.commit(others, {"relay/main.go": ""})
    dev.remember(others)
    dev.remember(fact := "重试在relay.go里。")
    dev.converse("shop", others)
    session = dev.converse("shop", "Retries are in `relay.go`.")

    def about(topic):
        page = dev.call("about", topic=topic, folder=dev.shop)
        texts = [item["text"] for item in page["other_memories"] + page["commits"]]
        return texts + [each["session"] for each in page["sessions"]]

    assert about("relay.go") == [fact, *["Add it"] * bool(known), session]
    assert about("nope.py") == about("src/nope") == []
    assert others in about("relay go")


def test_a_path_matches_no_file_of_the_same_name_in_another_folder(dev):
    start(dev).commit("Add it", dict.fromkeys(["relay.go", "net/relay.go", "web/relay.go"], ""))
    net, web = (f"{folder}/relay.go retries." for folder in ("./net", f"{dev.shop}/web"))
    for text in (net, web, "The net is slow."):
        dev.remember(text)
    with Session(dev) as session:
        session.turn("Retry twice.")
        session.edit("net/relay.go")
    expected = {"net/relay.go": [net], "net/": [net], "web/relay.go": [web], "relay.go": [], "subnet/relay.go": []}
    for topic, texts in expected.items():
        page = dev.call("about", topic=topic, folder=dev.shop)
        assert [item["text"] for item in page["other_memories"]] == texts
        assert [each["session"] for each in page["sessions"]] == [session.id] * (texts == [net])
