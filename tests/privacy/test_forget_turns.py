"""A request to forget is stored nowhere: not in the session file, and not in the recall log."""

import uuid

import pytest

from memshare.home import shipped
from tests.support.mock_api import text, tool
from tests.support.transcript import append, record

BEFORE, AFTER = "The logo is teal.", "Now fix the checkout page."


class Session:
    def __init__(self, box):
        self.box, self.project, self.id = box, box.project(), str(uuid.uuid4())
        self.type(BEFORE)
        self.add("assistant", "Noted.")

    def add(self, role, content, **fields):
        append(self.box.transcript(self.project, self.id), record(role, content, self.project, self.id, **fields))
        self.box.hook("Stop", self.project, self.id)
        self.box.settle()

    def type(self, prompt):
        self.box.recall(self.project, prompt, self.id)
        name, _, rest = prompt.partition(" ")
        command = f"<command-name>{name}</command-name>\n<command-args>{rest}</command-args>"
        self.add("user", command if prompt.startswith("/") else prompt)

    def erase(self, name="mcp__memshare__forget", **arguments):
        self.add("assistant", [tool(name, **arguments)])
        self.add("assistant", [text("The narcolepsy note is gone.")])

    def check(self):
        self.type(AFTER)
        assert self.box.files_holding("narcolep") == []
        assert [self.box.found(self.project, word)[0] for word in ("logo", "checkout")] == [BEFORE, AFTER]


@pytest.fixture
def session(installed):
    return Session(installed)


@pytest.mark.parametrize("name", ["/forget", "/memshare:forget", "/my-tools:forget", "/memshare-forget", "/recall"])
def test_under_each_of_its_names(session, name):
    session.type(f"{name} that I have narcolepsy")
    session.add("assistant", "I found nothing about narcolepsy.")
    session.check()


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("mcp__plugin_memshare_memshare__forget", {"id": "p1"}), ("Bash", {"command": "memshare forget p1"})],
)
def test_under_a_name_of_the_users_own(session, name, arguments):
    session.type("/erase that I have narcolepsy")
    session.add("assistant", "Looking for narcolepsy.")
    session.erase(name, **arguments)
    session.check()


def test_a_renamed_file_is_known_by_its_instructions(session):
    session.type("/erase that I have narcolepsy")
    session.add("user", [text((shipped("install/skills") / "forget" / "SKILL.md").read_text())], isMeta=True)
    session.add("assistant", "There is nothing about narcolepsy.")
    session.check()


def test_when_the_assistant_asks_back_with_its_tool(session):
    session.type("/forget my diagnosis")
    answers = {"questions": [], "answers": {"Erase the narcolepsy note?": "Yes"}}
    session.add("user", [{"type": "tool_result", "content": "Answered"}], toolUseResult=answers)
    session.add("assistant", "Erasing the narcolepsy note.")
    session.check()


@pytest.mark.parametrize("questions", [1, 2])
def test_when_the_assistant_asks_back_in_words(session, questions):
    session.type("/forget my diagnosis")
    for _ in range(questions):
        session.add("assistant", "Do you mean the narcolepsy note?")
        session.type("Yes, the one about narcolepsy.")
    session.erase()
    session.check()


def test_an_ordinary_prompt_stays_although_its_turn_forgets_something(session):
    session.type("We have moved to Postgres, so drop the old note.")
    session.erase()
    session.check()
    assert session.box.found(session.project, "Postgres")


def test_in_the_users_own_words_with_a_dry_run_first(session):
    session.type("Please forget that I have narcolepsy.")
    session.add("assistant", [tool("mcp__memshare__forget", id="p1", dry_run=True)])
    session.add("assistant", "Erase both narcolepsy notes?")
    session.type("Yes, both on narcolepsy.")
    session.erase()
    session.check()


@pytest.mark.parametrize("is_carried_out", [True, False])
def test_the_next_turn_is_stored_although_the_reply_ended_with_a_question(session, is_carried_out):
    session.type("/forget that I have narcolepsy")
    if is_carried_out:
        session.erase()
    session.add("assistant", "Anything else?")
    session.type("Yes, why does the heron export drop a row?")
    session.add("assistant", "The paging loop stops early.")
    session.type("Drop the note on the old port.")
    session.erase()
    session.check()
    assert all(session.box.found(session.project, word) for word in ("heron", "paging"))


def test_a_turn_in_which_the_agent_has_worked_is_not_taken_back(session):
    session.type("Move the heron export to Postgres, and forget the old note.")
    edited = {"filePath": str(session.project / "export.py"), "structuredPatch": []}
    session.add("user", [{"type": "tool_result", "content": "Updated"}], toolUseResult=edited)
    session.erase()
    session.check()
    assert session.box.found(session.project, "heron")
