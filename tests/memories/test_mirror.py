"""What is copied of an agent's own notes, and what is not."""

import os
import shutil
import time
from pathlib import Path

import pytest

from memshare.hook import variables
from memshare.hosts.claude_code import transcript_lines
from memshare.privacy import ledger
from memshare.store.migrations import m006_forgets

EARLIER, KEPT_OUT, LATER = "Use pnpm.", "Gecko is being let go in April.", "The logo is teal."


class Notes:
    def __init__(self, machine, config):
        self.machine, self.projects = machine, config / "projects"
        self.folder = self.projects / transcript_lines.folder_pattern(machine.shop) / "memory"
        self.folder.mkdir(parents=True)
        machine.briefing("shop")
        self.add(EARLIER)
        assert self.look() == [EARLIER]

    def add(self, text, name="MEMORY.md"):
        time.sleep(0.02)  # A file's time is coarser than the clock.
        with (self.folder / name).open("a") as file:
            file.write(f"- {text}\n" if name == "MEMORY.md" else text)
        time.sleep(0.02)

    def look(self):
        self.machine.distill()
        return self.machine.active()

    def disabled_session(self, folder, content=""):
        variables.disable(str(self.machine.home.root), "off")
        (self.projects / folder).mkdir(exist_ok=True)
        (self.projects / folder / "off.jsonl").write_text(content)


@pytest.fixture
def notes(laptop, tmp_path):
    return Notes(laptop, tmp_path / ".claude")


def test_a_note_from_a_pause_stays_out_when_its_file_changes_later(notes):
    def unobserved():
        ledger.pause(notes.machine.home.forgotten)
        notes.add(KEPT_OUT)
        ledger.resume(notes.machine.home.forgotten)
        notes.add("[Use pnpm](pnpm.md)")

    notes.machine.writer.submit(unobserved).result()
    assert notes.look() == [EARLIER]
    notes.add(LATER)
    assert notes.look() == [LATER, EARLIER]
    (index := notes.folder / "MEMORY.md").write_text("## People\n" + index.read_text())
    assert notes.look() == [f"People: {LATER}", f"People: {EARLIER}"]
    assert not notes.machine.holds("Gecko")


def test_a_note_from_after_a_pause_comes_in(notes):
    ledger.pause(notes.machine.home.forgotten)
    ledger.resume(notes.machine.home.forgotten)
    for _ in range(2):
        notes.machine.briefing("shop")
        time.sleep(0.05)
    notes.add(LATER)
    assert notes.look() == [LATER, EARLIER]


@pytest.mark.parametrize(
    "front_matter", ["metadata:\n  originSessionId: off", "description: a: b\noriginSessionId: off"]
)
def test_a_note_that_names_a_disabled_session_stays_out(notes, front_matter):
    variables.disable(str(notes.machine.home.root), "off")
    notes.add(f"---\n{front_matter}\n---\n{KEPT_OUT}", "people.md")
    assert notes.look() == [EARLIER]


@pytest.mark.parametrize("where", ["here", "worktree", "elsewhere"])
def test_a_note_from_the_time_of_a_disabled_session_stays_out_if_that_worked_here(notes, where):
    folder = notes.folder.parent.name if where == "here" else "-elsewhere"
    notes.disabled_session(folder, f'"file_path":"{notes.folder}/MEMORY.md"' if where == "worktree" else "{}")
    notes.add(KEPT_OUT)
    assert (KEPT_OUT in notes.look()) == (where == "elsewhere")


@pytest.mark.parametrize("how", ["ids", "matching", "project"])
def test_a_forgotten_note_stays_so_under_other_headings(notes, how):
    machine = notes.machine
    values = {"ids": [machine.memories.select()[0].id], "matching": [machine.shop, "pnpm"], "project": [machine.shop]}
    machine.forget(*values[how], how=how)
    assert notes.look() == []
    (notes.folder / "MEMORY.md").write_text(f"## Tools\n- {EARLIER}\n")
    notes.add(LATER)
    assert notes.look() == [f"Tools: {LATER}"]


def test_an_exclusion_keeps_the_copies_and_adds_none(notes):
    notes.machine.configure(exclude=[notes.machine.shop])
    notes.add(LATER)
    assert notes.look() == [EARLIER]


def test_a_copy_goes_with_its_original_and_comes_back_with_it(notes):
    away = shutil.move(notes.folder, Path(notes.projects, "away"))
    assert (notes.look(), notes.machine.memories.select()) == ([], [])
    os.rename(away, notes.folder)
    assert notes.look() == [EARLIER]


def test_after_an_upgrade_a_note_that_the_earlier_release_left_out_stays_out(notes):
    machine = notes.machine

    def upgrade():
        machine.home.forgotten.write_text('{"event":"forget","hash":"of an id that it made up","time":1}\n')
        notes.add(KEPT_OUT)
        machine.state.database.run("DELETE FROM state WHERE key GLOB 'last_look:*'")
        m006_forgets.migrate(machine.state.database, machine.home)

    machine.writer.submit(upgrade).result()
    assert notes.look() == [EARLIER]
    notes.add(LATER)
    assert notes.look() == [LATER, EARLIER]
