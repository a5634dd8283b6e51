"""Two people, each with a home and a clone of one repository."""

import pytest

from memshare.home import Home
from memshare.store.database import Database
from memshare.store.memories import Memories
from memshare.sync import team_file
from tests.support.sandbox import Sandbox

PORT = "The walrus gateway listens on port 7311."
QUESTION = "which port does the walrus gateway listen on?"


@pytest.fixture
def author(installed):
    installed.shop = installed.project("shop", "https://github.com/acme/shop")
    return installed


@pytest.fixture
def mate(author):
    """The author has shared one memory, and this is a fresh clone."""
    share(author, PORT)
    with Sandbox(MEMSHARE_MODEL="none") as box:
        box.install()
        box.git(box.home, "clone", author.shop, "shop")
        box.shop = box.home / "shop"
        box.git(box.shop, "remote", "set-url", "origin", "git@github.com:acme/shop.git")
        yield box


def share(box, *texts, options=()):
    ids = [box.remember(box.shop, text, *options) for text in texts]
    box.run("team", "share", *ids, cwd=box.shop)
    commit(box)
    return ids


def commit(box):
    box.git(box.shop, "add", "--all")
    box.git(box.shop, "commit", "-m", "memory")


def pull(box, other):
    box.git(box.shop, "pull", "--no-rebase", "--no-edit", other.shop)


def test_a_clone_adds_nothing_until_its_user_joins_and_then_follows_the_file(author, mate):
    assert mate.recall(mate.shop, QUESTION) + mate.briefing(mate.shop) == ""
    assert mate.files_holding("7311") == []
    mate.run("team", "join", cwd=mate.shop)
    assert f"team fact] {PORT}" in mate.recall(mate.shop, QUESTION)
    assert mate.recall(mate.project(), QUESTION) == ""

    [old] = author.report("list", cwd=author.shop)
    author.remember(author.shop, moved := PORT.replace("7311", "7400"), "--replaces", old["id"])
    assert [line["outdated"] for line in author.report("team", cwd=author.shop)["memories"]] == [True]
    [id] = share(author, moved)
    pull(mate, author)
    assert moved in mate.recall(mate.shop, QUESTION)
    assert mate.listed(mate.shop, "--all") == [moved]

    author.run("team", "unshare", id, cwd=author.shop)
    commit(author)
    pull(mate, author)
    assert mate.recall(mate.shop, QUESTION) == ""


def test_the_teams_rules_reach_the_briefing_and_subagents(author, mate):
    share(author, rule := "Never edit a migration that has been merged.")
    pull(mate, author)
    mate.run("team", "join", cwd=mate.shop)
    assert rule in mate.briefing(mate.shop)
    assert rule in mate.hook("SubagentStart", mate.shop, agent_id="helper")


def test_another_folder_that_claims_the_same_remote_is_not_read(mate):
    mate.run("team", "join", cwd=mate.shop)
    impostor = mate.project("impostor", "https://github.com/acme/shop")
    (impostor / team_file.NAME).write_text("- The walrus gateway listens on port 6666.\n")
    assert "6666" not in mate.recall(impostor, QUESTION)
    mate.run("team", "leave", cwd=mate.shop)
    assert mate.listed(mate.shop, "--all") == []


def test_two_peoples_additions_merge(author, mate):
    for box, ids in ((author, "048c"), (mate, "159d")):
        lines = [team_file.Line(f"m{id * 9}", f"Depot {id} ships by barge.", "fact") for id in ids]
        team_file.update(box.shop / team_file.NAME, lines, [])
        commit(box)
    pull(mate, author)
    assert len(mate.report("team", cwd=mate.shop)["memories"]) == 9


def test_the_order_of_sharing_does_not_change_the_file(tmp_path):
    lines = [
        team_file.Line(f"m{id}000000", f"Depot {id} ships by barge.", "fact") for id in ("a01", "a02", "a03", "001")
    ]
    for name, order in (("one", lines), ("other", lines[::-1])):
        for line in order:
            team_file.update(tmp_path / name, [line], [])
    assert (tmp_path / "one").read_text() == (tmp_path / "other").read_text()


@pytest.mark.parametrize("scope", ["core", "user"])
def test_personal_memories_are_refused(author, scope):
    ids = author.remember(author.shop, PORT), author.remember(author.shop, "Answer briefly.", "--scope", scope)
    assert f"is a {scope} memory" in author.run("team", "share", *ids, cwd=author.shop, check=False).stderr
    assert not (author.shop / team_file.NAME).exists()


def test_a_secret_that_was_stored_is_masked_on_the_way(author):
    id, token = author.remember(author.shop, PORT), "ghp_" + "a1B2c3" * 6
    memories = Memories(Database(Home(author.data)))
    memories.change(memories.find(id), "edited", "user", text=f"Deploy with {token} <!-- or not --> today.")
    [line] = author.report("team", "share", id, cwd=author.shop)["memories"]
    assert line["text"] == "Deploy with [REDACTED] <!-- or not --> today."
    assert token not in (author.shop / team_file.NAME).read_text()


def test_a_broken_file_gives_a_message_and_erases_nothing(mate):
    mate.run("team", "join", cwd=mate.shop)
    path, id = mate.shop / team_file.NAME, mate.remember(mate.project(), "Unrelated.")
    sound = path.read_bytes()
    broken = {
        "conflict markers": b"<<<<<<< HEAD\n- Ours.\n=======\n- Theirs.\n>>>>>>> main\n",
        "empty": b"",
        "UTF-8": sound.decode().encode("utf-16"),
    }
    for cause, content in broken.items():
        path.write_bytes(content)
        assert mate.listed(mate.shop) == [PORT]
        assert cause in mate.failures()["markdown"]
        assert cause in mate.run("team", "unshare", id, cwd=mate.shop, check=False).stderr
        assert path.read_bytes() == content
    path.unlink()
    (mate.home / "diary.md").write_text("- A private line.\n")
    path.symlink_to(mate.home / "diary.md")
    assert mate.listed(mate.shop) == [PORT]
    assert "not a plain file" in mate.failures()["markdown"]


def test_a_file_as_people_save_it_keeps_what_they_wrote(author):
    path = author.shop / team_file.NAME
    written = "\ufeff# Ours\n\nRead this first.\n\n## Decisions\n\n* Fonts are served\n  from our own domain.\n"
    written = written.replace("\n", "\r\n")
    path.write_bytes(written.encode())
    author.run("team", "join", cwd=author.shop)
    share(author, PORT)
    assert path.read_bytes().startswith(written.encode())
    listed = [(memory["text"], memory["type"], memory["origin"]) for memory in author.report("list", cwd=author.shop)]
    assert listed == [("Ours: Fonts are served from our own domain.", "decision", "team"), (PORT, "fact", "user")]


def test_a_teammates_line_that_the_user_has_too_is_there_once(mate):
    mate.run("team", "join", cwd=mate.shop)
    own = mate.remember(mate.shop, PORT)
    assert mate.listed(mate.shop) == [PORT]
    mate.remember(mate.shop, "The narwhal proxy took over from the old one.", "--replaces", own)
    assert PORT in mate.listed(mate.shop)
