"""One odd file must not stop everything else."""

import os
import shutil

import pytest

FACT = "The walrus gateway listens on port 7311."
LATIN_1 = os.fsdecode(b"caf\xe9")


def test_stray_files_and_links_in_the_data_folder_stop_nothing(installed):
    box, project = installed, installed.project()
    box.converse(project, "Herons sign the releases.")
    box.run("server", "stop")
    inbox, sessions, memories = box.data / "inbox", box.data / "agents/claude-code/sessions", box.data / "memories"
    (inbox / "loop.jsonl").symlink_to(inbox / "loop.jsonl")
    (inbox / "old.jsonl").symlink_to(box.home / f"{LATIN_1}.jsonl")
    (sessions / "folder.jsonl").mkdir()
    (sessions / "gone.jsonl").symlink_to(box.home / "gone")
    (memories / "project").mkdir(exist_ok=True)
    (memories / "project" / f"{LATIN_1}.md").write_text("- A note.\n")
    (box.data / "forgotten.jsonl").write_text('{"event":"paused","time":"noon","end":null}\n')
    (odd := box.home / "odd").mkdir()
    (odd / ".git").write_text("gitdir: a\0b")
    box.converse(odd, "Egrets test the builds.")
    box.converse(project, FACT)
    assert box.found(project, "7311") == [FACT]
    shutil.rmtree(inbox)
    box.settle()
    assert box.failures() == {}


def test_nothing_is_written_through_a_link_to_a_drive_that_is_not_mounted(installed):
    box, drive = installed, installed.home / "drive"
    box.remember(box.home, "I like tabs.", "--scope", "user")
    box.run("server", "stop")
    drive.mkdir()
    (link := box.data / "memories" / "user.md").rename(drive / "user.md")
    link.symlink_to(drive / "user.md")
    drive.rename(box.home / "unmounted")
    assert "user.md cannot be read" in box.run("remember", "I like short commits.", "--scope", "user").stderr
    assert not drive.exists()
    (box.home / "unmounted").rename(drive)
    assert box.listed(box.home) == ["I like tabs.", "I like short commits."]
    assert "short commits" in link.read_text()


@pytest.mark.parametrize("shape", ["link", "file"])
def test_a_damaged_index_is_rebuilt_whatever_stands_in_its_place(installed, shape):
    box, project, elsewhere = installed, installed.project(), installed.home / "elsewhere"
    box.converse(project, FACT)
    box.run("server", "stop")
    (index := box.data / "index").rename(elsewhere)
    for path in (*elsewhere.glob("passages.db*"), elsewhere / "theirs"):
        path.write_text("rubbish" * 1000)
    index.symlink_to(elsewhere) if shape == "link" else index.write_text("rubbish")
    box.settle()
    assert box.found(project, "7311") == [FACT]
    assert (elsewhere / "theirs").exists()


@pytest.mark.parametrize(
    ("variable", "command"),
    [
        ("CLAUDE_CONFIG_DIR", "install-hooks"),
        ("CLAUDE_CONFIG_DIR", "ingest"),
        ("OPENCLAW_HOME", "connect openclaw"),
        ("AWS_CONFIG_FILE", "sync s3://bucket"),
    ],
)
def test_a_variable_that_names_the_home_of_no_user(bare, variable, command):
    variables = {variable: "~no-such-user/x", "AWS_ENDPOINT_URL": "http://127.0.0.1:1"}
    done = bare.run(*command.split(), check=False, **variables)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert f"{variable} is ~no-such-user/x" in done.stderr


def test_names_and_arguments_in_another_encoding(installed):
    (folder := installed.home / LATIN_1).mkdir()
    installed.run("remember", "部署方案用藍綠", cwd=folder, LC_ALL="C", PYTHONUTF8="0")
    assert [memory["text"] for memory in installed.report("list", cwd=folder)] == ["部署方案用藍綠"]
    (notes := folder / "notes.md").write_text("- A note.\n")
    for command in ("import", "ingest"):
        assert "is not UTF-8. Rename it." in installed.run(command, notes, check=False).stderr
