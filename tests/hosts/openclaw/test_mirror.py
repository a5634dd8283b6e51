"""OpenClaw's notes, and memory-lancedb-pro's rows."""

import json
import time

import pytest

from memshare.hosts.openclaw import notes
from tests.support.sandbox import eventually

NOTES = """# MEMORY.md

## Home
- The router's admin page is on vlan 40.
  It needs the wired port.
- **Pronouns:** _(optional)_

預約牙醫要提前兩週。

## Promoted From Short-Term Memory (2026-12-20)
<!-- openclaw-memory-promotion:abc -->
- A promoted snippet [score=0.8 signals=3]

## Work
<!-- openclaw:dreaming:light:start -->
- Candidate: a dream
<!-- openclaw:dreaming:light:end -->
1. Invoices go out on Fridays.
"""


@pytest.mark.parametrize("saved", [NOTES, "\ufeff" + NOTES.replace("\n", "\r\n"), NOTES.rstrip()], ids=len)
def test_notes_are_cut_into_items_without_dreams_or_blanks(tmp_path, saved):
    (tmp_path / "MEMORY.md").write_bytes(saved.encode())
    assert [(*item.context, item.text) for item in notes.items(tmp_path / "MEMORY.md")] == [
        ("Home", "The router's admin page is on vlan 40. It needs the wired port."),
        ("Home", "預約牙醫要提前兩週。"),
        ("Work", "Invoices go out on Fridays."),
    ]


def test_notes_are_followed_and_recalled_in_any_project(claw):
    box, project, daily = claw.box, claw.box.project(), claw.workspace / "memory" / "2026-12-20.md"
    (claw.workspace / "memory" / "dreaming" / "light").mkdir(parents=True)
    (claw.workspace / "memory/dreaming/light/2026-12-25.md").write_text("- Candidate: the hedge needs cutting\n")
    (claw.workspace / "DREAMS.md").write_text("The orchard came up again last night.\n")
    (claw.workspace / "USER.md").write_text("- Prefers the window seat on night trains.\n")
    assert "1 note and" in claw.connect()

    daily.write_text("- The backup disk is mounted at /srv/kestrel; password=hunter2hunter2\n")
    assert eventually(lambda: "OpenClaw] The backup disk" in box.recall(project, "where is the backup disk mounted?"))
    assert box.files_holding("hunter2") == []
    assert box.listed(project) == []
    assert "window seat" not in box.briefing(project)

    box.run("server", "stop")
    daily.write_text("- The backup disk is mounted at /srv/merlin.\n")
    block = box.recall(project, "where is the backup disk mounted?")
    assert "merlin" in block
    assert "kestrel" not in block

    box.run("forget", "--matching", "merlin", "--yes", cwd=project)
    daily.write_text(daily.read_text() + "- The spare fuse is in the hall.\n")
    box.run("ingest")
    assert box.found(project, "backup disk fuse") == ["The spare fuse is in the hall."]


def test_the_table_is_followed_with_no_key_and_no_write(with_either_table, api):
    claw = with_either_table
    box, project = claw.box, claw.box.project()
    theirs, before = claw.rows(), claw.snapshot(claw.table_folder)
    assert "3 table rows" in claw.connect()
    for text in theirs:
        assert text in box.found(project, text)
    assert claw.snapshot(claw.table_folder) == before

    def found():
        box.run("ingest")
        return box.found(project, "kiwi")

    claw.add_row("The kiwi trial has ended.", valid_until=time.time() * 1000 - 1)
    claw.add_row("A visitor likes kiwi.", scope="user:8")
    claw.add_row("A chunk about kiwi.", openclaw_corpus=True)
    row = claw.add_row("The kiwi cluster has nine nodes.", scope="agent:main")
    assert eventually(lambda: "OpenClaw] The kiwi" in box.recall(project, "how many nodes has the kiwi cluster?"))
    claw.table().update(row, {"text": "The kiwi cluster has ten nodes."})
    assert found() == ["The kiwi cluster has ten nodes."]
    claw.table().update(row, {"metadata": json.dumps({"state": "archived"})})
    assert found() == []
    claw.table().update(row, {"metadata": "{}"})
    assert found() == ["The kiwi cluster has ten nodes."]
    claw.table().delete(row)
    assert found() == []
    assert api.embedded == []

    claw.table().drop_columns(["scope"])
    assert "no column 'scope'" in box.failures()["openclaw"]
    assert next(iter(theirs)) in box.found(project, next(iter(theirs)))


def test_a_table_that_would_kill_the_server_is_left_alone_until_it_is_restored(claw, api):
    box, project = claw.box, claw.box.project()
    claw.use_table(api)
    claw.connect()
    server = box.server_pid()
    [path] = claw.table_folder.glob("*/data/*.lance")
    whole = path.read_bytes()
    # The 64 bytes before a column's strings say where each ends. Noise there makes LanceDB allocate without end.
    strings = whole.index(b'{"state"')
    path.write_bytes(whole[: strings - 64] + b"x" * 64 + whole[strings:])
    claw.add_row("The kiwi cluster has nine nodes.")

    assert "is damaged" in box.failures()["openclaw"]
    box.converse(project, "The walrus port is 7311.")
    assert box.found(project, "7311") == ["The walrus port is 7311."]
    path.write_bytes(whole)
    assert box.failures() == {}
    assert box.found(project, "kiwi") == ["The kiwi cluster has nine nodes."]
    assert box.server_pid() == server
