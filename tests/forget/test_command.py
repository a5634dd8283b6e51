import os
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.support.sandbox import eventually

SECRET = "The acquisition of Quokkaworks closes in March, at the price of zanzibarite."
KEPT = "The release train leaves every second Tuesday."


def forgotten_everywhere(box):
    # Keyword terms are stored as stems.
    return box.files_holding("quokkawork") + box.files_holding("zanzibarit") == []


def test_forgotten_text_leaves_every_file_and_does_not_return(box):
    project = box.project()
    box.converse(project, SECRET, KEPT)
    box.converse(project, "Any news?", f"Here is what I know.\n{SECRET}")
    printed_id = box.recall(project, "when does the Quokkaworks acquisition close?").split("- [")[1].split()[0]
    assert eventually(lambda: box.report("status")["last_day"]["prompts"])
    sizes = {path: path.stat().st_size for path in box.data.glob("agents/*/sessions/*")}
    assert not forgotten_everywhere(box)

    assert "own transcript" in box.run("forget", printed_id).stdout
    assert forgotten_everywhere(box)
    assert {path: path.stat().st_size for path in sizes} == sizes
    assert KEPT in box.recall(project, "when does the release train leave?")
    assert box.run("show", printed_id, check=False).returncode == 1

    box.run("reindex")
    box.run("server", "stop")
    for path in box.data.glob("memory.db*"):
        path.unlink()
    shutil.rmtree(box.data / "agents")
    box.run("ingest")
    assert forgotten_everywhere(box)


@pytest.mark.parametrize("how", ["matching", "session", "project"])
def test_bulk_forms_preview_and_confirm(common, how):
    project, other = common.project(), common.project()
    session = common.converse(project, SECRET, "Noted.")
    common.converse(other, SECRET)
    arguments = {
        "matching": ["--matching", "ACQUISITION  of"],
        "session": ["--session", session[:8]],
        "project": ["--project"],
    }

    refused = common.run("forget", *arguments[how], cwd=project, check=False)
    assert (refused.returncode, "Quokkaworks" in refused.stdout, "--yes" in refused.stderr) == (1, True, True)
    assert SECRET in common.found(project, "Quokkaworks")

    common.run("forget", *arguments[how], cwd=project, stdin="y\n")
    common.converse(project, KEPT, session=session)
    assert SECRET not in common.found(project, "Quokkaworks")
    assert KEPT in common.found(project, "release train")
    assert SECRET in common.found(other, "Quokkaworks")


def test_a_list_that_changes_before_the_answer_is_shown_and_asked_about_again(common):
    common.remember(project := common.project(), SECRET)
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [common.executable, "forget", "--project"], cwd=project, env=common.env, **streams
    ) as command:
        assert SECRET in command.stdout.readline()
        common.remember(project, KEPT)
        _, asked = command.communicate("y\nn\n")
    assert ("has changed" in asked, asked.count("for good?"), command.returncode) == (True, 2, 1)
    assert sorted(common.listed(project)) == [SECRET, KEPT]


def test_forgetting_a_project_covers_history_that_was_not_read_yet(common):
    project = common.project()
    session = common.write_session(project, SECRET)
    common.run("forget", "--project", "--yes", cwd=project)
    common.run("ingest", common.transcript(project, session))
    assert common.found(project, "Quokkaworks") == []


def test_the_rest_of_a_message_keeps_its_ids(common):
    project = common.project()
    common.converse(
        project,
        "\n\n".join(f"Paragraph about {name}. " + "It goes on for a while. " * 9 for name in ("ants", "bees", "cats")),
    )
    ants, bees, cats = (common.report("search", name, cwd=project)[0]["id"] for name in ("ants", "bees", "cats"))
    common.run("forget", bees)
    found = common.report("search", "paragraph", cwd=project)
    assert {result["id"] for result in found if "Paragraph" in result["text"]} == {ants, cats}


@pytest.mark.parametrize(
    "arguments", [["pzzzzzz"], ["p"], ["%"], ["--session", "nonesuch", "--yes"], ["--matching", " ", "--yes"], []]
)
def test_an_unknown_or_empty_target_is_an_error(common, arguments):
    done = common.run("forget", *arguments, check=False)
    assert done.returncode != 0
    assert "Traceback" not in done.stderr


def test_a_forget_that_could_not_end_is_finished_at_the_next_start(installed):
    box = installed
    id = box.remember(project := box.project(), SECRET)
    (draft := box.data / "memories" / "project" / ".memshare-killed").mkdir()
    (draft / "shop.md").write_text(SECRET)
    with closing(sqlite3.connect(box.data / "memory.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM memories").fetchall()
        assert "another program reads" in box.run("forget", id, check=False).stderr
        assert box.found(project, "Quokkaworks") == []
        assert not forgotten_everywhere(box)
        box.run("server", "stop")
        reader.rollback()
        box.settle()
        assert forgotten_everywhere(box)


def test_an_id_lists_all_that_goes_and_asks_on_a_terminal_if_that_is_more(installed):
    box, project = installed, installed.project("shop")
    box.converse(project, SECRET)
    id, alone = box.remember(project, SECRET), box.remember(project, KEPT)
    listed = box.report("forget", id, "--dry-run")["items"]
    assert [(item["kind"], item["text"]) for item in listed] == [("memory", SECRET), ("conversation", SECRET)]

    def on_terminal(id, answer):
        keyboard, terminal = os.openpty()
        os.write(keyboard, answer)
        done = subprocess.run(
            [box.executable, "forget", id], stdin=terminal, env=box.env, capture_output=True, text=True
        )
        os.close(keyboard)
        os.close(terminal)
        return done

    assert on_terminal(id, b"n\n").stdout.count(SECRET) == 2
    assert on_terminal(alone, b"n\n").returncode == 0
    assert box.listed(project) == [SECRET]
    on_terminal(id, b"y\n")
    assert forgotten_everywhere(box)
