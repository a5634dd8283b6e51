import json

import pytest

from memshare.errors import MemshareError
from memshare.store import summaries
from memshare.sync import exports
from tests.support import openclaw_stores
from tests.support.machine import Machine, settle
from tests.support.sandbox import Sandbox
from tests.support.work import Session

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


def say_yesterday(machine):
    with Session(machine, days_ago=1) as session:
        session.turn("An older question.")
    return session.id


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


def test_an_export_leaves_out_an_excluded_project_and_keeps_it_excluded(used, empty):
    used.converse("shop", "From now on, always be brief about the okapi.")
    used.distill()
    [habit] = used.memories.select("instr(text, 'okapi')")
    used.call("edit", id=habit.id, changes={"text": "Be brief.", "scope": "user", "project": "", "type": "fact"})
    used.configure(exclude=[used.shop])
    content = used.export().read_bytes()
    assert [word for word in (b"trunk", b"linter", b"twice", b'"quote":"From') if word in content] == []
    take(empty, content)
    assert empty.active() == ["Be brief.", PORT, "请用中文回答。"]
    assert empty.said(empty.converse("shop", "The layoffs start in April.")) == ""


def test_forgets_that_would_erase_something_need_the_list_to_be_agreed_to(used, empty):
    empty.forget(empty.shop, how="project")
    empty.remember("Invoices are numbered by year.")
    arguments = {"path": str(empty.export()), "folder": used.shop, "scope": None}
    preview = used.call("preview_import", **arguments)
    assert "Why twice?" in [item["text"] for item in preview["erased"]]
    assert used.call("import_file", **arguments) == NOTHING | {"memories": 1}
    say_yesterday(used)
    assert (used.holds("Why twice?"), used.holds("An older question.")) == (True, True)
    with pytest.raises(MemshareError, match="has changed"):
        used.call("import_file", **arguments, shown=preview["id"])
    assert used.take(arguments["path"])["forgotten"]
    assert not used.holds("Why twice?")


def test_forgets_that_erase_nothing_here_keep_text_out_and_reach_no_other_machine(laptop, desktop, empty):
    session = desktop.converse("shop", "Why do callbacks arrive twice?")
    empty.forget(empty.shop, how="project")
    laptop.call("import_file", path=str(empty.export()), folder=laptop.shop, scope=None)
    settle(laptop, desktop)
    assert desktop.said(session)
    assert laptop.said(say_yesterday(laptop)) == ""


def test_a_preview_changes_nothing_and_counts_what_the_import_adds(used, empty):
    arguments = {"path": str(used.export()), "folder": empty.shop, "scope": None}
    preview = empty.call("preview_import", **arguments)
    assert (PORT in preview["memories"], len(exported(empty))) == (True, 2)
    assert preview["counts"] == empty.call("import_file", **arguments)
    assert empty.call("preview_import", **arguments)["counts"] == NOTHING


def test_an_export_is_undone_and_can_be_imported_again(used, empty):
    session, path = empty.converse("shop", "The logo is teal."), used.export()
    empty.remember("Invoices are numbered by year.")
    added = empty.take(path)
    empty.take(path)
    assert empty.call("undo_import") == {"memories": 5, "summaries": 1, "messages": 3, "synced": False}
    assert (empty.active(), empty.said(session)) == (["Invoices are numbered by year."], "The logo is teal.")
    assert empty.state.catalog.containing("Why twice") + summaries.select(empty.state.database) == []
    with pytest.raises(MemshareError, match="no import to undo"):
        empty.call("undo_import")
    assert empty.take(path) == added
    assert empty.state.catalog.containing("Why twice")


@pytest.mark.parametrize("is_synced", [False, True])
def test_notes_are_undone_on_every_machine_but_for_one_that_was_edited(laptop, desktop, is_synced):
    take(laptop, notes := b"- Ants are small.\n- Bees fly.\n", "notes.md")
    laptop.edit("small", "tiny")
    if is_synced:
        settle(laptop, desktop)
    assert laptop.call("undo_import")["memories"] == 1
    settle(laptop, desktop)
    assert laptop.active() == desktop.active() == ["Ants are tiny."]
    take(laptop, notes, "notes.md")
    settle(laptop, desktop)
    assert laptop.active() == desktop.active() == ["Ants are tiny.", "Bees fly."]


def test_a_folder_gives_its_markdown_notes_or_nothing(empty):
    names = ["a.md", "deep/b.MARKDOWN", ".git/c.md", "node_modules/x/d.md", "requirements.txt", "empty.md", "bad.md"]
    for name in names:
        (path := empty.root / "notes" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes({"empty.md": b"\n", "bad.md": b"\xff"}.get(name, f"- From {path.stem}.".encode()))
    (empty.root / "notes" / "loop").symlink_to(empty.root / "notes")
    with pytest.raises(MemshareError, match=r"bad\.md is not UTF-8"):
        empty.take(empty.root / "notes")
    path.unlink()
    empty.take(empty.root / "notes")
    assert empty.active() == ["From a.", "From b."]
    with pytest.raises(MemshareError, match="no Markdown notes"):
        empty.take(empty.folder("bare"))


@pytest.mark.parametrize(
    "content",
    [
        b'[{"uuid": "c1", "chat_messages": [{"sender": "human", "text": "Hello"}]}]',
        b'[{"type": "message", "text": "Hello", "ts": "1"}]',
        b'{"memories": [{"memory": "Likes tea"}]}',
        b'{"role": "user"}\n{"role": "assistant"}\n',
        b"PK\x03\x04\xff\xfe",
        b"<html></html>",
    ],
)
def test_another_programs_export_is_not_called_damaged(empty, content):
    with pytest.raises(MemshareError, match="not a kind of file that memshare reads"):
        take(empty, content, "conversations.json")


def test_the_command_asks_before_a_large_import_and_before_it_erases(installed, empty):
    shop = installed.project("shop", "https://github.com/acme/shop")
    (notes := installed.root / "CHANGELOG.md").write_text("".join(f"- Fixed bug {n}.\n" for n in range(201)))
    assert installed.report("import", notes, "--dry-run", cwd=shop)["memories"] == 201
    refused = installed.run("import", notes, cwd=shop, check=False)
    assert ("Add 201 memories" in refused.stderr, refused.returncode, installed.listed(shop)) == (True, 1, [])
    assert "--undo" in installed.run("import", notes, cwd=shop, stdin="y\n").stdout
    assert installed.run("import", "--undo").stdout == "Took back 201 memories.\n"

    installed.converse(shop, PORT)
    empty.forget(empty.shop, how="project")
    unanswered = installed.run("import", path := empty.export())
    assert (PORT in unanswered.stderr, "not imported" in unanswered.stderr) == (True, True)
    assert installed.files_holding("7311")
    installed.run("import", path, stdin="y\n")
    assert installed.files_holding("7311") == []


def test_a_private_part_that_spans_several_notes_is_left_out_whole(empty):
    notes = b"- Prices are in cents.\n\n<private>\n\nThe okapi.\n\nThe ibex.\n\n</private>\n\n- Use UTC.\n"
    take(empty, notes, "notes.md")
    assert empty.active() == ["Prices are in cents.", "Use UTC."]
