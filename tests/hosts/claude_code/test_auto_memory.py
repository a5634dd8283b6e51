import shutil

NOTE = "Format with black: Run it on save. **Why:** reviews stay short."
FILE = """---
name: formatting
description: "Format with black"
metadata:
  type: feedback
---

Run it on save.

**Why:** reviews stay short.
"""


def test_a_recorded_note_is_read(shared, installed):
    project = installed.project()
    folder = installed.transcript(project, "any").parent / "memory"
    shutil.copytree(shared / "claude-code" / "samples" / "auto-memory", folder, copy_function=shutil.copyfile)
    folder.chmod(0o700)
    installed.run("server", "start")
    assert installed.briefing(project) == ""
    installed.run("distill")
    [memory] = installed.report("list", cwd=project)
    assert memory["text"] == "Use pnpm, never npm: Use pnpm. **Why:** the lockfile is pnpm's."
    assert (memory["type"], memory["origin"]) == ("feedback", "auto-memory")


def test_notes_are_followed_but_never_changed_or_injected(box):
    project = box.project()
    folder = box.transcript(project, "any").parent / "memory"
    folder.mkdir(parents=True)
    (folder / "MEMORY.md").write_text("- [Formatting](formatting.md) — black\n")
    (folder / "formatting.md").write_text(FILE)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    box.run("server", "start")
    assert box.briefing(project) == ""
    box.run("distill")
    [memory] = box.report("list", cwd=project)
    assert (memory["text"], memory["type"], memory["origin"]) == (NOTE, "feedback", "auto-memory")
    assert box.found(project, "reviews")[0] == NOTE
    assert box.briefing(project) + box.recall(project, "should I format with black on save?") == ""
    assert {path: path.read_bytes() for path in folder.iterdir()} == before

    (folder / "formatting.md").write_bytes(
        b"\xef\xbb\xbf---\r\ntype: reference\r\n---\r\nThe runbook is in the wiki.\r\n"
    )
    box.run("distill")
    [memory] = box.report("list", cwd=project)
    assert (memory["text"], memory["type"]) == ("The runbook is in the wiki.", "reference")
    box.run("forget", memory["id"])
    box.run("distill")
    assert (box.listed(project), (folder / "formatting.md").exists()) == ([], True)
