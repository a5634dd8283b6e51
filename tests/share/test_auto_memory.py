import shutil

NOTE = "Use pnpm, never npm: Use pnpm. **Why:** the lockfile is pnpm's."


def test_notes_are_followed_but_never_changed_or_injected(shared, box):
    project = box.project()
    folder = box.transcript(project, "any").parent / "memory"
    shutil.copytree(shared / "claude-code" / "samples" / "auto-memory", folder, copy_function=shutil.copyfile)
    folder.chmod(0o700)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    box.run("server", "start")
    assert box.briefing(project) == ""
    box.run("distill")
    [memory] = box.report("list", cwd=project)
    assert (memory["text"], memory["type"], memory["origin"]) == (NOTE, "feedback", "auto-memory")
    assert box.found(project, "lockfile") == [NOTE]
    assert box.briefing(project) + box.recall(project, "should I use pnpm or npm for the lockfile?") == ""
    assert {path: path.read_bytes() for path in folder.iterdir()} == before

    (folder / "use-pnpm.md").write_bytes(
        b"\xef\xbb\xbf---\r\ntype: reference\r\n---\r\nThe runbook is in the wiki.\r\n"
    )
    box.run("distill")
    [memory] = box.report("list", cwd=project)
    assert (memory["text"], memory["type"]) == ("The runbook is in the wiki.", "reference")
    box.run("forget", memory["id"])
    box.run("distill")
    assert (box.listed(project), (folder / "use-pnpm.md").exists()) == ([], True)
