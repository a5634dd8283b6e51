"""A project stays one, however its remote is spelt and wherever a session starts."""

import subprocess
import unicodedata
import uuid
from pathlib import Path

import pytest

from memshare.capture import intake
from memshare.capture.entry import Entry
from memshare.errors import MemshareError
from memshare.privacy import exclusions
from memshare.projects import projects, remotes
from memshare.projects.projects import Project
from memshare.store import summaries
from memshare.store.cursors import Turn
from memshare.store.migrations import m005_projects
from tests.support import transcript
from tests.support.answers import answer
from tests.support.machine import REMOTE, settle

AZURE = "dev.azure.com/acme/retail/_git/shop"
OVER_443 = "ssh://git@ssh.github.com:443/acme/shop.git"
GATE, ASK_GATE = "The warehouse gate opens at 06:40.", "when does the warehouse gate open?"
DISCOUNT, ASK_DISCOUNT = "The wholesale discount is 37 percent.", "what is the wholesale discount percent?"
DECISION = "From now on, always use Postgres for the billing database."
SSH_CONFIG = """
Include conf.d/*
Host work *-acme !not-acme  # The second account.
    HostName=GitHub.com
Host git.example.com
    HostName bastion.example.net
Host nas tunnel
    HostName 127.0.0.1
Match exec "false"
    HostName elsewhere.example.com
"""


@pytest.fixture(autouse=True)
def user_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(home := tmp_path / "user"))
    (home / ".ssh/conf.d").mkdir(parents=True)
    (home / ".ssh/config").write_text(SSH_CONFIG)
    (home / ".ssh/conf.d/lab").write_text('host lab\n  hostname "git.lab.example.org"\n')
    return home


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("https://acme@dev.azure.com/acme/retail/_git/shop", AZURE),
        ("git@ssh.dev.azure.com:v3/acme/retail/shop", AZURE),
        ("acme@vs-ssh.visualstudio.com:v3/acme/retail/shop", AZURE),
        ("https://acme.visualstudio.com/DefaultCollection/Retail/_git/_optimized/shop", AZURE),
        ("https://dev.azure.com/acme/_git/shop", "dev.azure.com/acme/shop/_git/shop"),
        (OVER_443, REMOTE),
        ("ssh://git@altssh.gitlab.com:443/acme/shop.git", "gitlab.com/acme/shop"),
        ("https://bitbucket.example.com/scm/acme/shop.git", "bitbucket.example.com/acme/shop"),
        ("work:acme/shop.git", REMOTE),
        ("git@github.com-acme:acme/shop.git", REMOTE),
        ("git@lab:acme/shop.git", "git.lab.example.org/acme/shop"),
        ("git@not-acme:acme/shop.git", "not-acme/acme/shop"),
        ("git@git.example.com:acme/shop.git", "git.example.com/acme/shop"),
        ("git@tunnel:acme/shop.git", "tunnel/acme/shop"),
    ],
)
def test_a_remote_is_named_for_its_repository(url, name):
    assert remotes.name(remotes.spelling(url)) == remotes.name(name) == name


def test_a_shorthand_of_gits_own_is_expanded(laptop, user_home):
    (user_home / ".gitconfig").write_text('[url "https://github.com/"]\n\tinsteadOf = gh:\n')
    assert projects.resolve(laptop.state.database, laptop.clone("second", "gh:acme/shop")).id == REMOTE


@pytest.fixture
def as_before(monkeypatch):
    """Name remotes as earlier formats did."""

    def run(machine, action):
        with monkeypatch.context() as patch:
            patch.setattr(remotes, "name", str)
            result = action()
        m005_projects.add_spellings(machine.state.database)
        return result

    return run


def test_what_is_stored_under_another_spelling_belongs_to_every_clone(laptop, as_before):
    laptop.clone("second", OVER_443)
    session, id = as_before(laptop, lambda: (laptop.converse("second", GATE), laptop.remember(DISCOUNT, "second")))
    for clone in ("shop", "second"):
        assert "06:40" in laptop.recall(clone, ASK_GATE)
        assert "37" in laptop.briefing(clone)
    laptop.remember("The wholesale discount is 40 percent.", replaces=id)
    laptop.forget(laptop.shop, how="project")
    assert (laptop.said(session), laptop.active()) == ("", [])


def test_a_machine_that_goes_on_with_another_spelling_is_followed(laptop, desktop, as_before):
    desktop.clone("shop", OVER_443)
    for text in (GATE, DISCOUNT):
        as_before(desktop, lambda text=text: (desktop.remember(text), desktop.sync()))
        laptop.sync()
        assert text in laptop.briefing("shop")


def test_a_clone_that_goes_its_own_way_cannot_erase_under_either_spelling(laptop, as_before):
    laptop.clone("second", OVER_443)
    as_before(laptop, lambda: laptop.remember(GATE, "second"))
    laptop.briefing("shop")
    laptop.forget(laptop.clone("second", "https://github.com/other/store"), how="project")
    assert GATE in laptop.briefing("shop")


@pytest.mark.parametrize(
    "exclusion", ["ssh.dev.azure.com/v3/acme", "dev.azure.com/acme/retail", "acme.visualstudio.com/retail"]
)
def test_an_exclusion_holds_in_any_spelling(exclusion):
    assert exclusions.cover([exclusion], Project(AZURE, Path("/shop"), Path("/shop")))


def test_case_and_unicode_form_count_in_an_exclusion_only_between_two_real_folders(tmp_path):
    (folder := tmp_path / "Café" / "shop").mkdir(parents=True)
    project, other = Project(str(folder), folder, folder, ()), tmp_path / unicodedata.normalize("NFD", "CAFÉ")
    assert exclusions.cover([str(other)], project)
    other.mkdir(exist_ok=True)
    assert exclusions.cover([str(other)], project) == other.samefile(folder.parent)


def test_a_submodule_reads_its_superproject_and_another_clone_of_it_does_not(laptop, monkeypatch):
    for name in ("shop/parser", "shop/unlisted", "parser"):
        laptop.clone(name, f"https://example.com/{Path(name).name}")
    Path(laptop.shop, ".gitmodules").write_text('[submodule "p"]\n\tpath = parser\n')
    laptop.remember(DISCOUNT, "parser")
    laptop.briefing("shop/parser")
    session = laptop.converse("shop", GATE)
    assert "06:40" in laptop.recall("shop/parser", ASK_GATE)
    assert "37" in laptop.briefing("shop/parser")
    assert not laptop.recall("parser", ASK_GATE) + laptop.recall("shop/unlisted", ASK_GATE)
    assert not any("former" in line for line in laptop.forget(laptop.folder("shop/parser"), how="project")["left"])
    assert laptop.said(session) == GATE
    monkeypatch.setattr(subprocess, "run", None)
    assert projects.resolve(laptop.state.database, laptop.folder("shop/parser")).id == "example.com/parser"


def test_what_is_remembered_in_the_home_folder_holds_everywhere(laptop, user_home):
    assert laptop.call("remember", text=GATE, folder=str(user_home))["scope"] == "user"
    assert laptop.call("remember", text=DISCOUNT, folder=str(user_home), scope="project")["scope"] == "project"
    laptop.configure(exclude=[str(user_home)])
    with pytest.raises(MemshareError, match="excluded"):
        laptop.call("remember", text=DECISION, folder=str(user_home))


@pytest.fixture
def toured(laptop):
    """A session that starts in `code`, and goes into two repositories there."""
    session, start = str(uuid.uuid4()), laptop.folder("code")
    ledger, store = (laptop.clone(f"code/{name}", f"https://example.com/{name}") for name in ("ledger", "store"))
    turns = [(start, "Hello there.", "Hello."), (ledger, GATE, "Noted.", DECISION, "Good."), (store, DISCOUNT, "Fine.")]
    records = [record for folder, *said in turns for record in transcript.conversation(folder, session, *said)]
    transcript.append(path := laptop.root / "transcripts" / f"{session}.jsonl", *records)
    laptop.call("ingest", paths=[str(path)], wait=True)
    laptop.distill()
    return session


def test_work_from_a_folder_above_is_found_in_both_and_nothing_later_is_shared(laptop, toured):
    laptop.converse("code/ledger", "The night courier is called Quillon.")
    for place in ("code", "code/ledger"):
        assert "06:40" in laptop.recall(place, ASK_GATE)
        assert "Postgres" in laptop.briefing(place)
    assert "37" in laptop.recall("code/store", ASK_DISCOUNT)
    assert "37" not in laptop.recall("code/ledger", ASK_DISCOUNT)
    assert "Quillon" not in laptop.recall("code", "what is the night courier called?")
    assert "37 percent" not in laptop.recall("code", ASK_DISCOUNT, toured)


def test_work_from_a_folder_above_reaches_the_repository_on_another_machine(laptop, desktop, toured):
    desktop.clone("ledger", "https://example.com/ledger")
    settle(laptop, desktop)
    assert "Postgres" in desktop.briefing("ledger")
    desktop.forget(desktop.folder("ledger"), how="project")
    settle(desktop, laptop)
    assert (laptop.holds("06:40"), laptop.holds("wholesale")) == (False, True)


@pytest.mark.parametrize("how", ["session", "project"])
def test_forgetting_the_session_or_its_folder_takes_its_work_in_the_repositories(laptop, toured, how):
    laptop.forget(toured[:8] if how == "session" else laptop.folder("code"), how=how)
    assert not any(map(laptop.holds, ["06:40", "wholesale", "Postgres"]))


def test_the_folder_above_is_told_where_its_own_work_in_a_repository_stands(laptop):
    session, start = str(uuid.uuid4()), laptop.folder("code")
    ledger = laptop.clone("code/ledger", "https://example.com/ledger")
    records = transcript.conversation(start, session, "Hello there.", "Hello.")
    done = "The refund endpoint now accepts an amount, and rejects one that is above the captured total."
    records += transcript.conversation(ledger, session, "Add partial refunds to the payments API.", done)
    transcript.append(path := laptop.root / "transcripts" / f"{session}.jsonl", *records)
    laptop.call("ingest", paths=[str(path)], wait=True)
    laptop.converse("code/ledger", "Add a night courier called Quillon.", done)
    assert ("partial refunds" in laptop.briefing("code"), "Quillon" in laptop.briefing("code")) == (True, False)


def test_a_repository_sees_none_of_the_sessions_other_work(laptop, toured):
    assert [path.stem for path in laptop.home.session_files()] == [toured]
    seen = laptop.call("search", query="gate", folder=laptop.folder("code/ledger"), all_projects=False, limit=20)
    timeline = laptop.call(
        "timeline", folder=laptop.folder("code/ledger"), since=None, until=None, branch=None, all_projects=False
    )
    for text in (str(seen), str(timeline), laptop.briefing("code/ledger")):
        assert ("wholesale" in text, "Hello" in text) == (False, False)


def test_a_model_reads_and_sums_up_each_projects_work_apart(laptop, toured, api):
    api.usual = answer(done="Looked around.")
    laptop.configure(llm="openai", llm_url=f"{api.url}/v1")
    laptop.distill()
    [gate] = [text for text in map(str, api.requests) if "06:40" in text]
    assert "wholesale" not in gate
    summarised = {each.project for each in summaries.select(laptop.state.database) if each.session == toured}
    assert summarised >= {"example.com/ledger", "example.com/store"}


def test_a_turn_is_left_out_from_its_edit_in_an_excluded_repository_on(laptop):
    start, secret = laptop.folder("code"), laptop.clone("code/secret", "https://example.com/secret")
    laptop.configure(exclude=["example.com/secret"])
    said = [
        ("user", "Go on."),
        ("edit", f"{secret}/okapi.py"),
        ("assistant", "The okapi is done."),
        ("user", "Thanks."),
    ]
    entries = [
        Entry(text, kind, text, 1e9, start, opens_turn="prompt" if kind == "user" else None) for kind, text in said
    ]
    policy = laptop.state.policy().for_session("one")
    kept, _ = intake.sift(policy, projects.resolve(policy.database, start), entries, Turn())
    assert [entry.text for entry in kept] == ["Go on.", "Thanks."]


def test_an_imported_session_keeps_the_project_of_each_entry(laptop, desktop, toured):
    for name in ("ledger", "store"):
        desktop.clone(name, f"https://example.com/{name}")
    desktop.take(laptop.export())
    desktop.call("ingest", paths=[], wait=True)
    assert "06:40" in desktop.recall("ledger", ASK_GATE)
    assert "37" not in desktop.recall("ledger", ASK_DISCOUNT)
    desktop.forget(desktop.folder("ledger"), how="project")
    assert (desktop.holds("06:40"), desktop.holds("wholesale")) == (False, True)


@pytest.mark.parametrize("odd", ["/a\0b/c.py", "/" + "x" * 5000, "relative/c.py"])
def test_an_odd_path_fails_nothing(laptop, odd):
    start = projects.resolve(laptop.state.database, laptop.folder("code"))
    laptop.configure(exclude=["example.com/other"])
    entries = [Entry("a", "user", GATE, 1e9, odd, opens_turn="prompt"), Entry("b", "edit", odd, 1e9, odd)]
    kept, _ = intake.sift(laptop.state.policy().for_session("s"), start, entries, Turn())
    assert kept[0].text == GATE
