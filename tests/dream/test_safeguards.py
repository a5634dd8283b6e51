import json
import sqlite3
from contextlib import closing

import pytest

from memshare.errors import MemshareError

OLD, NEW = "The cache timeout is 30 seconds.", "The cache timeout is 60 seconds."


def dated(mind, count):
    return [mind.add(f"Shard {number} was resized yesterday.") for number in range(count)]


def test_a_dry_run_says_what_a_dream_does_and_writes_nothing(mind):
    mind.fill()
    dated(mind, 1)
    before = mind.files(), mind.memories.revision()
    planned = mind.dream(dry_run=True)["changes"]
    assert (mind.files(), mind.memories.revision()) == before
    assert mind.call("dream_status")["last"] is None
    assert mind.dream()["changes"] == planned != []


@pytest.mark.parametrize(("count", "warnings"), [(2, 0), (3, 1), (6, 1)])
def test_over_30_percent_is_a_warning(mind, count, warnings):
    mind.fill()
    dated(mind, count)
    result = mind.dream()
    assert (result["outcome"], len(result["changes"])) == ("done", count)
    assert [note["kind"] for note in result["notes"]].count("warning") == warnings


def test_over_50_percent_is_only_proposed_until_it_is_accepted(mind):
    mind.fill()
    dated(mind, 7)
    before = mind.memories.select()
    assert mind.dream()["outcome"] == "proposed"
    assert mind.memories.select() == before
    assert "7 of 13 memories" in mind.page("dreams/PROPOSAL.md")
    assert "held back a dream" in json.loads(mind.briefing("shop"))["systemMessage"]
    assert "held back" not in mind.briefing("shop")
    assert len(mind.call("accept_dream")["changes"]) == 7
    assert not (mind.home.dreams / "PROPOSAL.md").exists()
    with pytest.raises(MemshareError, match="nothing to accept"):
        mind.call("accept_dream")


def test_undo_reverses_a_dream_keeps_what_came_since_and_is_respected(mind):
    mind.fill()
    mind.fill("decision")
    for text in (OLD, NEW, "Shard 1 was resized yesterday."):
        mind.add(text)
    before = mind.memories.select()
    assert {change["kind"] for change in mind.dream()["changes"]} == {"merged", "superseded", "dated"}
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


def test_undo_does_not_take_back_a_later_edit_or_revive_what_is_outdated_since(mind):
    mind.fill()
    old, new, [shard] = mind.add(OLD), mind.add(NEW), dated(mind, 1)
    mind.dream()
    mind.call("remember", text="Nothing is cached.", folder=mind.folder("shop"), replaces=new)
    path = mind.home.memories / "project" / "shop.md"
    path.write_text(path.read_text().replace("resized", "dropped"))
    assert mind.call("undo_dream")["left"] == 2
    assert mind.statuses(old) == ["superseded"]
    assert mind.show(shard)["text"] == "Shard 0 was dropped on 2026-03-03."


def test_backups_are_whole_and_bounded(mind):
    mind.fill()
    for number in range(7):
        mind.add(f"Shard {number} was resized yesterday.")
        mind.dream()
    backups = sorted(mind.home.backups.iterdir())
    assert len(backups) == 5
    with closing(sqlite3.connect(backups[-1])) as backup:
        assert ("Shard 6 was resized yesterday.",) in backup.execute("SELECT text FROM memories")


def test_a_failure_halfway_through_the_commit_leaves_nothing(mind):
    mind.fill()
    dated(mind, 2)
    before = mind.memories.select(), mind.memories.revision()
    mind.state.database.run("CREATE TRIGGER full BEFORE INSERT ON dream_notes BEGIN SELECT raise(FAIL, 'full'); END")
    with pytest.raises(sqlite3.Error):
        mind.dream()
    assert (mind.memories.select(), mind.memories.revision()) == before
    assert mind.call("dream_status")["last"] is None


def test_forgotten_text_leaves_the_pages_and_the_backups(mind):
    mind.fill()
    secret = mind.add("The pelican contract was signed yesterday.", promoted=1e10)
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
