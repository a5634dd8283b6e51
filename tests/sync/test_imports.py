import json

import pytest

from memshare.errors import MemshareError
from memshare.store import summaries
from memshare.sync import exports
from tests.support import openclaw_stores
from tests.support.machine import Machine
from tests.support.sandbox import Sandbox

PORT = "The walrus gateway listens on port 7311."
NOTHING = {"memories": 0, "summaries": 0, "messages": 0, "forgotten": 0}


@pytest.fixture
def used(tmp_path):
    with Machine(tmp_path / "used", None) as machine:
        machine.remember("Staging follows trunk.", replaces=machine.remember("Only tags reach staging."), pin=True)
        machine.remember("请用中文回答。", scope="core")
        machine.remember(PORT, "no-remote")
        machine.forget(machine.remember("The vault is behind the painting."))
        rule = "From now on, always run the linter before you commit."
        machine.converse("shop", rule, "I will, and the hook now checks it.", "Why twice?")
        machine.distill()
        yield machine


@pytest.fixture
def empty(tmp_path):
    with Machine(tmp_path / "empty", None) as machine:
        yield machine


def exported(machine):
    return list(exports.lines(machine.state.policy()))


def take(machine, content, name="export.jsonl", scope=None):
    (machine.root / name).write_bytes(content)
    return machine.call("import_file", path=str(machine.root / name), folder=machine.shop, scope=scope)


def test_an_export_restores_everything_and_a_second_time_changes_nothing(used, empty):
    lines = exported(used)
    assert take(empty, b"".join(lines)) == {"memories": 5, "summaries": 1, "messages": 3, "forgotten": 0}
    assert empty.contents() == used.contents()
    assert summaries.select(empty.state.database) == summaries.select(used.state.database)
    assert sorted(exported(empty)[1:]) == sorted(lines[1:])
    assert empty.distill()["sessions"] == 0
    revision = empty.memories.revision()
    assert take(empty, b"".join(lines)) == take(used, b"".join(lines)) == NOTHING
    assert empty.memories.revision() == revision


def test_an_old_export_does_not_bring_back_what_was_forgotten_since(used):
    lines = exported(used)
    used.forget(used.shop, "linter", how="matching")
    assert take(used, b"".join(lines)) == NOTHING
    assert not used.holds("linter")


def test_an_export_that_was_saved_on_windows_reads_the_same(used, empty):
    take(empty, b"\xef\xbb\xbf" + b"".join(exported(used)).replace(b"\n", b"\r\n") + b"\r\n")
    assert empty.contents() == used.contents()


@pytest.mark.parametrize(
    "line", [b"{not json\n", b'{"record":"event"}\n', b'{"record":"telepathy"}\n', b"[1]\n", b"\xff\xfe\n"]
)
def test_a_bad_line_is_named_and_nothing_is_imported(used, empty, line):
    *lines, end = exported(used)
    with pytest.raises(MemshareError, match=rf"line {len(lines) + 1}\b.*Nothing was imported"):
        take(empty, b"".join([*lines, line, end]))
    assert exported(empty)[1:] == [end]


def test_a_file_that_is_cut_short_or_newer_is_refused(used, empty):
    lines = exported(used)
    with pytest.raises(MemshareError, match="cut short"):
        take(empty, b"".join(lines[:-2]))
    with pytest.raises(MemshareError, match="Upgrade memshare"):
        take(empty, b"".join(lines).replace(b'"version":2', b'"version":3'))
    assert empty.active() == []


def test_a_session_cannot_be_written_outside_the_data_folder(empty):
    header, end = exported(empty)
    message = {
        "agent": "claude-code",
        "session": "../../../../out",
        "project": "p",
        "id": "1",
        "kind": "user",
        "time": 1,
    }
    line = json.dumps({"record": "message", **message, "text": "The password is hunter2hunter2."}).encode()
    assert take(empty, header + line + b"\n" + end)["messages"] == 1
    assert list(empty.root.rglob("*out*.jsonl")) == list(empty.home.session_files())
    assert not empty.holds("hunter2")


@pytest.fixture(params=["built", pytest.param("recorded", marks=pytest.mark.shared)])
def pro_export(request):
    if request.param == "recorded":
        return (request.getfixturevalue("shared") / "openclaw/samples/lancedb-pro/cli-export.json").read_bytes()
    rows = [openclaw_stores.row(text) for text in openclaw_stores.ROWS]
    for row in rows:
        del row["vector"]
    return json.dumps({"version": "1.0", "count": len(rows), "memories": rows}).encode()


def test_the_export_of_memory_lancedb_pro(empty, pro_export):
    count = take(empty, pro_export, "memories.json")["memories"]
    assert 0 < count == len(empty.memories.select("scope = 'user' AND origin = 'import'"))
    rows = json.loads(pro_export)["memories"]
    assert all(any(text.startswith(" ".join(row["text"].split())) for row in rows) for text in empty.active())
    assert take(empty, pro_export, "memories.json") == NOTHING
    with pytest.raises(MemshareError, match="number 2"):
        take(empty, json.dumps({"memories": [{**rows[0], "text": PORT}, {"id": "x"}]}).encode(), "bad.json")
    assert PORT not in empty.active()


def test_markdown_notes(empty):
    notes = f"# Notes.md\n\n{PORT}\n\n## Decisions\n\n1. Fonts are served\n   from our own domain.\n".encode()
    notes = notes.replace(b"\n", b"\r\n")
    assert take(empty, notes, "NOTES.MD")["memories"] == 2
    found = {memory.text: memory for memory in empty.memories.select("project = 'github.com/acme/shop'")}
    assert [found[text].type for text in (PORT, "Fonts are served from our own domain.")] == ["fact", "decision"]
    empty.forget(found[PORT].id)
    assert take(empty, notes, "NOTES.MD") == NOTHING


def test_an_empty_file_is_named_and_a_nul_does_not_spoil_the_markdown(empty):
    with pytest.raises(MemshareError, match="is empty"):
        take(empty, b"\n")
    empty.remember(PORT + "\0")
    empty.edit("7311", "7400")
    assert empty.active() == [PORT.replace("7311", "7400")]


def test_the_commands(installed):
    shop, path = installed.project("shop"), installed.root / "all.jsonl"
    installed.remember(shop, PORT)
    installed.run("pause")
    paused = installed.write_session(shop, "The vault is behind the painting.", "Noted.")
    installed.run("resume")
    installed.converse(shop, "Why do callbacks arrive twice?", "The provider retries.")
    installed.run("export", path)
    assert path.stat().st_mode & 0o077 == 0
    assert installed.run("export").stdout.splitlines()[1:] == path.read_text().splitlines()[1:]
    with Sandbox(MEMSHARE_MODEL="none") as other:
        assert other.run("import", path).stdout == "Imported 1 memory, 2 messages.\n"
        assert other.run("import", path).stdout == "Imported nothing new.\n"
        assert other.listed(shop) == [PORT]
        assert "The provider retries." in other.found(shop, "provider retries")
        other.run("ingest", installed.transcript(shop, paused))
        assert other.files_holding("painting") == []


def test_a_private_part_that_spans_several_notes_is_left_out_whole(empty):
    notes = b"- Prices are in cents.\n\n<private>\n\nThe okapi.\n\nThe ibex.\n\n</private>\n\n- Use UTC.\n"
    take(empty, notes, "notes.md")
    assert empty.active() == ["Prices are in cents.", "Use UTC."]
