"""What was put in <private> stays out of the rest of its session."""

import uuid

import pytest

from memshare.capture import intake
from memshare.capture.entry import Entry
from memshare.privacy.private_words import PrivateWords
from memshare.projects import projects
from memshare.store.cursors import Turn
from memshare.store.database import Database

PROMPT = "Draft a note about <private>Marta Okapi's dismissal on 3 March</private> for the board."


@pytest.mark.parametrize(
    ("message", "later", "kept"),
    [
        (PROMPT, "Here: Marta Okapi's dismissal on 3 March was decided.", "Here: §'s § on § was decided."),
        (PROMPT, "OKAPIS and okapi_notes2 and MartaOkapi", "§ and §_notes2 and §"),
        (
            PROMPT,
            "The note for the board has 3 parts, on one page.",
            "The note for the board has 3 parts, on one page.",
        ),
        ("I earn <private>91,500 at Quillon</private>.", "So 91500.\nQuillon pays it.", "So §.\n§ pays it."),
        ("The PIN is <PRIVATE>42", "Try 42, not 420.", "Try §, not 420."),
        ("Review <private>the budget review</private>", "A review of the budget review.", "A review of the §."),
        ("写一份关于<private>张伟被辞退</private>的通知", "通知：张伟已被辞退，特此告知。", "通知：§已§，特此告知。"),
    ],
)
def test_private_words_are_masked_where_they_come_back(home, message, later, kept):
    database = Database(home)
    PrivateWords(database, "one").learn(message)
    assert PrivateWords(database, "one").hide(later) == kept.replace("§", "[REDACTED]")
    assert PrivateWords(database, "another").hide(later) == later


def test_nothing_of_them_is_stored_or_logged_in_a_later_turn(laptop):
    session = str(uuid.uuid4())
    laptop.recall("shop", PROMPT, session)
    laptop.recall("shop", "Is Okapi spelt right?", session)
    laptop.converse("shop", PROMPT, "The note on Marta Okapi is ready.", session=session)
    laptop.converse("shop", "Now tell Okapi.", "I told Marta.", session=session)
    assert "is ready" in laptop.said(session)
    assert not any(map(laptop.holds, ["kapi", "arta", "ismiss"]))


def test_a_command_or_a_path_that_has_one_is_left_out(laptop):
    said = [("user", PROMPT), ("command", "grep -r okapi ."), ("edit", "/notes/marta.md"), ("command", "ls notes")]
    entries = [Entry(text, kind, text, 1e9, branch="okapi-exit") for kind, text in said]
    project = projects.resolve(laptop.state.database, laptop.shop)
    kept, _ = intake.sift(laptop.state.policy().for_session("one"), project, entries, Turn())
    assert [(each.kind, each.branch) for each in kept] == [("user", ""), ("command", "")]
    assert kept[-1].text == "ls notes"
