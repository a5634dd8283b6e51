import json
import sqlite3
from contextlib import closing

import pytest

from memshare.errors import MemshareError

OLD, NEW = "The cache timeout is 30 seconds.", "The cache timeout is 60 seconds."


def duplicate(mind, count):
    for _ in range(count + 1):
        mind.add("The office closes at six.")


def test_a_dry_run_says_what_a_dream_does_and_writes_nothing(mind):
    mind.fill()
    mind.outdate(1)
    before = mind.files(), mind.memories.revision()
    planned = mind.dream(dry_run=True)["changes"]
    assert (mind.files(), mind.memories.revision()) == before
    assert mind.call("dream_status")["last"] is None
    assert mind.dream()["changes"] == planned != []


@pytest.mark.parametrize(("count", "warnings"), [(3, 0), (4, 1), (7, 1)])
def test_over_30_percent_is_a_warning(mind, count, warnings):
    mind.fill()
    duplicate(mind, count)
    result = mind.dream()
    assert (result["outcome"], len(result["changes"])) == ("done", count)
    assert [note["kind"] for note in result["notes"]].count("warning") == warnings


def test_over_50_percent_is_only_proposed_until_it_is_accepted(mind):
    mind.fill()
    duplicate(mind, 8)
    before = mind.memories.select()
    assert mind.dream()["outcome"] == "proposed"
    assert mind.memories.select() == before
    assert "8 of 15 memories" in mind.page("dreams/PROPOSAL.md")
    assert "held back a dream" in json.loads(mind.briefing("shop"))["systemMessage"]
    assert "held back" not in mind.briefing("shop")
    assert len(mind.call("accept_dream")["changes"]) == 8
    assert not (mind.home.dreams / "PROPOSAL.md").exists()
    with pytest.raises(MemshareError, match="nothing to accept"):
        mind.call("accept_dream")


def test_undo_reverses_a_dream_keeps_what_came_since_and_is_respected(mind):
    mind.fill()
    mind.fill("decision")
    for text in (OLD, NEW):
        mind.add(text)
    before = mind.memories.select()
    assert {change["kind"] for change in mind.dream()["changes"]} == {"merged", "superseded"}
    mind.call("remember", text="Lunch is at noon.", folder=mind.folder("shop"))
    mind.dream()
    assert mind.call("undo_dream")["left"] == 0
    [since] = set(mind.memories.select()) - set(before)
    assert since.text == "Lunch is at noon."
    assert "· undone" in mind.page()
    assert OLD in mind.page("memories/project/shop.md").partition("## History")[0]
    assert mind.dream()["changes"] == []
    with pytest.raises(MemshareError, match="nothing to undo"):
        mind.call("undo_dream")


def test_undo_does_not_take_back_a_later_change_or_revive_what_is_outdated_since(mind):
    mind.fill()
    old, new, [shard] = mind.add(OLD), mind.add(NEW), mind.outdate(1)
    mind.dream()
    mind.call("remember", text="Nothing is cached.", folder=mind.folder("shop"), replaces=new)
    path = mind.home.memories / "project" / "shop.md"
    path.write_text("".join(line for line in path.read_text().splitlines(True) if "port 3100" not in line))
    assert mind.call("undo_dream")["left"] == 2
    assert mind.statuses(old, shard) == ["superseded", "archived"]


def test_an_undo_is_the_users_and_a_promotion_that_was_undone_shields_nothing(mind):
    mind.fill()
    old = mind.add(OLD, promoted=1.0)
    assert [change["kind"] for change in mind.dream()["changes"]] == ["lapsed"]
    mind.call("undo_dream")
    assert [(event.action, event.actor) for event in mind.memories.history([old])][-1] == ("undone", "user")
    mind.add(NEW)
    mind.dream()
    assert mind.statuses(old) == ["superseded"]


def test_backups_are_whole_and_bounded(mind):
    mind.fill()
    for number in range(7):
        mind.outdate(number)
        mind.dream()
    backups = sorted(mind.home.backups.iterdir())
    assert len(backups) == 5
    with closing(sqlite3.connect(backups[-1])) as backup:
        assert ("Shard 6 uses port 3100.", "active") in backup.execute("SELECT text, status FROM memories")


def test_a_failure_halfway_through_the_commit_leaves_nothing(mind):
    mind.fill()
    mind.outdate(1, 2)
    before = mind.memories.select(), mind.memories.revision()
    mind.state.database.run("CREATE TRIGGER full BEFORE INSERT ON dream_notes BEGIN SELECT raise(FAIL, 'full'); END")
    with pytest.raises(sqlite3.Error):
        mind.dream()
    assert (mind.memories.select(), mind.memories.revision()) == before
    assert mind.call("dream_status")["last"] is None


def test_forgotten_text_leaves_the_pages_and_the_backups(mind):
    mind.fill()
    secret = mind.add("The pelican contract was signed yesterday.", promoted=1e10)
    mind.outdate(1)
    mind.dream()
    with (mind.home.dreams / "DREAMS.md").open("a") as diary:
        diary.write("A note in the margin.\n")
    mind.call("forget", how="ids", values=[secret], preview=False)
    paths = [path for path in mind.home.root.rglob("*") if path.is_file()]
    assert [path for path in paths if b"pelican" in path.read_bytes()] == []
    assert "Invoices" in mind.page("dreams/2026-03-04.md")
    assert len(list(mind.home.backups.iterdir())) == 1


def test_pages_hold_no_markup_and_an_edited_one_is_set_aside(mind):
    mind.fill()
    mind.add("# <script>x</script> ![a](http://example.com/a.png) \x1b[31m broke yesterday", promoted=1e10)
    mind.home.promoted.write_text("- My own line.\n")
    mind.dream()
    assert "- \\# \\<script>x\\</script> ![a]\\(http://example.com/a.png)  [31m" in mind.page("memories/MEMORY.md")
    assert " <script>" not in mind.page()
    assert mind.page("dreams/backup/edited-MEMORY.md") == "- My own line.\n"
